//! A model on a device, in the fastest precision that passed its self-check, within the memory budget.

pub(crate) mod check;
mod fit;
mod host;
#[cfg(test)]
mod tests;

use std::str::FromStr;
use std::sync::{Arc, Mutex};

use self::fit::Fit;
pub(crate) use self::host::Host;
use self::host::{Running, Started};
use super::WINDOW_FLOOR;
use super::model::Encoded;
use crate::audio::SAMPLE_RATE;
use crate::budget::{Need, Part, Shed};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::nn::recipe::Scheme;
use crate::recognizer::{Limits, Recognizer};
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

/// A model that is ready to run. When the ledger evicts it, its next run loads it again.
pub(crate) struct Engine {
    host: Host,
    /// The largest run that fitted at the start.
    fit: Fit,
    /// Only changed in the engine's turn.
    learned: Mutex<Learned>,
    running: Arc<Mutex<Option<Running>>>,
}

/// What failures have taught: an overflow in f16, or an allocator that refused a batch.
#[derive(Clone, Copy, PartialEq)]
struct Learned {
    scheme: Scheme,
    batch: usize,
}

impl Shed for Mutex<Option<Running>> {
    fn shed(&self, part: Part) {
        locked(self).take_if(|_| part == Part::Model);
    }
}

impl Engine {
    /// Converts and checks the model if this is its first use, and loads it. `slice` is the longest window
    /// wanted, in seconds.
    pub fn load(host: Host, precision: Precision, slice: f64) -> Result<Self> {
        let wanted = (slice * SAMPLE_RATE as f64).round() as usize;
        let started = host.start(check::choose(&host, precision)?, wanted)?;
        Ok(Self::new(host, started))
    }

    fn new(host: Host, Started { running, scheme, fit, permit }: Started) -> Self {
        let running = Arc::new(Mutex::new(Some(running)));
        host.tenant.owned_by(Arc::downgrade(&running) as _);
        drop(permit);
        Self { host, fit, learned: Mutex::new(Learned { scheme, batch: fit.batch }), running }
    }

    /// The longest window that fits the budget, in seconds.
    pub fn slice(&self) -> f64 {
        self.fit.samples as f64 / SAMPLE_RATE as f64
    }

    /// The same, with a notice if it is shorter than `wanted`.
    pub fn slice_for(&self, wanted: f64) -> f64 {
        if self.fit.samples < (wanted * SAMPLE_RATE as f64).round() as usize {
            self.host.report().notice(&format!(
                "using slices of {} s instead of {wanted} s to stay within the memory budget",
                self.fit.samples / SAMPLE_RATE
            ));
        }
        self.slice()
    }

    /// Whether the budget would allow a longer window than other processes did.
    pub fn is_squeezed(&self) -> bool {
        let longer = self.host.cost(locked(&self.learned).scheme, self.fit.samples + SAMPLE_RATE, 1);
        self.host.tenant.room() < longer.total() && longer.total() <= self.host.tenant.cap()
    }

    /// What [`Engine::least_memory`] will be if the fast precision passes its check.
    pub fn likely_least_memory(host: &Host, precision: Precision) -> u64 {
        host.cost(check::candidates(&host.runtime.device, precision).1, WINDOW_FLOOR, 1).total()
    }

    /// The name of the scheme in use.
    pub fn precision(&self) -> &'static str {
        self.host.model.precision(locked(&self.learned).scheme)
    }

    /// What the cost model allows for the process, the model and its largest run, in bytes.
    pub fn planned_memory(&self) -> u64 {
        self.host.tenant.overhead() + self.fit.cost.total()
    }

    /// The bytes without which it cannot work at all.
    pub fn least_memory(&self) -> u64 {
        self.host.cost(locked(&self.learned).scheme, WINDOW_FLOOR.min(self.fit.samples), 1).total()
    }

    /// Takes a turn and recognizes as many of the first windows as it has room for. None means: try again.
    fn turn(&self, windows: &[&[f32]], interruptible: bool) -> Result<Vec<Vec<Word>>> {
        let learned @ Learned { scheme, batch } = *locked(&self.learned);
        let windows = &windows[..windows.len().min(batch)];
        let longest = |count: usize| windows[..count].iter().map(|window| window.len()).max().unwrap_or(0);
        let cost = |count: usize| self.host.cost(scheme, longest(count), count);
        let need = Need {
            model: cost(1).resident,
            least: self.host.cost(scheme, longest(1).min(WINDOW_FLOOR), 1).working,
            enough: cost(1).working,
            most: cost(windows.len()).working,
            interruptible,
        };
        let mut permit = self.host.tenant.admit(&self.host.label(scheme), need)?;
        if learned != *locked(&self.learned) {
            return Ok(Vec::new());
        }
        let Some(count) = (1..=windows.len()).rfind(|&count| cost(count).working <= permit.working()) else {
            return Err(ErrorKind::Memory.error("the memory budget has no room for a whole slice just now"));
        };
        let mut slot = locked(&self.running);
        let network = match &mut *slot {
            Some(running) => &running.network,
            empty => {
                // Whatever made the allocator refuse a batch may have gone since.
                locked(&self.learned).batch = self.fit.batch;
                &empty.insert(self.host.load(scheme, &mut permit)?).network
            }
        };
        let encoded = match permit.interrupt().scope(|| network.encode(&windows[..count])) {
            Err(error) if error.kind() == ErrorKind::Memory && count > 1 => {
                locked(&self.learned).batch = count / 2;
                self.host.report().notice("memory ran short, so fewer slices are run at a time");
                return Ok(Vec::new());
            }
            encoded => encoded?,
        };
        // Left alone, an overflow would decode as silence.
        if encoded.iter().all(Encoded::is_finite) {
            network.decode(&encoded)
        } else if scheme == Scheme::Half {
            self.host.report().warning("f16 overflowed, so this slice and the rest are done in f32");
            locked(&self.learned).scheme = Scheme::Float;
            *slot = None;
            Ok(Vec::new())
        } else {
            Err(self.host.not_finite())
        }
    }
}

impl Recognizer for Engine {
    fn limits(&self) -> Limits {
        Limits { frame: self.host.model.profile().frame, batch: self.fit.batch }
    }

    /// Fails for want of memory if a window is too long for what the budget can spare now.
    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        let mut words = Vec::with_capacity(windows.len());
        // A run gives way to a decision only once, or a stream of decisions could starve it.
        let mut interruptible = true;
        while words.len() < windows.len() {
            match self.turn(&windows[words.len()..], interruptible) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    interrupt::check()?;
                    interruptible = false;
                }
                heard => words.extend(heard?),
            }
        }
        Ok(words)
    }
}
