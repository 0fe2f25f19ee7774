//! A model on a device, in the fastest precision that passed its self-check, within the memory budget.

pub(crate) mod check;
mod fit;
mod host;
#[cfg(test)]
mod tests;

use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use self::host::Host;
use self::host::Running;
use super::model::Encoded;
use super::{Limits, Recognizer};
use crate::audio::SAMPLE_RATE;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::device::Device;
use crate::runtime::recipe::Scheme;
use crate::transcript::Word;

/// The arithmetic to run a model in. Parses from `auto`, `f32`, `f16` and `int8`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `Int8` on a CPU. On a GPU `F16`, if it passes the self-check, else `F32`.
    #[default]
    Auto,
    /// The publisher's weights as they are.
    F32,
    /// Half precision, for GPUs.
    F16,
    /// The faster of two 8-bit schemes that passes the self-check, for CPUs.
    Int8,
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "auto" => Ok(Self::Auto),
            "f32" | "fp32" => Ok(Self::F32),
            "f16" | "fp16" => Ok(Self::F16),
            "int8" => Ok(Self::Int8),
            _ => Err(ErrorKind::Setting
                .error(format_args!("`{text}` is not a precision: use auto, f32, f16 or int8"))),
        }
    }
}

impl Precision {
    /// Refuses a precision that the device has no fast kernels for.
    pub(crate) fn validate(self, device: &Device) -> Result<()> {
        let cure = match (self, device) {
            (Self::F16, Device::Cpu) => "--precision f16 needs a GPU; on a CPU use int8 or f32",
            (Self::Int8, Device::Cuda(_)) => "--precision int8 is for CPUs; use f16, or add --device cpu",
            _ => return Ok(()),
        };
        Err(ErrorKind::Setting.error(cure))
    }
}

/// A loaded model.
pub(crate) struct Engine {
    host: Host,
    limits: Limits,
    /// The longest window, in samples.
    slice: usize,
    /// Empty between an overflow in f16 and the loading of the f32 form.
    running: Mutex<Option<Running>>,
}

impl Engine {
    /// Converts and checks the model if this is its first use, and loads it. `slice` is the longest window
    /// wanted, in seconds.
    pub fn load(host: Host, precision: Precision, slice: f64) -> Result<Self> {
        let wanted = (slice * SAMPLE_RATE as f64).round() as usize;
        let running = host.start(check::choose(&host, precision)?, wanted)?;
        if running.fit.samples < wanted {
            host.report().notice(&format!(
                "using slices of {} s instead of {slice} s to stay within the memory budget",
                running.fit.samples / SAMPLE_RATE
            ));
        }
        Ok(Self::new(host, running))
    }

    fn new(host: Host, running: Running) -> Self {
        let limits = Limits { frame: host.model.profile().frame, batch: running.fit.batch };
        Self { host, limits, slice: running.fit.samples, running: Mutex::new(Some(running)) }
    }

    /// The longest window that fits the budget, in seconds.
    pub fn slice(&self) -> f64 {
        self.slice as f64 / SAMPLE_RATE as f64
    }

    /// The name of the scheme in use.
    pub fn precision(&self) -> &'static str {
        self.host.model.precision(self.running().as_ref().map_or(Scheme::Float, |running| running.scheme))
    }

    /// What the cost model allows for the model and its largest run, in bytes.
    pub fn planned_memory(&self) -> u64 {
        self.running().as_ref().map_or(0, |running| running.fit.cost.total())
    }

    fn running(&self) -> MutexGuard<'_, Option<Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The model's f32 form, which must take the slices that are already cut.
    fn widened(&self) -> Result<Running> {
        let wide = self.host.start(Scheme::Float, self.slice)?;
        if wide.fit.samples < self.slice {
            let seconds = wide.fit.samples / SAMPLE_RATE;
            return Err(ErrorKind::Memory.error(format_args!(
                "in f32 only slices of {seconds} s fit the memory budget; run again with --precision f32"
            )));
        }
        Ok(wide)
    }
}

impl Recognizer for Engine {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        let mut running = self.running();
        let mut words = Vec::with_capacity(windows.len());
        while words.len() < windows.len() {
            let current = match &mut *running {
                Some(current) => current,
                empty => empty.insert(self.widened()?),
            };
            let batch = &windows[words.len()..windows.len().min(words.len() + current.fit.batch)];
            let _lease = self.host.lease_run(current.scheme, batch)?;
            let encoded = match current.network.encode(batch) {
                Err(error) if error.kind() == ErrorKind::Memory && batch.len() > 1 => {
                    current.fit.batch = batch.len() / 2;
                    self.host.report().notice("memory ran short, so fewer slices are run at a time");
                    continue;
                }
                encoded => encoded?,
            };
            // Left alone, an overflow would decode as silence.
            if encoded.iter().all(Encoded::is_finite) {
                words.extend(current.network.decode(&encoded)?);
            } else if current.scheme == Scheme::Half {
                self.host.report().warning("f16 overflowed, so this slice and the rest are done in f32");
                // The two forms would not fit the budget together.
                *running = None;
            } else {
                return Err(self.host.not_finite());
            }
        }
        Ok(words)
    }
}
