//! Speakers who have no name, as Scriberr's clients know them: our "Speaker 1" is their `SPEAKER_00`.

use std::borrow::Cow;

use crate::transcript::numbered_speaker;

/// A speaker of ours as Scriberr calls them. A name stays as it is.
pub(super) fn to_scriberr(speaker: &str) -> Cow<'_, str> {
    let index = number_after("Speaker ", speaker).and_then(|number| number.checked_sub(1));
    let index = index.filter(|&index| numbered_speaker(index) == speaker);
    index.map_or(speaker.into(), |index| label(index).into())
}

/// The reverse of [`to_scriberr`].
#[allow(dead_code, reason = "for the routes that rename speakers")]
pub(super) fn from_scriberr(speaker: &str) -> Cow<'_, str> {
    let index = number_after("SPEAKER_", speaker).filter(|&index| label(index) == speaker);
    index.map_or(speaker.into(), |index| numbered_speaker(index).into())
}

fn label(index: usize) -> String {
    format!("SPEAKER_{index:02}")
}

fn number_after(prefix: &str, text: &str) -> Option<usize> {
    text.strip_prefix(prefix)?.parse::<u16>().ok().map(usize::from)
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
