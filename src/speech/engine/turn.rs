//! One turn on the device: as many windows as its permit has room for.

use std::sync::Arc;

use super::{Engine, Learned};
use crate::audio::SAMPLE_RATE;
use crate::budget::{Need, Permit};
use crate::error::{ErrorKind, Result};
use crate::lock::locked;
use crate::nn::recipe::Scheme;
use crate::speech::WINDOW_FLOOR;
use crate::speech::model::{Decode, Encoded, Network, Wanted};
use crate::speech::window::Window;
use crate::transcript::Word;

/// The most windows in one run, however short they are.
const MOST_WINDOWS: usize = 32;
/// A batch is padded to its longest window. One that is shorter by more than this factor gets a run of its own,
/// unless the longest is itself so short that the padding costs less than another run's launches.
const MOST_PADDING: usize = 4;
const SHORT: usize = 30 * SAMPLE_RATE;

/// What a turn made of the first few windows.
pub(super) enum Progress {
    Decoded(Vec<Vec<Word>>),
    /// The decoding can do without the permit.
    Encoded(Vec<Encoded>, Arc<dyn Decode>),
    /// The allocator refused this many windows at once.
    Refused(usize),
    /// Something was learned, and the next turn runs a safer recipe or a smaller batch.
    None,
}

/// What came of one run.
enum Attempt {
    Made(Progress),
    /// The allocator refused the batch.
    BatchTooLarge,
    /// The encoder's output is not finite. Left alone, it would decode as silence.
    Overflowed,
}

impl Engine {
    /// Waits for a permit, and runs as many of the first windows as it has room for. The longest must come first.
    /// Where the network allows, decoding is left to the caller if it `defers`.
    pub(super) fn take_turn(
        &self,
        windows: &[Window],
        interruptible: bool,
        defers: bool,
    ) -> Result<Progress> {
        let learned @ Learned { recipe, working } = *locked(&self.learned);
        let longest = windows[0].samples.len();
        let joins =
            |window: &&Window| !recipe.padded || longest <= SHORT.max(MOST_PADDING * window.samples.len());
        let cost = |count: usize| self.setup.cost(recipe, longest, count);
        let most = windows.iter().take(MOST_WINDOWS).take_while(joins).count();
        let within = |bytes: u64| (1..=most).rfind(|&count| cost(count).working <= bytes);
        let need = Need {
            model: cost(1).resident,
            least: self.setup.cost(recipe, longest.min(WINDOW_FLOOR), 1).working,
            enough: cost(1).working,
            most: cost(within(working).unwrap_or(1)).working,
            interruptible,
        };
        let mut permit = self.setup.loader.tenant.admit(&self.setup.label(recipe), need)?;
        // While this thread waited, another may have changed what the permit was sized for.
        if learned != *locked(&self.learned) {
            return Ok(Progress::None);
        }
        let Some(count) = within(permit.working()).map(|count| count.min(within(working).unwrap_or(1)))
        else {
            return Err(ErrorKind::Memory.error("the memory budget has no room for a whole slice just now"));
        };
        let windows = &windows[..count];
        let load = || {
            // Whatever made the allocator refuse a batch may have gone since.
            locked(&self.learned).working = self.fit.cost.working;
            self.setup.load(recipe)
        };
        let attempt = self
            .resident
            .with(&mut permit, load, |held, permit| self.run(&*held.model, windows, permit, defers))?;
        let report = self.setup.loader.report();
        match attempt {
            Attempt::Made(progress) => return Ok(progress),
            Attempt::BatchTooLarge => {
                report.notice("memory ran short, so fewer slices are run at a time");
                // A refusal of short windows says little about how many long ones fit.
                locked(&self.learned).working = cost(count / 2).working.max(working / 2);
                return Ok(Progress::Refused(count));
            }
            Attempt::Overflowed if recipe.scheme == Scheme::Half => {
                report.warning("f16 overflowed, so this slice and the rest are done in f32");
                locked(&self.learned).recipe = self.setup.plain(Scheme::Float);
                self.resident.unload(&permit);
            }
            Attempt::Overflowed => return Err(self.setup.not_finite()),
        }
        Ok(Progress::None)
    }

    /// Only the encoder, which takes nearly all of the device's time, gives way to a decision.
    fn run(
        &self,
        network: &dyn Network,
        windows: &[Window],
        permit: &Permit,
        defers: bool,
    ) -> Result<Attempt> {
        let samples: Vec<_> = windows.iter().map(|window| window.samples).collect();
        let encode = || match self.kept.get() {
            Some(kept) => kept.encode(network, self.precision(), &samples),
            None => network.encode(&samples, Wanted::Head),
        };
        let encoded = match permit.interrupt().scope(encode) {
            Err(error) if error.kind() == ErrorKind::Memory && windows.len() > 1 => {
                return Ok(Attempt::BatchTooLarge);
            }
            encoded => encoded?,
        };
        if !encoded.iter().all(Encoded::is_finite) {
            return Ok(Attempt::Overflowed);
        }
        Ok(Attempt::Made(match network.host_decoder().filter(|_| defers) {
            Some(decoder) => Progress::Encoded(encoded, decoder),
            None => Progress::Decoded(decode(network, &encoded, windows)?),
        }))
    }
}

pub(super) fn decode(
    decoder: &dyn Decode,
    encoded: &[Encoded],
    windows: &[Window],
) -> Result<Vec<Vec<Word>>> {
    let hints: Vec<_> = windows.iter().map(|window| window.hints).collect();
    let mut words = decoder.decode(encoded, &hints)?;
    for (hints, words) in hints.iter().zip(&mut words) {
        hints.terms.respell(words);
    }
    Ok(words)
}
