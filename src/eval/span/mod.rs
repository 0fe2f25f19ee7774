//! Finds the passages of a reference that a recording holds.
//!
//! Text that the transcript lacks was either never spoken or lost. It counts as spoken, and so against the
//! transcript, as far as there is speech without words at that place.

mod anchor;

use std::ops::Range;

use self::anchor::Anchor;
use super::timing::Timing;

/// Fewer missing words than this are always errors, never a passage left out.
const LEAST_OMISSION: usize = 5;

/// Speech without words that could hold this share of a missing passage is taken to hold all of it.
const ENOUGH_SPEECH: f64 = 0.6;

/// Beyond this many unexplained words in a row, no effort goes into sharing them between two passages.
const MOST_FITTED: usize = 500;

/// A stretch of the reference that was spoken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Passage {
    /// Its words in the reference.
    pub written: Range<usize>,
    /// The transcript's word at which it begins.
    pub heard: usize,
}

/// The spoken passages of `written`, in the order of the recording. All of it, if the two share nothing.
pub(super) fn passages(written: &[usize], heard: &[usize], timing: &Timing) -> Vec<Passage> {
    let mut chain = anchor::chain(written, heard);
    let mut passages = vec![Passage { written: 0..0, heard: 0 }];
    if chain.is_empty() {
        passages[0].written.end = written.len();
        return passages;
    }
    let mut taken = vec![false; written.len()];
    for anchor in &chain {
        taken[anchor.written..anchor.written_end()].fill(true);
    }
    chain.insert(0, Anchor { heard: 0, written: 0, length: 0 });
    chain.push(Anchor { heard: heard.len(), written: written.len(), length: 0 });

    for pair in chain.windows(2) {
        let (before, after) = (pair[0], pair[1]);
        let free = |word: &&bool| !**word;
        let (from, to) = (before.written_end(), after.written);
        let ahead = from..from + taken[from..].iter().take_while(free).count();
        let behind = to - taken[..to].iter().rev().take_while(free).count()..to;
        let seam = Seam { written, heard, timing, between: before.heard_end()..after.heard, ahead, behind };
        let Share { onward, at, back } = seam.share(before.length > 0, after.length > 0);
        taken[from..from + onward].fill(true);
        taken[to - back..to].fill(true);
        let last = passages.len() - 1;
        passages[last].written.end = from + onward;
        if from + onward != to - back {
            passages.push(Passage { written: to - back..to, heard: at });
        }
    }
    let last = passages.len() - 1;
    passages[last].written.end = written.len();
    passages.retain(|passage| !passage.written.is_empty());
    passages
}

/// What lies between two anchors that follow each other in the transcript.
struct Seam<'a> {
    written: &'a [usize],
    heard: &'a [usize],
    timing: &'a Timing<'a>,
    /// The transcript's words.
    between: Range<usize>,
    /// The reference's words that no passage has yet, just after the first anchor and just before the second.
    /// They are the same stretch if the two anchors follow each other in the reference too.
    ahead: Range<usize>,
    behind: Range<usize>,
}

/// How far the passages on either side of a [`Seam`] reach into it.
struct Share {
    /// Words of the reference that were spoken after the first anchor.
    onward: usize,
    /// The transcript's word at which the second anchor's passage begins.
    at: usize,
    /// Words of the reference that were spoken before the second anchor.
    back: usize,
}

impl Seam<'_> {
    /// Shares the transcript's words between the passages of the two anchors.
    ///
    /// If little text is missing, or the pauses hold enough speech to account for it, all of it was spoken and
    /// the first passage runs on into the second. Otherwise the recording jumps somewhere in between, and the
    /// jump is put where the words on each side fit their own passage best.
    ///
    /// The first and the last seam have the recording's start or end in place of one anchor, as `has_first` and
    /// `has_second` say. All the words then go to the other side.
    fn share(&self, has_first: bool, has_second: bool) -> Share {
        let in_order = self.ahead == self.behind;
        let missing = self.ahead.len().saturating_sub(self.between.len());
        let missing = if in_order { missing } else { usize::MAX };
        let pauses = self.between.start..=self.between.end;
        let lost: f64 = pauses.map(|index| self.timing.unwritten(index, missing)).sum();
        if missing < LEAST_OMISSION || lost >= ENOUGH_SPEECH * missing as f64 {
            return Share { onward: self.ahead.len(), at: self.between.end, back: 0 };
        }

        let words = &self.heard[self.between.clone()];
        let room = 2 * words.len() + LEAST_OMISSION;
        let onward = fits(words.iter(), self.written[self.ahead.clone()].iter().take(room));
        let back = fits(words.iter().rev(), self.written[self.behind.clone()].iter().rev().take(room));
        let pause = |split: usize| {
            let pause = self.timing.pause(self.between.start + split);
            pause.end - pause.start
        };
        let cost = |split: usize| onward[split].0 + back[words.len() - split].0;
        let split = match (has_first, has_second) {
            (false, _) => 0,
            (_, false) => words.len(),
            // Where the words do not decide it, passages meet at the longest pause.
            _ => (0..=words.len())
                .min_by(|&a, &b| cost(a).cmp(&cost(b)).then(pause(b).total_cmp(&pause(a))))
                .unwrap_or(0),
        };

        // Nothing says which of the missing words were the lost ones, so the nearest stand for them.
        let lost = lost.round() as usize;
        let lost_onward = if has_first { lost } else { 0 };
        let onward = (onward[split].1 + lost_onward).min(self.ahead.len());
        let free = self.behind.len() - if in_order { onward } else { 0 };
        let back = (back[words.len() - split].1 + lost - lost_onward).min(free);
        Share { onward, at: self.between.start + split, back }
    }
}

/// For each prefix of `heard`, the prefix of `written` that is nearest to it by edit distance, as (distance,
/// length). A tie goes to the longer prefix, so that a wrong word counts as a substitution and not an insertion.
fn fits<'a>(
    heard: impl ExactSizeIterator<Item = &'a usize>,
    written: impl ExactSizeIterator<Item = &'a usize>,
) -> Vec<(usize, usize)> {
    if heard.len() > MOST_FITTED {
        return (0..=heard.len()).map(|length| (length, length.min(written.len()))).collect();
    }
    let written: Vec<_> = written.collect();
    let mut row: Vec<usize> = (0..=written.len()).collect();
    let mut fits = vec![(0, 0)];
    for (index, word) in heard.enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], index + 1);
        for (at, wanted) in written.iter().enumerate() {
            let cost = (diagonal + usize::from(word != *wanted)).min(row[at] + 1).min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], cost);
        }
        let length = (0..row.len()).rev().min_by_key(|&length| row[length]).unwrap_or(0);
        fits.push((row[length], length));
    }
    fits
}
