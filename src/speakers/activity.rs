//! Each speaker's activity in each frame: the seam between any diarizer and the words.

use std::ops::Range;

use super::frame;

/// A pause this short does not end a turn.
const BRIDGED: usize = frame::in_millis(300);

/// For each speaker, the runs of frames in which they speak, in order and apart.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Activity(Vec<Vec<Range<usize>>>);

impl Activity {
    /// From spans of `speakers` people, which may come in any order and overlap.
    pub(super) fn new(speakers: usize, spans: impl IntoIterator<Item = (usize, Range<usize>)>) -> Self {
        let mut spans: Vec<_> = spans.into_iter().filter(|(_, frames)| !frames.is_empty()).collect();
        spans.sort_by_key(|(_, frames)| frames.start);
        let mut activity = vec![Vec::<Range<usize>>::new(); speakers];
        for (speaker, frames) in spans {
            match activity[speaker].last_mut() {
                Some(last) if frames.start <= last.end + BRIDGED => last.end = last.end.max(frames.end),
                _ => activity[speaker].push(frames),
            }
        }
        Self(activity)
    }

    pub(super) fn speakers(&self) -> usize {
        self.0.len()
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(speaker, runs)| runs.iter().map(move |run| (speaker, run.clone())))
    }

    /// The speaker's runs that reach into `frames`.
    pub(super) fn runs_in(&self, speaker: usize, frames: &Range<usize>) -> &[Range<usize>] {
        let runs = &self.0[speaker];
        let later = &runs[runs.partition_point(|run| run.end <= frames.start)..];
        &later[..later.partition_point(|run| run.start < frames.end)]
    }

    /// In how many of `frames` the speaker is active.
    pub(super) fn during(&self, speaker: usize, frames: &Range<usize>) -> usize {
        let inside = self.runs_in(speaker, frames).iter();
        inside.map(|run| run.end.min(frames.end) - run.start.max(frames.start)).sum()
    }

    /// The frames between these and the speaker's nearest activity, if they have any.
    pub(super) fn distance(&self, speaker: usize, frames: &Range<usize>) -> Option<usize> {
        let runs = &self.0[speaker];
        let (before, after) = runs.split_at(runs.partition_point(|run| run.end <= frames.start));
        let behind = before.last().map(|run| frames.start - run.end);
        behind.into_iter().chain(after.first().map(|run| run.start.saturating_sub(frames.end))).min()
    }
}
