//! Word errors: how many, of what kind, and when.

mod settle;
#[cfg(test)]
mod tests;

use std::iter::Sum;
use std::ops::{Add, Range};

use serde::Serialize;

use super::align::{self, Edit};
use super::damage::Damage;
use super::normalise;
use super::reference::Reference;
use super::span::{self, Passage};
use super::timing::Timing;
use crate::transcript::Transcript;

/// Deletions that make a run of lost words.
const LEAST_LOST: usize = 3;

/// Matches in a row that end a run. Fewer are often chance: the alignment pairs a "the" from beside a lost
/// sentence with one inside it.
const RUN_BREAK: usize = 3;

/// Word errors by kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Counts {
    /// Words in the normalised reference.
    pub words: usize,
    pub substitutions: usize,
    pub deletions: usize,
    pub insertions: usize,
}

impl Counts {
    fn of(edits: impl IntoIterator<Item = Edit>) -> Self {
        let mut counts = Self::default();
        for edit in edits {
            counts.words += usize::from(edit != Edit::Insertion);
            counts.substitutions += usize::from(edit == Edit::Substitution);
            counts.deletions += usize::from(edit == Edit::Deletion);
            counts.insertions += usize::from(edit == Edit::Insertion);
        }
        counts
    }

    pub fn errors(&self) -> usize {
        self.substitutions + self.deletions + self.insertions
    }

    /// The word error rate, where 1 is 100%. Against an empty reference it is the number of insertions, as in jiwer.
    pub fn rate(&self) -> f64 {
        self.errors() as f64 / self.words.max(1) as f64
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            words: self.words + other.words,
            substitutions: self.substitutions + other.substitutions,
            deletions: self.deletions + other.deletions,
            insertions: self.insertions + other.insertions,
        }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Add::add)
    }
}

/// A transcript measured against a reference.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Score {
    pub counts: Counts,
    /// The whole alignment, in order.
    pub steps: Vec<Step>,
    /// Runs of words that were spoken and are not in the transcript.
    pub lost: Vec<Lost>,
    /// Where the recording leaves out part of the reference, its start and end included. Not errors.
    pub omissions: Vec<Omission>,
    /// Errors in the 4 s of each cut's overlap, and in other 4 s windows.
    pub damage: Damage,
    /// Errors within 0.5 s of each handover, and in other 1 s windows. It flatters a shared-word handover.
    pub narrow_damage: Damage,
}

/// One word of the alignment.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Step {
    pub kind: Edit,
    /// The middle of the transcript's word. Deleted words are spread evenly over the pause where they belong.
    pub time: f64,
    /// Absent from an insertion.
    pub reference: Option<String>,
    /// Absent from a deletion.
    pub hypothesis: Option<String>,
    /// Which of the reference's words, as they are written, `reference` came from.
    #[serde(skip)]
    pub written: Option<usize>,
    /// Which of the transcript's `hypothesis` came from.
    #[serde(skip)]
    pub heard: Option<usize>,
}

/// A run of lost words.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Lost {
    /// The end of the transcript's word before.
    pub start: f64,
    /// The start of its word after.
    pub end: f64,
    /// How many were deleted.
    pub words: usize,
    /// The reference from the first deleted word to the last.
    pub text: String,
}

/// Words of the reference that were not spoken.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Omission {
    /// When the recording passes over them.
    pub time: f64,
    pub words: usize,
    /// Their first few.
    pub begins: String,
    /// The step of the alignment that they come before.
    #[serde(skip)]
    pub step: usize,
}

impl Score {
    /// The steps that are errors.
    pub fn errors(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.kind != Edit::Match)
    }
}

/// The errors in `hypothesis`, after both texts are normalised.
pub(crate) fn word_errors(reference: &str, hypothesis: &str) -> Counts {
    let (written, heard) = symbols(&normalise::words(reference), &normalise::words(hypothesis));
    Counts::of(align::align(&written, &heard))
}

