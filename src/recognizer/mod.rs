//! The seam between the pipeline and whatever turns audio into words, and the wrappers that stack on it.

mod batcher;
pub(crate) mod fifo;
mod halving;
mod journal;
mod recognition;
#[cfg(test)]
mod tests;

pub(crate) use self::batcher::Batcher;
pub(crate) use self::halving::Halving;
pub(crate) use self::journal::{Journal, Journaled};
pub(crate) use self::recognition::{Origin, Recognition, digest, window_digest};
use crate::error::Result;
use crate::transcript::Word;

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
