//! The seam between the pipeline and whatever turns audio into words, and the wrappers that stack on it.
//!
//! Each wrapper is a [`Recognizer`] round another, and none changes a window's words unless memory runs short.
//! `docs/architecture.md` draws the stack, and `transcriber/` puts it together.

mod batcher;
mod engine;
#[cfg(test)]
pub(crate) mod fake;
mod halving;
mod journal;
mod recognition;
#[cfg(test)]
mod tests;

pub(crate) use self::batcher::Batcher;
pub(crate) use self::halving::Halving;
pub(crate) use self::journal::{Journal, Journaled};
pub(crate) use self::recognition::{Origin, Recognition};
use crate::error::{ErrorKind, Result};
pub(crate) use crate::speech::window::{Hints, OwnedWindow, Window};

/// Turns windows of audio into timed words.
///
/// No method has a default, so a wrapper cannot drop one by forgetting it.
pub(crate) trait Recognizer: Send + Sync {
    /// What the pipeline must know to cut windows for this model.
    fn limits(&self) -> Limits;

    /// One recognition for each window, in order. Every window gets a fresh decoder state, and one that is too short
    /// to hold a word gives none.
    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>>;

    /// How many windows beyond the next batch are worth announcing now: none, unless the work is done elsewhere.
    fn lookahead(&self) -> usize;

    /// Tells of a window that will be asked for later, so that work on it can begin.
    fn announce(&self, window: Window) -> Result<()>;
}

/// The windows that a [`Recognizer`] takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Limits {
    /// Samples in one output frame. Slices start on multiples of it so that neighbours share a time grid.
    pub frame: usize,
    /// How many windows are worth passing in one call.
    pub batch: usize,
    /// How many calls are worth having under way at once, each on a thread of its own.
    pub calls: usize,
}

/// As [`Recognizer::recognize`], and makes sure that every window has its answer.
pub(crate) fn recognize_all(recognizer: &dyn Recognizer, windows: &[Window]) -> Result<Vec<Recognition>> {
    let answers = if windows.is_empty() { Vec::new() } else { recognizer.recognize(windows)? };
    let (got, sent) = (answers.len(), windows.len());
    if got != sent {
        return Err(ErrorKind::Runtime.error(format_args!("the model answered {got} of {sent} windows")));
    }
    Ok(answers)
}

fn recognize_one(recognizer: &dyn Recognizer, window: Window) -> Result<Recognition> {
    Ok(recognize_all(recognizer, &[window])?.swap_remove(0))
}
