//! Which of a file's audio tracks is used. Every decoder follows this one rule.

use super::Undecodable;

/// The track that was asked for, or else the one that is marked as the default, or else the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Choice {
    /// The container's own number for it.
    pub id: u32,
    /// Its place among the audio tracks, from 0.
    pub place: usize,
    pub count: usize,
    pub is_default: bool,
}

impl Choice {
    /// In a container that lists no tracks.
    pub(super) const ONLY: Choice = Choice { id: 0, place: 0, count: 1, is_default: false };

    /// From each audio track's number and whether it is a default, in the file's order. None if none is listed.
    pub(super) fn among(
        tracks: &[(u32, bool)],
        wanted: Option<usize>,
    ) -> Result<Option<Choice>, Undecodable> {
        let place = wanted.or_else(|| tracks.iter().position(|&(_, is_default)| is_default)).unwrap_or(0);
        match tracks.get(place) {
            Some(&(id, is_default)) => Ok(Some(Choice { id, place, count: tracks.len(), is_default })),
            None if tracks.is_empty() => Ok(None),
            None => Err(Undecodable::no_track(place, tracks.len())),
        }
    }

    /// What to tell the user after the file's name, if there was anything to choose from.
    pub(super) fn notice(self, replaces_silence: bool) -> Option<String> {
        let why = match (replaces_silence, self.is_default) {
            (true, _) => "as the one that a player would choose is silent",
            (false, true) => "the default",
            (false, false) => "as none is the default",
        };
        (self.count > 1)
            .then(|| format!("has {} audio tracks; using only number {}, {why}", self.count, self.place + 1))
    }
}
