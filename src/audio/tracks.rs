//! Which of a file's audio tracks is used. Every decoder follows this one rule.

/// The track that is marked as the default, or else the first.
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
    /// From each audio track's number and whether it is a default, in the file's order.
    pub(super) fn among(tracks: &[(u32, bool)]) -> Option<Choice> {
        let place = tracks.iter().position(|&(_, is_default)| is_default).unwrap_or(0);
        tracks.get(place).map(|&(id, is_default)| Choice { id, place, count: tracks.len(), is_default })
    }

    /// What to tell the user after the file's name, if there was anything to choose from.
    pub(super) fn notice(self) -> Option<String> {
        let why = if self.is_default { "the default" } else { "as none is the default" };
        (self.count > 1)
            .then(|| format!("has {} audio tracks; using only number {}, {why}", self.count, self.place + 1))
    }
}
