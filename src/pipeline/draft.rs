//! The transcript as it grows: each slice's words are handed over, reviewed and settled.

use super::doubt::Reviewer;
use super::listener::Listener;
use super::plan::{Join, Plan};
use super::settled::Settled;
use super::slice::Slice;
use super::tape::seconds;
use super::{handover, language};
use crate::error::Result;
use crate::transcript::{Cut, Transcript, Word};

/// Words this many seconds before an overlap stay unsettled: the handover compares them too.
const HANDOVER_CONTEXT: f64 = 3.0;

pub(super) struct Draft {
    pub settled: Settled,
    reviewer: Reviewer,
    seam: Seam,
}

impl Draft {
    pub fn new(plan: &Plan) -> Self {
        let seam = Seam { join: plan.join, words: Vec::new(), end: None, cuts: Vec::new() };
        Self { settled: Settled::new(plan), reviewer: Reviewer::new(plan), seam }
    }

    /// One that will go on as this would, for a rehearsal. Its size does not grow with the recording.
    pub fn tail(&self) -> Self {
        let seam = Seam { words: self.seam.words.clone(), cuts: Vec::new(), ..self.seam };
        Self { settled: self.settled.tail(), reviewer: self.reviewer.tail(), seam }
    }

    pub fn add(&mut self, slice: &Slice, heard: Vec<Word>, listener: &mut Listener) -> Result<()> {
        let Self { settled, reviewer, seam } = self;
        seam.add(slice, heard);
        let frontier = slice.next.map(|next| seconds(next) - HANDOVER_CONTEXT);
        listener.expect(language::prevailing(&settled.words, &seam.words));
        let words = seam.take_before(frontier);
        let limit = frontier.unwrap_or(seconds(slice.window.end));
        let quiet_until = seam.words.first().map_or(limit, |word| word.start.min(limit));
        let words = reviewer.review(&words, settled.done..quiet_until, listener)?;
        settled.extend(words, listener)?;
        match frontier {
            Some(_) => settled.wordless_until(quiet_until, listener),
            None => settled.end_at(limit, listener),
        }
    }

    pub fn finish(self, duration: f64) -> Transcript {
        let mut transcript = Transcript::from_words(self.settled.words, duration);
        transcript.cuts = self.seam.cuts;
        transcript.retries = self.settled.retries;
        transcript.gaps = self.settled.gaps;
        transcript.discarded = self.reviewer.discarded;
        transcript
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
