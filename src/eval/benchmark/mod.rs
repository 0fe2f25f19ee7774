//! What slicing costs and what retrying saves, measured with any model on recordings that have references.

pub(crate) mod accuracy;
pub(crate) mod cuts;
pub(crate) mod dropouts;
mod memo;
#[cfg(test)]
mod tests;

use self::memo::Memo;
use crate::audio::{SAMPLE_RATE, read_all};
use crate::error::Result;
use crate::eval::Reference;
use crate::eval::corpus::Pair;
use crate::pipeline::{Pipeline, Plan};
use crate::recognizer::{Hints, Recognizer};
use crate::report::Quiet;
use crate::speech::SpeechDetector;
use crate::transcript::Transcript;

/// A recording in memory, with what was said in it.
pub(crate) struct Subject {
    pub name: String,
    audio: Vec<f32>,
    reference: Reference,
    /// The published book that it is a reading of, beside the closer `reference`.
    book: Option<Reference>,
}

impl Subject {
    pub fn read(pair: &Pair) -> Result<Self> {
        Ok(Self {
            name: pair.name.clone(),
            audio: read_all(&pair.audio)?,
            reference: Reference::read(&pair.reference)?,
            book: pair.book.as_deref().map(Reference::read).transpose()?,
        })
    }

    /// A minute of digital silence and a minute of faint hiss, in which every word is an invention.
    pub fn silence() -> Self {
        let mut dice = Dice(0);
        let hiss = std::iter::repeat_with(|| (dice.roll() as f32 - 0.5) / 500.0);
        let audio = std::iter::repeat_n(0.0, 60 * SAMPLE_RATE).chain(hiss.take(60 * SAMPLE_RATE)).collect();
        Self {
            name: "silence and hiss (synthetic)".into(),
            audio,
            reference: Reference::exact(""),
            book: None,
        }
    }

    fn has_speech(&self) -> bool {
        !self.reference.text.trim().is_empty()
    }
}

/// The model under test, and the settings that a benchmark starts from.
#[derive(Clone, Copy)]
pub(crate) struct Rig<'a> {
    pub recognizer: &'a dyn Recognizer,
    pub detector: &'a dyn SpeechDetector,
    pub plan: Plan,
}

impl Rig<'_> {
    fn run(&self, audio: &[f32], recognizer: &dyn Recognizer, plan: Plan) -> Result<Transcript> {
        let pipeline =
            Pipeline { recognizer, detector: self.detector, plan, hints: &Hints::default(), report: &Quiet };
        Ok(pipeline.run(&mut &*audio, &mut |_| {})?.transcript)
    }
}

/// SplitMix64: the benchmarks' chance is the same on every machine.
struct Dice(u64);

impl Dice {
    /// From 0 up to 1.
    fn roll(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.roll()
    }

    /// At most `count` of the items, in any order.
    fn pick<T>(&mut self, items: Vec<T>, count: usize) -> Vec<T> {
        let mut drawn: Vec<_> = items.into_iter().map(|item| (self.roll(), item)).collect();
        drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
        drawn.into_iter().take(count).map(|(_, item)| item).collect()
    }
}

/// `part` of `whole` in percent, or a dash for none of none.
fn percent(part: usize, whole: usize) -> String {
    if whole == 0 { "-".into() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64) }
}
