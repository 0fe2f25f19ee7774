//! Speech models and the speech detector.

pub(crate) mod clip;
mod ctc;
pub(crate) mod detector;
pub(crate) mod engine;
#[cfg(test)]
mod fixtures;
pub(crate) mod model;
mod parakeet;
pub(crate) mod terms;
mod token;
mod wav2vec2;
pub(crate) mod window;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use self::model::Model;
use self::parakeet::{Parakeet, Stock};
use self::wav2vec2::Wav2Vec2;
use crate::audio::SAMPLE_RATE;
use crate::error::Result;

/// Samples below which a slice is not shortened to save memory: there would be about as much overlap as new audio.
pub(crate) const WINDOW_FLOOR: usize = 10 * SAMPLE_RATE;

/// Tells speech from music, noise and silence.
pub(crate) trait SpeechDetector: Send + Sync {
    /// The stretches of `samples` that hold speech, in order, in samples.
    fn speech(&self, samples: &[f32]) -> Result<Vec<Range<usize>>>;

    /// The same, with all that might be speech: a whisper or a lone short word, but bursts of music too.
    fn traces(&self, samples: &[f32]) -> Result<Vec<Range<usize>>> {
        self.speech(samples)
    }
}

/// Opens a model, whose family is told by what is in the folder or file.
pub(crate) fn open_model(path: &Path) -> Result<Arc<dyn Model>> {
    Ok(if Stock::is_layout(path) {
        Arc::new(Stock::open(path)?)
    } else if Wav2Vec2::is_layout(path) {
        Arc::new(Wav2Vec2::open(path)?)
    } else {
        Arc::new(Parakeet::open(path)?)
    })
}
