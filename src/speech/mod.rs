//! Speech models and the speech detector.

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

/// Samples below which a slice is not shortened to save memory: there would be about as much overlap as new audio.
pub(crate) const WINDOW_FLOOR: usize = 10 * SAMPLE_RATE;

/// Tells speech from music, noise and silence.
pub(crate) trait SpeechDetector: Send + Sync {
    /// The stretches of `samples` that hold speech, in order, in samples.
    fn speech(&self, samples: &[f32]) -> Result<Vec<Range<usize>>>;
}
