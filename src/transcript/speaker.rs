//! The names of speakers that are tracks or channels, and how a name is put before a line of text.

use super::word::one_line;

/// The name of a track, a channel, or a channel of a track. Both count from 0, and the name counts from 1.
pub(crate) fn speaker_name(track: Option<usize>, channel: Option<usize>) -> Option<String> {
    match (track.map(|track| track + 1), channel.map(|channel| channel + 1)) {
        (Some(track), Some(channel)) => Some(format!("Track {track}, channel {channel}")),
        (Some(track), None) => Some(format!("Track {track}")),
        (None, channel) => Some(format!("Channel {}", channel?)),
    }
}

/// What stands before a speaker's words in a format that has no other place for the name.
pub(super) fn label(speaker: Option<&str>) -> String {
    speaker.map_or(String::new(), |speaker| one_line(speaker) + ": ")
}

/// The line without the [`label`] of a track or a channel, which nobody said.
pub(super) fn without_label(line: &str) -> &str {
    let Some((name, words)) = line.split_once(": ") else { return line };
    let shape = name.replace(|c: char| c.is_ascii_digit(), "");
    if matches!(&*shape, "Channel " | "Track " | "Track , channel ") { words } else { line }
}
