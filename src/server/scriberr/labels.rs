//! Speakers who have no name, as Scriberr's clients know them: our "Speaker 1" is their `SPEAKER_00`.

use std::borrow::Cow;

use crate::transcript::{numbered_speaker, speaker_index};

/// A speaker of ours as Scriberr calls them. A name stays as it is.
pub(in crate::server) fn to_scriberr(speaker: &str) -> Cow<'_, str> {
    speaker_index(speaker).map_or(speaker.into(), |index| label(index).into())
}

/// The reverse of [`to_scriberr`].
pub(super) fn from_scriberr(speaker: &str) -> Cow<'_, str> {
    let index = speaker.strip_prefix("SPEAKER_").and_then(|number| number.parse::<u16>().ok());
    let index = index.map(usize::from).filter(|&index| label(index) == speaker);
    index.map_or(speaker.into(), |index| numbered_speaker(index).into())
}

fn label(index: usize) -> String {
    format!("SPEAKER_{index:02}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbered_speakers_go_both_ways_and_names_stay() {
        for (ours, theirs) in
            [("Speaker 1", "SPEAKER_00"), ("Speaker 11", "SPEAKER_10"), ("Speaker 101", "SPEAKER_100")]
        {
            assert_eq!((&*to_scriberr(ours), &*from_scriberr(theirs)), (theirs, ours));
        }
        for name in ["Zoë", "Channel 1", "Speaker 0", "Speaker 01", "Speaker +1", "SPEAKER_1", "speaker_00"]
        {
            assert_eq!((&*to_scriberr(name), &*from_scriberr(name)), (name, name));
        }
    }
}
