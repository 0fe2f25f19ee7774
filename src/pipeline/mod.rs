//! Slices, handover and gap retry: from a stream of samples to a transcript.
//!
//! `docs/slicing.md` lists the rules that hold here and the test of each.

mod doubt;
mod draft;
mod edge;
mod feed;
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

use std::thread;

pub(crate) use handover::join_at_shared_word;
pub use plan::CutAt;
pub(crate) use plan::{Join, Plan};

use crate::audio::Samples;
use crate::error::Result;
use crate::recognizer::{Hints, Origin, Recognizer};
use crate::report::Report;
use crate::speech::SpeechDetector;
use crate::transcript::{Transcript, Word};
use draft::Draft;
use feed::Feed;
use listener::Listener;
use slice::Slicer;
use tape::{Tape, seconds};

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
    /// Transcribes a whole recording, holding only a few batches of slices and some context at a time.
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
        let mut listener = Listener::new(Tape::new(audio), recognizer, detector, hints, report);
        let (mut draft, mut shown) = (Draft::new(plan), 0);

        thread::scope(|threads| {
            let mut feed = Feed::new(threads, recognizer, hints, Slicer::new(plan, listener.frame()));
            while let Some(batch) = feed.next(&mut listener)? {
                listener.rehearse(|listener| {
                    let mut tail = draft.tail();
                    batch.iter().try_for_each(|(slice, heard)| tail.add(slice, heard.clone(), listener))
                })?;
                for (slice, heard) in batch {
                    draft.add(&slice, heard, &mut listener)?;
                    // A retry may yet change the last word's punctuation.
                    let words = &draft.settled.words;
                    let is_final = words.len().saturating_sub(usize::from(slice.next.is_some()));
                    show(&words[std::mem::replace(&mut shown, is_final)..is_final]);
                    let done = seconds(slice.window.end);
                    let total =
                        if slice.next.is_some() { claimed.map(|total| total.max(done)) } else { Some(done) };
                    report.progress(done, total);
                }
                listener.forget_before(draft.settled.oldest_needed().min(feed.oldest_needed()));
            }
            Result::Ok(())
        })?;

        if plan.multilingual && language::seems_unknown(&draft.settled.words) {
            report.warning(
                "the model is unsure of nearly every word: the speech may be in none of its 25 European languages, \
                 or too unclear",
            );
        }
        Ok(Outcome { transcript: draft.finish(seconds(listener.tape.end())), origin: listener.origin })
    }
}
