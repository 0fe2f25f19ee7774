//! A model on a device, in the fastest precision that passed its self-check, within the memory budget.

pub(crate) mod check;
mod fit;
mod kept;
mod precision;
mod start;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Mutex, OnceLock};

use self::fit::Fit;
use self::kept::KeptEncodings;
pub use self::precision::Precision;
pub(crate) use self::start::EngineSetup;
use self::start::Started;
use super::WINDOW_FLOOR;
use super::model::{Encoded, Network};
use super::window::Window;
use crate::audio::SAMPLE_RATE;
use crate::budget::{Need, Permit};
use crate::device::Device;
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::nn::recipe::Scheme;
use crate::resident::Resident;
use crate::transcript::Word;

/// A model that is ready to run. When the ledger evicts it, its next run loads it again.
pub(crate) struct Engine {
    setup: EngineSetup,
    /// The largest run that fitted at the start.
    fit: Fit,
    /// Only changed under a permit.
    learned: Mutex<Learned>,
    resident: Resident<Box<dyn Network>>,
    kept: OnceLock<KeptEncodings>,
}

/// What failures have taught: an overflow in f16, or an allocator that refused a batch.
#[derive(Clone, Copy, PartialEq)]
struct Learned {
    scheme: Scheme,
    batch: usize,
}

/// What came of one turn on the device.
enum Attempt {
    /// The words of the first few windows, one at the least.
    Done(Vec<Vec<Word>>),
    /// The allocator refused this many windows at once.
    BatchTooLarge(usize),
    /// The encoder's output is not finite. Left alone, it would decode as silence.
    Overflowed,
    /// While this thread waited, another changed the scheme or the batch that the permit was sized for.
    Outdated,
}

impl Engine {
    /// Converts and checks the model if this is its first use, and loads it. `slice` is the longest window
    /// wanted, in seconds.
    pub fn load(setup: EngineSetup, precision: Precision, slice: f64) -> Result<Self> {
        let wanted = (slice * SAMPLE_RATE as f64).round() as usize;
        let started = setup.start(check::choose(&setup, precision)?, wanted)?;
        Ok(Self::new(setup, started))
    }

    fn new(setup: EngineSetup, Started { resident, scheme, fit, .. }: Started) -> Self {
        let learned = Mutex::new(Learned { scheme, batch: fit.batch });
        Self { setup, fit, learned, resident, kept: OnceLock::new() }
    }

    /// For benchmarks: from now on no window is encoded twice, even by another run. `model` names the weights.
    pub fn keep_encodings(&self, folder: &Path, model: &str) {
        self.kept.get_or_init(|| KeptEncodings::new(folder, model));
    }

    /// The longest window that fits the budget, in seconds, with a notice if it is shorter than `wanted`.
    pub fn slice_for(&self, wanted: f64) -> f64 {
        if self.fit.samples < (wanted * SAMPLE_RATE as f64).round() as usize {
            self.setup.loader.report().notice(&format!(
                "using slices of {} s instead of {wanted} s to stay within the memory budget",
                self.fit.samples / SAMPLE_RATE
            ));
        }
        self.fit.samples as f64 / SAMPLE_RATE as f64
    }

    /// Whether it is other processes, and not the budget, that keep its windows from being longer.
    pub fn is_squeezed(&self) -> bool {
        let longer = self.setup.cost(locked(&self.learned).scheme, self.fit.samples + SAMPLE_RATE, 1).total();
        let tenant = &self.setup.loader.tenant;
        tenant.room() < longer && longer <= tenant.cap()
    }

    /// What [`Engine::least_memory`] will be if the fast precision passes its check.
    pub fn likely_least_memory(setup: &EngineSetup, precision: Precision) -> u64 {
        let scheme = precision.expected_scheme(&*setup.model, &setup.loader.runtime.device);
        setup.cost(scheme, WINDOW_FLOOR, 1).total()
    }

    pub fn device(&self) -> &Device {
        &self.setup.loader.runtime.device
    }

