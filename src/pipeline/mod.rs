//! Slices, handover and gap retry: from a stream of samples to a transcript.
//!
//! `docs/slicing.md` lists the rules that hold here and the test of each.

mod doubt;
mod edge;
mod gap;
mod handover;
mod language;
mod listener;
mod pause;
mod plan;
mod retry;
mod settled;
mod slice;
mod tape;
#[cfg(test)]
mod tests;
mod utterance;
mod word;

use std::collections::VecDeque;
use std::ops::Range;

pub(crate) use handover::join_at_shared_word;
pub use plan::CutAt;
pub(crate) use plan::{Join, Plan};

use crate::audio::Samples;
use crate::error::Result;
use crate::interrupt;
use crate::recognizer::{Hints, Origin, Recognizer};
use crate::report::Report;
use crate::speech::SpeechDetector;
use crate::transcript::{Cut, Transcript, Word};
use doubt::Reviewer;
use listener::Listener;
use settled::Settled;
use slice::{Slice, Slicer};
use tape::{Tape, seconds};

/// Words this many seconds before an overlap stay unsettled: the handover compares them too.
const HANDOVER_CONTEXT: f64 = 3.0;

/// All that one run of the pipeline works with.
pub(crate) struct Pipeline<'a> {
    pub recognizer: &'a dyn Recognizer,
    pub detector: &'a dyn SpeechDetector,
    pub plan: Plan,
    /// They go with every window, a retry's too.
    pub hints: &'a Hints,
    pub report: &'a dyn Report,
}

/// What a run made.
pub(crate) struct Outcome {
    /// Without its model, device and precision.
    pub transcript: Transcript,
    /// Where the last window was recognized. `None` if the recording had no sound for the model to hear.
    pub origin: Option<Origin>,
}

impl Pipeline<'_> {
    /// Transcribes a whole recording, holding only a batch of slices and some context at a time.
    ///
    /// Each word is given to `show` once, in order, as soon as no later slice can change it.
    pub fn run(&self, audio: &mut dyn Samples, show: &mut dyn FnMut(&[Word])) -> Result<Outcome> {
        let Self { recognizer, detector, ref plan, hints, report } = *self;
        plan.validate()?;
        if plan.usable_overlap() < plan.overlap {
            report.notice(&format!(
                "overlapping by {} s, half of a slice, instead of {} s",
                plan.usable_overlap(),
                plan.overlap
            ));
        }
        let claimed = audio.duration_hint();
        let mut listener = Listener::new(Tape::new(audio), recognizer, hints, report);
        let mut slicer = Slicer::new(plan, listener.frame());
        let mut seam = Seam { join: plan.join, words: Vec::new(), end: None, cuts: Vec::new() };
        let mut settled = Settled::new(detector, plan);
        let mut reviewer = Reviewer::new(detector, plan);
        let mut shown = 0;
        let mut waiting = VecDeque::new();

        loop {
            interrupt::check()?;
            let (batch, lookahead) = (recognizer.limits().batch.max(1), recognizer.lookahead());
            while waiting.len() < batch + lookahead {
                let Some(slice) = slicer.next(&mut listener.tape)? else { break };
                if lookahead > 0 {
                    listener.announce(&slice.window)?;
                }
                waiting.push_back(slice);
            }
            let slices: Vec<_> = waiting.drain(..batch.min(waiting.len())).collect();
            if slices.is_empty() {
                break;
            }
            let windows: Vec<Range<usize>> = slices.iter().map(|slice| slice.window.clone()).collect();
            for (slice, heard) in slices.iter().zip(listener.hear(&windows)?) {
                seam.add(slice, heard);
                let frontier = slice.next.map(|next| seconds(next) - HANDOVER_CONTEXT);
                listener.expect(language::prevailing(&settled.words, &seam.words));
                let words = seam.take_before(frontier);
                let limit = frontier.unwrap_or(seconds(slice.window.end));
                let quiet_until = seam.words.first().map_or(limit, |word| word.start.min(limit));
                let words = reviewer.review(&words, settled.done..quiet_until, &mut listener)?;
                settled.extend(words, &mut listener)?;
                match frontier {
                    Some(_) => settled.wordless_until(quiet_until, &mut listener)?,
                    None => settled.end_at(limit, &mut listener)?,
                }
                // A retry may yet change the last word's punctuation.
                let is_final = settled.words.len().saturating_sub(usize::from(frontier.is_some()));
                show(&settled.words[std::mem::replace(&mut shown, is_final)..is_final]);
                let done = seconds(slice.window.end);
                let total =
                    if slice.next.is_some() { claimed.map(|total| total.max(done)) } else { Some(done) };
                report.progress(done, total);
            }
            let needed = settled.oldest_needed().min(slicer.oldest_needed());
            listener.forget_before(waiting.iter().map(|slice| slice.window.start).fold(needed, usize::min));
        }

        if plan.multilingual && language::seems_unknown(&settled.words) {
            report.warning(
                "the model is unsure of nearly every word: the speech may be in none of its 25 European languages, \
                 or too unclear",
            );
        }
        let mut transcript = Transcript::from_words(settled.words, seconds(listener.tape.end()));
        transcript.cuts = seam.cuts;
        transcript.retries = settled.retries;
        transcript.gaps = settled.gaps;
        transcript.discarded = reviewer.discarded;
        Ok(Outcome { transcript, origin: listener.origin })
    }
}

/// The growing end of the transcript, which the next slice may still change.
struct Seam {
    join: Join,
    words: Vec<Word>,
    /// Where the latest slice ended.
    end: Option<usize>,
    cuts: Vec<Cut>,
}

impl Seam {
    fn add(&mut self, slice: &Slice, heard: Vec<Word>) {
        match self.end.replace(slice.window.end) {
            Some(end) => {
                let overlap = seconds(slice.start)..seconds(end);
                let (words, cut) = handover::join(&self.words, &heard, overlap, self.join);
                self.words = words;
                self.cuts.push(cut);
            }
            None => self.words = heard,
        }
    }

    /// The words that end before `frontier`, less a doubtful passage that may go on past it. With none, all.
    fn take_before(&mut self, frontier: Option<f64>) -> Vec<Word> {
        let count = frontier.map_or(self.words.len(), |time| {
            Reviewer::ready(&self.words[..self.words.iter().take_while(|word| word.end < time).count()])
        });
        self.words.drain(..count).collect()
    }
}
