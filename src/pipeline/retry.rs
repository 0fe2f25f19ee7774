//! Settling words, and transcribing again the speech between them that gave none.
//!
//! A model's dropouts are deterministic and flip with the smallest change to its input, so every try gets a
//! window that the model has not seen.

use std::ops::Range;

use super::gap::{LONGEST_PAUSE, SHORTEST_HOLE, Stretch};
use super::listener::Listener;
use super::plan::Plan;
use super::tape::{samples, seconds};
use super::word::clamped;
use crate::error::Result;
use crate::speech::SpeechDetector;
use crate::transcript::{Gap, Retry, Word};

/// Seconds without a word that are shown to the detector.
const SHORTEST_GAP: f64 = 3.0;
/// Seconds without a word after which the stretch is dealt with before its end is known, so that its audio
/// can be let go.
const LONGEST_WAIT: f64 = 60.0;
/// Seconds in the longest retry window. Dropouts are rare in windows this short.
const LONGEST_WINDOW: f64 = 30.0;

/// Where a retry window lies around the missing speech.
#[derive(Clone, Copy)]
struct Framing {
    /// The window's length at most, as a share of the longest.
    size: f64,
    /// The share of its context that comes before the speech.
    lead: f64,
}

/// One pass over the missing speech each: starting at it, centred on it, mostly before it, and in small pieces.
const FRAMINGS: [Framing; 4] = [
    Framing { size: 1.0, lead: 0.0 },
    Framing { size: 0.9, lead: 0.5 },
    Framing { size: 0.7, lead: 0.8 },
    Framing { size: 0.4, lead: 0.25 },
];

impl Framing {
    /// A window for as much of `missing` as fits, and the time up to which it serves.
    fn window(self, missing: &Range<f64>, longest: f64) -> (Range<f64>, f64) {
        let most = longest * self.size;
        let served = (missing.end - missing.start).min(most * 0.8);
        // A multilingual model guesses the language badly from a second or two, so short gaps get more context.
        let context = (most * 0.2).max(most / 3.0 - served);
        // Even a window that starts at the speech leaves room for the detector being late.
        let start = missing.start - (context * self.lead).max(most * 0.005);
        let end = start + served + context;
        (start..end, (missing.start + served).max(end - most * 0.2))
    }
}

/// The part of the transcript that is final.
pub(super) struct Settled<'a> {
    pub words: Vec<Word>,
    pub retries: Vec<Retry>,
    pub gaps: Vec<Gap>,
    detector: &'a dyn SpeechDetector,
    retry: bool,
    /// Seconds in the longest retry window.
    longest: f64,
    /// Everything before this time has words, is a gap, or needs neither.
    done: f64,
}

impl<'a> Settled<'a> {
    pub fn new(detector: &'a dyn SpeechDetector, plan: &Plan) -> Self {
        Self {
            words: Vec::new(),
            retries: Vec::new(),
            gaps: Vec::new(),
            detector,
            retry: plan.retry,
            longest: LONGEST_WINDOW.min(plan.slice * 0.75),
            done: 0.0,
        }
    }

    /// Appends `words`, and before each whatever a retry finds there.
    pub fn extend(&mut self, words: Vec<Word>, listener: &mut Listener) -> Result<()> {
        for word in words {
            let word = clamped(word, self.done, f64::INFINITY);
            self.repair(word.start, Some(&word), listener)?;
            self.done = word.end;
            self.words.push(word);
        }
        Ok(())
    }

    /// Notes that no more words will come before `time`.
    pub fn wordless_until(&mut self, time: f64, listener: &mut Listener) -> Result<()> {
        if time - self.done > LONGEST_WAIT {
            // What is left over stays long enough to be looked at in its turn.
            let end = time - SHORTEST_GAP;
            self.repair(end, None, listener)?;
            // A word that `end` fell in belongs to the next stretch, which therefore starts a little early.
            let word_end = self.words.last().map_or(0.0, |word| word.end);
            let gap_end = self.gaps.last().map_or(0.0, |gap| gap.end);
            self.done = (end - SHORTEST_HOLE).max(word_end).max(gap_end);
        }
        Ok(())
    }

    /// Notes that the recording ends at `time`.
    pub fn end_at(&mut self, time: f64, listener: &mut Listener) -> Result<()> {
        self.repair(time, None, listener)
    }

    /// No later retry reaches back before this sample.
    pub fn oldest_needed(&self) -> usize {
        samples(self.done - LONGEST_WINDOW)
    }

    /// Deals with the wordless stretch from `done` to `end`.
    fn repair(&mut self, end: f64, after: Option<&Word>, listener: &mut Listener) -> Result<()> {
        let range = samples(self.done)..samples(end);
        if range.len() < samples(SHORTEST_GAP) {
            return Ok(());
        }
        let speech = self.detector.speech(listener.tape.get(range.clone()))?;
        let time = |offset| seconds(range.start + offset);
        let mut stretch = Stretch {
            span: self.done..end,
            before: self.words.last().cloned(),
            after: after.cloned(),
            speech: speech.into_iter().map(|run| time(run.start)..time(run.end)).collect(),
            found: Vec::new(),
        };
        let missing = stretch.missing();
        if let (true, Some(first), Some(last)) = (self.retry, missing.first(), missing.last()) {
            let attempts = self.retry(&mut stretch, listener)?;
            self.retries.push(Retry {
                start: first.start,
                end: last.end,
                attempts,
                recovered: stretch.found.len(),
            });
        }
        let missing = stretch.missing();
        self.words.append(&mut stretch.found);
        missing.into_iter().for_each(|gap| self.list(gap));
        Ok(())
    }

    /// Adds to the gaps. One that was dealt with in parts is listed once.
    fn list(&mut self, Range { start, end }: Range<f64>) {
        let words_before = self.words.partition_point(|word| word.end <= start);
        let last_word_end = self.words[..words_before].last().map_or(0.0, |word| word.end);
        match self.gaps.last_mut() {
            Some(last) if last_word_end < last.end && start - last.end < LONGEST_PAUSE => last.end = end,
            _ => self.gaps.push(Gap { start, end }),
        }
    }

    /// Walks over what is missing once for each framing. Returns the number of windows.
    fn retry(&self, stretch: &mut Stretch, listener: &mut Listener) -> Result<usize> {
        let mut attempts = 0;
        for framing in FRAMINGS {
            let mut served = stretch.span.start;
            while let Some(missing) = stretch.missing().into_iter().find(|missing| missing.end > served) {
                let window;
                (window, served) = framing.window(&(missing.start.max(served)..missing.end), self.longest);
                // Rounding must not leave a sliver of this piece to be served again.
                served += seconds(1);

                let start = samples(window.start) / listener.frame() * listener.frame();
                let end = listener.tape.reach(samples(window.end))?;
                let Some(window) = listener.unheard(&(start..end)) else { continue };
                let heard = listener.hear(std::slice::from_ref(&window))?.concat();
                stretch.fill(&heard, &(seconds(window.start)..seconds(window.end)));
                attempts += 1;
            }
        }
        Ok(attempts)
    }
}
