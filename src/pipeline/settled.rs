//! The words that are final, and the speech between them that gave none.

use std::ops::Range;

use super::gap::{CONTEXT, LONG_HOLE, LONGEST_PAUSE, SHORTEST_HOLE, SHORTEST_SPEECH, Stretch};
use super::language::RECENT;
use super::listener::{Detection, Listener};
use super::plan::Plan;
use super::retry::retry;
use super::tape::samples;
use super::word::clamped;
use crate::error::Result;
use crate::transcript::{Gap, Retry, Word};

/// Seconds without a word after which the stretch is dealt with before its end is known, so that its audio
/// can be let go.
const LONGEST_WAIT: f64 = 60.0;

/// The part of the transcript that is final, but for the punctuation of its last word.
pub(super) struct Settled {
    pub words: Vec<Word>,
    pub retries: Vec<Retry>,
    pub gaps: Vec<Gap>,
    retry: bool,
    /// Seconds in the longest retry window.
    longest: f64,
    /// Everything before this time has words, is a gap, or needs neither.
    pub done: f64,
}

impl Settled {
    pub fn new(plan: &Plan) -> Self {
        Self {
            words: Vec::new(),
            retries: Vec::new(),
            gaps: Vec::new(),
            retry: plan.retry,
            longest: plan.longest_retry(),
            done: 0.0,
        }
    }

    /// One that will go on as this would, without all that no longer matters to that.
    pub fn tail(&self) -> Self {
        let words = self.words[self.words.len().saturating_sub(RECENT)..].to_vec();
        Self { words, retries: Vec::new(), gaps: self.gaps.last().cloned().into_iter().collect(), ..*self }
    }

    /// Appends `words`, and before each whatever a retry finds there.
    pub fn extend(&mut self, mut words: Vec<Word>, listener: &mut Listener) -> Result<()> {
        for index in 0..words.len() {
            words[index] = clamped(words[index].clone(), self.done, f64::INFINITY);
            let ahead = (index + CONTEXT).min(words.len());
            self.repair(words[index].start, &mut words[index..ahead], listener)?;
            self.done = words[index].end;
            self.words.push(words[index].clone());
        }
        Ok(())
    }

    /// Notes that no more words will come before `time`.
    pub fn wordless_until(&mut self, time: f64, listener: &mut Listener) -> Result<()> {
        if time - self.done > LONGEST_WAIT {
            // What is left over stays long enough to be looked at in its turn.
            let end = time - LONG_HOLE;
            self.repair(end, &mut [], listener)?;
            // A word that `end` fell in belongs to the next stretch, which therefore starts a little early.
            let word_end = self.words.last().map_or(0.0, |word| word.end);
            let gap_end = self.gaps.last().map_or(0.0, |gap| gap.end);
            self.done = (end - SHORTEST_HOLE).max(word_end).max(gap_end);
        }
        Ok(())
    }

    /// Notes that the recording ends at `time`.
    pub fn end_at(&mut self, time: f64, listener: &mut Listener) -> Result<()> {
        self.repair(time, &mut [], listener)
    }

    /// No later retry reaches back before this sample.
    pub fn oldest_needed(&self) -> usize {
        samples(self.done - Plan::LONGEST_RETRY)
    }

    /// Deals with the wordless stretch from `done` to `end`, which the words `after` follow.
    fn repair(&mut self, end: f64, after: &mut [Word], listener: &mut Listener) -> Result<()> {
        let is_inside = !self.words.is_empty() && !after.is_empty();
        if end - self.done < if is_inside { SHORTEST_HOLE } else { SHORTEST_SPEECH } {
            return Ok(());
        }
        let span = self.done..end;
        let speech = listener.detect(Detection::Speech, &span)?;
        let context = self.words.len().saturating_sub(CONTEXT);
        let mut stretch = Stretch::new(span, speech, &self.words[context..], after);
        let missing = stretch.missing();
        if let (true, Some(first), Some(last)) = (self.retry, missing.first(), missing.last()) {
            let attempts = retry(&mut stretch, listener, self.longest)?;
            let [before, found, later] = stretch.parts();
            self.retries.push(Retry { start: first.start, end: last.end, attempts, recovered: found.len() });
            self.words.splice(context.., [before, found].concat());
            after.clone_from_slice(later);
        }
        stretch.missing().into_iter().for_each(|gap| self.list(gap));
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
}