/// Measures the words of `transcript`. `speech` is where a detector found speech, in seconds; it helps only to
/// tell lost words from passages that were never read, when the reference is [`Reference::partial`].
pub(crate) fn score(transcript: &Transcript, reference: &Reference, speech: Option<&[Range<f64>]>) -> Score {
    let timing = Timing::new(transcript, speech);
    let tokens = normalise::tokens(reference.text.split_whitespace());
    let (words, sources): (Vec<_>, Vec<_>) = tokens.into_iter().map(|it| (it.text, it.source)).unzip();
    let (written, heard) = symbols(&words, &timing.words);
    let passages = match reference.partial {
        true => span::passages(&written, &heard, &timing),
        false => vec![Passage { written: 0..words.len(), heard: 0 }],
    };
    let spoken: Vec<usize> = passages.iter().flat_map(|passage| passage.written.clone()).collect();
    let written: Vec<usize> = spoken.iter().map(|&at| written[at]).collect();
    let mut edits = align::align(&written, &heard);
    settle::deletions(&mut edits, &written, &timing.pause_lengths());

    let (steps, pauses) = steps(&edits, spoken.iter().map(|&at| (&words[at], sources[at])), &timing);
    let mut times: Vec<f64> =
        steps.iter().filter(|step| step.kind != Edit::Match).map(|step| step.time).collect();
    times.sort_by(f64::total_cmp);
    Score {
        counts: Counts::of(edits),
        lost: lost(&steps, &pauses),
        omissions: omissions(&passages, &words, &steps, &timing),
        damage: Damage::wide(&transcript.cuts, &times, timing.duration),
        narrow_damage: Damage::narrow(&transcript.cuts, &times, timing.duration),
        steps,
    }
}

fn symbols(reference: &[String], hypothesis: &[String]) -> (Vec<usize>, Vec<usize>) {
    align::symbols(reference.iter().map(String::as_str), hypothesis.iter().map(String::as_str))
}

/// The steps, and for each the pause that it lies in or follows.
fn steps<'a>(
    edits: &[Edit],
    mut reference: impl Iterator<Item = (&'a String, usize)>,
    timing: &Timing,
) -> (Vec<Step>, Vec<Range<f64>>) {
    let (mut steps, mut pauses) = (Vec::with_capacity(edits.len()), Vec::with_capacity(edits.len()));
    let mut heard = 0;
    for run in edits.chunk_by(|a, b| a == b) {
        for (index, &kind) in run.iter().enumerate() {
            let pause = timing.pause(heard);
            let (time, hypothesis) = if kind == Edit::Deletion {
                (pause.start + (pause.end - pause.start) * (index as f64 + 0.5) / run.len() as f64, None)
            } else {
                heard += 1;
                let time = &timing.times[heard - 1];
                (time.start.midpoint(time.end), Some(timing.words[heard - 1].clone()))
            };
            let (reference, written) = if kind == Edit::Insertion { None } else { reference.next() }.unzip();
            let source = hypothesis.as_ref().map(|_| timing.sources[heard - 1]);
            steps.push(Step {
                kind,
                time,
                reference: reference.cloned(),
                hypothesis,
                written,
                heard: source,
            });
            pauses.push(pause);
        }
    }
    (steps, pauses)
}

fn lost(steps: &[Step], pauses: &[Range<f64>]) -> Vec<Lost> {
    let deleted: Vec<usize> = (0..steps.len()).filter(|&at| steps[at].kind == Edit::Deletion).collect();
    let unbroken = |&a: &usize, &b: &usize| {
        !steps[a..b].windows(RUN_BREAK).any(|run| run.iter().all(|step| step.kind == Edit::Match))
    };
    let runs = deleted.chunk_by(unbroken).filter(|run| run.len() >= LEAST_LOST);
    runs.map(|run| {
        let (first, last) = (run[0], run[run.len() - 1]);
        let words: Vec<_> = steps[first..=last].iter().filter_map(|step| step.reference.as_deref()).collect();
        Lost { start: pauses[first].start, end: pauses[last].end, words: run.len(), text: words.join(" ") }
    })
    .collect()
}

/// Each stretch of `words` that is in no passage, placed after the passage that it follows in the reference.
fn omissions(passages: &[Passage], words: &[String], steps: &[Step], timing: &Timing) -> Vec<Omission> {
    let mut starts: Vec<usize> = passages.iter().map(|passage| passage.written.start).collect();
    starts.sort_unstable();
    let heard_steps: Vec<usize> = (0..steps.len()).filter(|&at| steps[at].kind != Edit::Deletion).collect();
    let ends = passages.iter().enumerate().map(|(index, passage)| {
        (passage.written.end, passages.get(index + 1).map_or(timing.words.len(), |next| next.heard))
    });
    let omitted = [(0, 0)].into_iter().chain(ends).filter_map(|(from, heard)| {
        let to =
            starts.get(starts.partition_point(|&start| start < from)).map_or(words.len(), |&start| start);
        (from < to).then(|| Omission {
            time: timing.pause(heard).start,
            words: to - from,
            begins: words[from..to.min(from + 8)].join(" "),
            step: if from == 0 { 0 } else { heard_steps.get(heard).map_or(steps.len(), |&step| step) },
        })
    });
    omitted.collect()
}
