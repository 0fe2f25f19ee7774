//! Words that are given to the wrong speaker.

use std::collections::BTreeMap;

use super::pairing::{Mapping, Overlaps};
use crate::transcript::{Turn, Word};

/// The count of them, under the mapping that makes it least. A word without a speaker is among them.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct WordErrors {
    /// The words whose true speaker is known.
    pub judged: usize,
    pub wrong: usize,
    pub mapping: Mapping,
}

impl WordErrors {
    /// From each word's speaker in the transcript and in the reference.
    pub fn of_pairs<'a>(pairs: impl Iterator<Item = (Option<&'a str>, &'a str)>) -> Self {
        let (mut overlaps, mut judged) = (Overlaps::default(), 0);
        for (found, reference) in pairs {
            judged += 1;
            found.into_iter().for_each(|found| overlaps.add(found, reference, 1));
        }
        Self::of(&overlaps, judged)
    }

    /// A word may belong to anyone who talks at its middle. Where nobody does, it is not judged.
    pub fn by_time(words: &[Word], reference: &[Turn]) -> Self {
        let mut words: Vec<_> = words.iter().map(|it| (it.start.midpoint(it.end), &it.speaker)).collect();
        words.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut overlaps, mut judged) = (Overlaps::default(), 0);
        let (mut turns, mut talks_until) = (reference.iter().peekable(), BTreeMap::<&str, f64>::new());
        for (middle, found) in words {
            while let Some(turn) = turns.next_if(|turn| turn.start <= middle) {
                let until = talks_until.entry(&turn.speaker).or_default();
                *until = until.max(turn.end);
            }
            talks_until.retain(|_, until| *until > middle);
            judged += usize::from(!talks_until.is_empty());
            if let Some(found) = found {
                talks_until.keys().for_each(|speaker| overlaps.add(found, speaker, 1));
            }
        }
        Self::of(&overlaps, judged)
    }

    fn of(overlaps: &Overlaps, judged: usize) -> Self {
        let (mapping, right) = overlaps.best();
        Self { judged, wrong: judged - right as usize, mapping }
    }

    /// The share that is wrong, where 1 is 100%.
    pub fn rate(&self) -> f64 {
        self.wrong as f64 / self.judged.max(1) as f64
    }
}
