//! Recognizers and the speech detector.

mod ctc;
pub(crate) mod detector;
pub(crate) mod engine;
#[cfg(test)]
mod fixtures;
pub(crate) mod model;
mod parakeet;
mod token;
mod wav2vec2;

use std::ops::Range;

use crate::audio::SAMPLE_RATE;
use crate::error::Result;
use crate::transcript::Word;

/// Samples below which a slice is not shortened to save memory: there would be about as much overlap as new audio.
pub(crate) const SHORTEST_SLICE: usize = 10 * SAMPLE_RATE;

/// Turns windows of 16 kHz mono audio into timed words.
pub(crate) trait Recognizer: Send + Sync {
    /// What the pipeline must know to cut windows for this model.
    fn limits(&self) -> Limits;

    /// The words of each window, in order, timed from that window's start. Every window gets a fresh
    /// decoder state. A window too short to hold a word gives none.
    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>>;

    /// How many windows beyond the next batch are worth announcing to [`Recognizer::expect`] now.
    fn lookahead(&self) -> usize {
        0
    }

    /// Announces a window that will be asked for later, so that work on it can begin elsewhere.
    fn expect(&self, _window: &[f32]) -> Result<()> {
        Ok(())
    }
}

/// The windows that a [`Recognizer`] takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Limits {
    /// Samples in one output frame. Slices start on multiples of it so that neighbours share a time grid.
    pub frame: usize,
    /// How many windows are worth passing in one call.
    pub batch: usize,
}

/// Tells speech from music, noise and silence.
pub(crate) trait SpeechDetector: Send + Sync {
    /// The stretches of `samples` that hold speech, in order, in samples.
    fn speech(&self, samples: &[f32]) -> Result<Vec<Range<usize>>>;
}
