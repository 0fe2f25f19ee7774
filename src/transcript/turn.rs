//! Who spoke when.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Transcript;
use super::clock::rounded;
use super::segment::{Segment, segments};

/// A stretch in which one person speaks. Those of different people may overlap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// Where it begins.
    #[serde(serialize_with = "rounded")]
    pub start: f64,
    /// Where it ends.
    #[serde(serialize_with = "rounded")]
    pub end: f64,
    /// As on their words.
    pub speaker: String,
}

impl Transcript {
    /// Gives the words these speakers in turn, and breaks the segments where the speaker changes.
    pub(crate) fn set_speakers(
        &mut self,
        speakers: impl Iterator<Item = Option<String>>,
        mut turns: Vec<Turn>,
    ) {
        self.words.iter_mut().zip(speakers).for_each(|(word, speaker)| word.speaker = speaker);
        self.discarded.iter_mut().for_each(|word| word.speaker = None);
        turns.sort_by(|a, b| a.start.total_cmp(&b.start));
        (self.segments, self.turns) = (segments(&self.words), turns);
        let language = self.language.clone();
        self.tell_languages(self.known_language());
        self.language = language;
    }

    /// Its turns. Where it has none, as when its speakers are channels, each segment with a speaker is one.
    pub(crate) fn who_spoke_when(&self) -> Cow<'_, [Turn]> {
        match (&self.turns[..], &self.segments[..]) {
            ([], []) => of_segments(&segments(&self.words)).into(),
            ([], segments) => of_segments(segments).into(),
            (turns, _) => turns.into(),
        }
    }
}

/// A turn for each segment that has a speaker, in the order of their starts.
pub(super) fn of_segments(segments: &[Segment]) -> Vec<Turn> {
    let turn = |it: &Segment| Some(Turn { start: it.start, end: it.end, speaker: it.speaker.clone()? });
    let mut turns: Vec<_> = segments.iter().filter_map(turn).collect();
    turns.sort_by(|a, b| a.start.total_cmp(&b.start));
    turns
}
