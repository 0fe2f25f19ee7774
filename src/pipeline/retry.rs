//! Transcribing again the speech that gave no words.
//!
//! A model's dropouts are deterministic and flip with the smallest change to its input, so every try gets a
//! window that the model has not seen.

use std::ops::Range;

use super::gap::Stretch;
use super::listener::Listener;
use super::tape::seconds;
use super::utterance::{self, utterances};
use crate::error::Result;

/// Seconds. Speech runs on into a word that is this near.
const RUNS_ON: f64 = 0.5;
/// Seconds of such words that are heard again, so that the model can tell whether a sentence ends there.
const NEIGHBOURS: f64 = 1.5;

/// Where a retry window lies around the missing speech.
#[derive(Clone, Copy, PartialEq)]
enum Framing {
    /// One utterance, with the words that it runs on from and into.
    WithNeighbours,
    /// One utterance, and nothing else.
    Alone,
    /// `size` is the window's length at most, as a share of the longest, and `lead` the share of its context that
    /// comes before the speech.
    InContext { size: f64, lead: f64 },
}

/// One pass over the missing speech each.
const FRAMINGS: [Framing; 5] = [
    Framing::WithNeighbours,
    Framing::Alone,
    Framing::InContext { size: 0.9, lead: 0.5 },
    Framing::InContext { size: 0.7, lead: 0.8 },
    Framing::InContext { size: 0.4, lead: 0.25 },
];

/// How many of them a short hole gets.
const BRIEF_FRAMINGS: usize = 2;

/// Fills what it can of `stretch`, with windows of at most `longest` seconds. Returns how many it took.
pub(super) fn retry(stretch: &mut Stretch, listener: &mut Listener, longest: f64) -> Result<usize> {
    let mut attempts = 0;
    let framings = if stretch.is_short() { &FRAMINGS[..BRIEF_FRAMINGS] } else { &FRAMINGS[..] };

    let unanswered = listener.unanswered();
    for framing in framings {
        // In a rehearsal, what the next framing asks for depends on answers that are yet to come.
        if listener.unanswered() > unanswered {
            break;
        }
        let mut served = stretch.span.start;
        while let Some(missing) = stretch.missing().into_iter().find(|missing| missing.end > served) {
            let window;
            (window, served) = framing.window(stretch, missing.start.max(served)..missing.end, longest);
            // Rounding must not leave a sliver of this piece to be served again.
            served += seconds(1);
            if let Some((window, heard)) = listener.hear_again(&window)? {
                stretch.fill(&heard, &window, listener.language());
                attempts += 1;
            }
        }
    }
    Ok(attempts)
}

impl Framing {
    /// A window for as much of `missing` as fits, and the time up to which it serves.
    fn window(self, stretch: &Stretch, missing: Range<f64>, longest: f64) -> (Range<f64>, f64) {
        if let Self::InContext { size, lead } = self {
            return in_context(&missing, longest * size, lead);
        }
        let fitting = longest * 0.8;
        let utterance = utterances(&stretch.speech_within(&missing), fitting).into_iter().next();
        let utterance = utterance.unwrap_or(missing);
        if utterance.end - utterance.start > fitting {
            // It has no pause to part it at. The next piece overlaps this one, for the word at the edge.
            let start = utterance.start - if self == Self::Alone { 0.0 } else { longest * 0.005 };
            return (start..start + longest, start + fitting);
        }
        let mut window = utterance::window(&utterance);
        if self == Self::WithNeighbours {
            let (before, after) = stretch.words_around(&utterance);
            let context = NEIGHBOURS.min(longest * 0.1);
            if before.is_some_and(|word| utterance.start - word.end < RUNS_ON) {
                window.start = utterance.start - context;
            }
            if after.is_some_and(|word| word.start - utterance.end < RUNS_ON) {
                window.end = utterance.end + context;
            }
        }
        (window.start..window.end.min(window.start + longest), utterance.end)
    }
}

fn in_context(missing: &Range<f64>, most: f64, lead: f64) -> (Range<f64>, f64) {
    let served = (missing.end - missing.start).min(most * 0.8);
    // A multilingual model guesses the language badly from a second or two, so short gaps get more context.
    let context = (most * 0.2).max(most / 3.0 - served);
    let start = missing.start - context * lead;
    let end = start + served + context;
    (start..end, (missing.start + served).max(end - most * 0.2))
}
