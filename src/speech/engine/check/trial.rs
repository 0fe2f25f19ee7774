//! One recipe's results on the built-in clip, and on a whole slice of it.

use crate::error::Result;
use crate::nn::recipe::Recipe;
use crate::report::Step;
use crate::speech::clip::{TEXT, clip};
use crate::speech::engine::start::EngineSetup;
use crate::speech::model::{Encoded, Wanted};
use crate::speech::window::Hints;
use crate::transcript::Word;

/// A word error rate above this is not a slip but a failure.
pub(crate) const GARBLED: f64 = 0.3;

pub(super) struct Trial {
    pub recipe: Recipe,
    /// How much of the slice fitted in memory, and the encoder's output for that.
    pub samples: usize,
    pub encoded: Encoded,
    pub word_error_rate: f64,
}

/// Whether `recipe` can be tried within the budget.
pub(super) fn has_room(setup: &EngineSetup, recipe: Recipe) -> Result<bool> {
    Ok(setup.cost(recipe, clip()?.len(), 1).total() <= setup.loader.tenant.room())
}

impl Trial {
    pub fn of(setup: &EngineSetup, recipe: Recipe, clip: &[f32], slice: &[f32]) -> Result<Self> {
        let mut started = setup.start(recipe, slice.len().max(clip.len()))?;
        if clip.len() > started.fit.samples {
            let bytes = setup.cost(recipe, clip.len(), 1).total();
            return Err(setup.loader.tenant.refusal(&setup.label(recipe), bytes));
        }
        let samples = slice.len().min(started.fit.samples);
        // Where the graph takes batches, the clip is not the first row, so that a wrong stride garbles it.
        let is_batched =
            recipe.padded && setup.cost(recipe, clip.len(), 2).working <= started.fit.cost.working;
        let batch = &[&clip[clip.len() / 2..], clip][usize::from(!is_batched)..];
        let _shown = Step::begin(setup.loader.report(), format!("checking {}", setup.label(recipe)));
        setup.with_network(&mut started, |network| {
            let short = network.encode(batch, Wanted::Head)?.split_off(batch.len() - 1);
            let words = if short.iter().all(Encoded::is_finite) {
                network.decode(&short, &[&Hints::default()])?.concat()
            } else {
                Vec::new()
            };
            let encoded = network.encode(&[&slice[..samples]], Wanted::All)?.pop().unwrap_or_default();
            Ok(Self { recipe, samples, encoded, word_error_rate: word_error_rate(&words) })
        })
    }

    /// The same, or a shortage of memory if less than all of `slice` fits: a shorter window gives other frames.
    pub fn of_whole(setup: &EngineSetup, recipe: Recipe, clip: &[f32], slice: &[f32]) -> Result<Self> {
        let trial = Self::of(setup, recipe, clip, slice)?;
        if trial.samples < slice.len() {
            let bytes = setup.cost(recipe, slice.len(), 1).total();
            return Err(setup.loader.tenant.refusal(&setup.label(recipe), bytes));
        }
        Ok(trial)
    }

    pub fn is_garbled(&self) -> bool {
        self.word_error_rate > GARBLED
    }
}

/// Against [`TEXT`], which has no numbers or abbreviations, so that only case and punctuation need be set aside.
fn word_error_rate(heard: &[Word]) -> f64 {
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let said: Vec<_> = TEXT.split_whitespace().map(bare).collect();
    let heard: Vec<_> = heard.iter().map(|word| bare(&word.word)).collect();
    strsim::generic_levenshtein(&said, &heard) as f64 / said.len() as f64
}

/// The distance between two outputs, as a share of how much the first varies from frame to frame. What every
/// frame has in common is left out because it says nothing about the speech. NaN if either is not finite.
pub(crate) fn difference(reference: &Encoded, other: &Encoded) -> f64 {
    let width = reference.hidden.len() / reference.frames.max(1);
    let mut means = vec![0.0; width];
    for (index, &value) in reference.hidden.iter().enumerate() {
        means[index % width] += f64::from(value) / reference.frames as f64;
    }
    let (mut error, mut spread) = (0.0, 0.0);
    for ((&a, &b), mean) in reference.hidden.iter().zip(&other.hidden).zip(means.iter().cycle()) {
        error += f64::from(a - b).powi(2);
        spread += (f64::from(a) - mean).powi(2);
    }
    (error / spread).sqrt()
}