    /// The name of the scheme in use.
    pub fn precision(&self) -> &'static str {
        self.setup.model.precision(locked(&self.learned).scheme)
    }

    /// Samples in one of the model's output frames.
    pub fn frame(&self) -> usize {
        self.setup.model.profile().frame
    }

    /// The most windows that it runs at once.
    pub fn batch(&self) -> usize {
        self.fit.batch
    }

    /// What the cost model allows for the process, the model and its largest run, in bytes.
    pub fn planned_memory(&self) -> u64 {
        self.setup.loader.tenant.overhead() + self.fit.cost.total()
    }

    /// The bytes without which it cannot work at all.
    pub fn least_memory(&self) -> u64 {
        self.setup.cost(locked(&self.learned).scheme, WINDOW_FLOOR.min(self.fit.samples), 1).total()
    }

    /// The words of each window. Fails for want of memory if one is too long for what the budget can spare now.
    pub fn words(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        let mut words = Vec::with_capacity(windows.len());
        // A run gives way to a decision only once, or a stream of decisions could starve it.
        let mut interruptible = true;
        while words.len() < windows.len() {
            match self.take_turn(&windows[words.len()..], interruptible) {
                Ok(Attempt::Done(more)) => words.extend(more),
                Ok(Attempt::BatchTooLarge(_) | Attempt::Overflowed | Attempt::Outdated) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    // Unless the whole job was stopped, it was a decision that wanted the memory.
                    interrupt::check()?;
                    interruptible = false;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(words)
    }

    /// Waits for a permit, and runs as many of the first windows as it has room for. After a failure that can be
    /// learned from, the next turn runs a smaller batch or a safer scheme.
    fn take_turn(&self, windows: &[Window], interruptible: bool) -> Result<Attempt> {
        let learned @ Learned { scheme, batch } = *locked(&self.learned);
        let windows = &windows[..windows.len().min(batch)];
        let longest =
            |count: usize| windows[..count].iter().map(|window| window.samples.len()).max().unwrap_or(0);
        let cost = |count: usize| self.setup.cost(scheme, longest(count), count);
        let need = Need {
            model: cost(1).resident,
            least: self.setup.cost(scheme, longest(1).min(WINDOW_FLOOR), 1).working,
            enough: cost(1).working,
            most: cost(windows.len()).working,
            interruptible,
        };
        let mut permit = self.setup.loader.tenant.admit(&self.setup.label(scheme), need)?;
        if learned != *locked(&self.learned) {
            return Ok(Attempt::Outdated);
        }
        let Some(count) = (1..=windows.len()).rfind(|&count| cost(count).working <= permit.working()) else {
            return Err(ErrorKind::Memory.error("the memory budget has no room for a whole slice just now"));
        };
        let load = || {
            // Whatever made the allocator refuse a batch may have gone since.
            locked(&self.learned).batch = self.fit.batch;
            self.setup.load(scheme)
        };
        let attempt = self
            .resident
            .with(&mut permit, load, |held, permit| self.run(&*held.model, &windows[..count], permit))?;
        let report = self.setup.loader.report();
        match attempt {
            Attempt::BatchTooLarge(count) => {
                report.notice("memory ran short, so fewer slices are run at a time");
                locked(&self.learned).batch = count / 2;
            }
            Attempt::Overflowed if scheme == Scheme::Half => {
                report.warning("f16 overflowed, so this slice and the rest are done in f32");
                locked(&self.learned).scheme = Scheme::Float;
                self.resident.unload(&permit);
            }
            Attempt::Overflowed => return Err(self.setup.not_finite()),
            Attempt::Done(_) | Attempt::Outdated => {}
        }
        Ok(attempt)
    }

    /// Encodes and decodes one batch. Only the encoder, which takes nearly all of the time, gives way to a decision.
    fn run(&self, network: &dyn Network, windows: &[Window], permit: &Permit) -> Result<Attempt> {
        let samples: Vec<_> = windows.iter().map(|window| window.samples).collect();
        let encode = || match self.kept.get() {
            Some(kept) => kept.encode(network, self.precision(), &samples),
            None => network.encode(&samples),
        };
        let encoded = match permit.interrupt().scope(encode) {
            Err(error) if error.kind() == ErrorKind::Memory && windows.len() > 1 => {
                return Ok(Attempt::BatchTooLarge(windows.len()));
            }
            encoded => encoded?,
        };
        if !encoded.iter().all(Encoded::is_finite) {
            return Ok(Attempt::Overflowed);
        }
        let hints: Vec<_> = windows.iter().map(|window| window.hints).collect();
        let mut words = network.decode(&encoded, &hints)?;
        for (window, words) in windows.iter().zip(&mut words) {
            window.hints.terms.respell(words);
        }
        Ok(Attempt::Done(words))
    }
}
