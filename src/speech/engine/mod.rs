//! A model on a device, in the fastest precision that passed its self-check, within the memory budget.

pub(crate) mod check;
mod fit;
mod kept;
mod precision;
mod start;
#[cfg(test)]
mod tests;
mod turn;
mod warm_up;

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use self::fit::Fit;
use self::kept::KeptEncodings;
pub use self::precision::Precision;
pub(crate) use self::start::EngineSetup;
use self::start::Started;
use self::turn::Progress;
use super::WINDOW_FLOOR;
use super::model::{Encoded, IN_STEP, Network, Wanted};
use super::window::Window;
use crate::audio::SAMPLE_RATE;
use crate::budget::Need;
use crate::device::Device;
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::nn::recipe::Recipe;
use crate::resident::Resident;
use crate::transcript::Word;

/// A model that is ready to run. When the ledger evicts it, its next run loads it again.
pub(crate) struct Engine {
    setup: EngineSetup,
    /// The largest run that fits.
    fit: Fit,
    /// Only changed under a permit.
    learned: Mutex<Learned>,
    resident: Resident<Box<dyn Network>>,
    kept: OnceLock<KeptEncodings>,
}

/// What failures have taught: an overflow in f16, or an allocator that refused a batch.
#[derive(Clone, Copy, PartialEq)]
struct Learned {
    recipe: Recipe,
    /// The most working memory that a batch may be sized for.
    working: u64,
}

impl Engine {
    /// Converts and checks the model if this is its first use, and loads it. `slice` is the longest window
    /// wanted, in seconds.
    pub fn load(setup: EngineSetup, precision: Precision, slice: f64) -> Result<Self> {
        let wanted = (slice * SAMPLE_RATE as f64).round() as usize;
        let recipe = check::choose(&setup, precision)?;
        let mut started = setup.start(recipe, wanted)?;
        let planned = started.fit.cost.working;
        if setup.loader.is_on_gpu() {
            setup.warm_up(&mut started)?;
        }
        if setup.loader.is_on_gpu() && started.fit.cost.working == planned {
            // A neighbour that is here now must not keep batches small for good. Each turn takes what is free then.
            let cost = |samples, batch| setup.cost(recipe, samples, batch);
            started.fit =
                fit::largest(cost, started.fit.samples, setup.largest_batch(), setup.loader.tenant.cap());
        }
        Ok(Self::new(setup, started))
    }

    fn new(setup: EngineSetup, Started { resident, recipe, fit, .. }: Started) -> Self {
        let learned = Mutex::new(Learned { recipe, working: fit.cost.working });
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
        let longer = self.setup.cost(self.recipe(), self.fit.samples + SAMPLE_RATE, 1).total();
        let tenant = &self.setup.loader.tenant;
        tenant.room() < longer && longer <= tenant.cap()
    }

    /// What [`Engine::least_memory`] will be if the fast precision passes its check.
    pub fn likely_least_memory(setup: &EngineSetup, precision: Precision) -> u64 {
        setup.cost(setup.expected_recipe(precision), WINDOW_FLOOR, 1).total()
    }

    pub fn device(&self) -> &Device {
        &self.setup.loader.runtime.device
    }

    /// The name of the scheme in use.
    pub fn precision(&self) -> &'static str {
        self.setup.model.precision(self.recipe().scheme)
    }

    /// Samples in one of the model's output frames.
    pub fn frame(&self) -> usize {
        self.setup.model.profile().frame
    }

    /// The most full slices that it runs at once.
    pub fn batch(&self) -> usize {
        self.fit.batch
    }

    /// The slices that are worth passing to [`Engine::words`] at once: whole batches, and beside a GPU enough of them
    /// for the decoder.
    pub fn slices_in_a_call(&self) -> usize {
        let is_decoded_beside = self.recipe().padded && self.setup.model.profile().is_built_for_gpu;
        if is_decoded_beside { IN_STEP.next_multiple_of(self.fit.batch) } else { self.fit.batch }
    }

    /// How many calls to [`Engine::words`] are worth having under way at once.
    pub fn calls(&self) -> usize {
        self.setup.calls()
    }

    /// What the cost model allows for the process, the model and its largest run, in bytes.
    pub fn planned_memory(&self) -> u64 {
        self.setup.loader.tenant.overhead() + self.fit.cost.total()
    }

    /// The bytes without which it cannot work at all.
    pub fn least_memory(&self) -> u64 {
        self.setup.cost(self.recipe(), WINDOW_FLOOR.min(self.fit.samples), 1).total()
    }

    /// The words of each window. Fails for want of memory if one is too long for what the budget can spare now.
    pub fn words(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        // The longest go first, so that windows of like length share a run.
        let mut order: Vec<_> = (0..windows.len()).collect();
        order.sort_by_key(|&index| Reverse(windows[index].samples.len()));
        let sorted: Vec<_> = order.iter().map(|&index| windows[index]).collect();
        // On a CPU the decoder's memory is the budget's too, and must not be lent to another tenant while it is in use.
        let defers = self.setup.loader.is_on_gpu() || !self.setup.loader.tenant.has_company();
        let (mut words, mut encoded, mut decoder) = (Vec::new(), Vec::new(), None);
        // A run gives way to a decision only once, or a stream of decisions could starve it.
        let (mut interruptible, mut most) = (true, windows.len());
        while let rest @ [_, ..] = &sorted[words.len() + encoded.len()..] {
            match self.take_turn(&rest[..rest.len().min(most)], interruptible, defers) {
                Ok(Progress::Decoded(more)) => words.extend(more),
                Ok(Progress::Encoded(more, with)) => {
                    encoded.extend(more);
                    decoder = Some(with);
                }
                Ok(Progress::Refused(count)) => most = count / 2,
                Ok(Progress::None) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    // Unless the whole job was stopped, it was a decision that wanted the memory.
                    interrupt::check()?;
                    interruptible = false;
                }
                Err(error) => return Err(error),
            }
        }
        if let Some(decoder) = decoder {
            words = turn::decode(&*decoder, &encoded, &sorted)?;
        }
        let mut placed: Vec<_> = order.into_iter().zip(words).collect();
        placed.sort_by_key(|&(index, _)| index);
        Ok(placed.into_iter().map(|(_, words)| words).collect())
    }

    /// For benchmarks: what the decoder would read of each window, from full batches.
    pub fn encode(&self, windows: &[&[f32]]) -> Result<Vec<Encoded>> {
        let recipe = self.recipe();
        let need = Need::exactly(self.fit.cost.resident, self.fit.cost.working);
        let mut permit = self.setup.loader.tenant.admit(&self.setup.label(recipe), need)?;
        self.resident.with(
            &mut permit,
            || self.setup.load(recipe),
            |held, _| {
                let batches =
                    windows.chunks(self.fit.batch).map(|batch| held.model.encode(batch, Wanted::Head));
                Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            },
        )
    }

    fn recipe(&self) -> Recipe {
        locked(&self.learned).recipe
    }
}
