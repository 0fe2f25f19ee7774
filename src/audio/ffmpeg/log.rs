//! What ffmpeg's log tells: the file's tracks before any audio is written, and its first complaint.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::Sender;

/// The containers that hold nothing but audio and count its samples, so that their duration is exact.
const COUNTED: [&str; 8] = ["ape", "flac", "mpc", "mpc8", "nistsphere", "tak", "tta", "wv"];

/// What the log says of the file before ffmpeg decodes it.
#[derive(Default)]
pub(super) struct Listing {
    pub duration: Option<f64>,
    pub is_counted: bool,
    /// Whether each audio stream is a default, by its index. Those without channels are left out.
    pub tracks: BTreeMap<u32, bool>,
    /// The streams whose channels are 5.0 to 7.1, with a centre.
    pub surround: Vec<u32>,
    /// Whether ffmpeg made up a layout for channels that the file only counts.
    pub has_guessed: bool,
    /// The index of the first audio stream, with channels or without.
    pub first: Option<u32>,
}

impl Listing {
    /// Takes in a line of the log, without its level.
    fn note(&mut self, line: &str) {
        if let Some(rest) = line.strip_prefix("Input #0, ") {
            self.is_counted = rest.split(',').next().is_some_and(|format| COUNTED.contains(&format));
        } else if let Some(rest) = line.strip_prefix("  Duration: ") {
            let mut parts = rest.split(',').next().unwrap_or_default().split(':');
            self.duration = parts.try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
        } else if let Some(rest) = line.trim_start().strip_prefix("Stream #0:")
            && rest.contains(": Audio: ")
            && let Some(Ok(index)) = rest.split(|c: char| !c.is_ascii_digit()).next().map(str::parse::<u32>)
        {
            self.first = Some(self.first.map_or(index, |first| first.min(index)));
            // The layout follows the rate. Those that end in "(front)" have no centre.
            let layout =
                rest.split_once(" Hz, ").and_then(|(_, rest)| rest.split(',').next()).unwrap_or_default();
            if matches!(layout.as_bytes(), [b'5'..=b'7', b'.', ..]) && !layout.ends_with("(front)") {
                self.surround.push(index);
            }
            // A broadcast may announce a track that it never sends.
            if !rest.contains(", 0 channels") {
                self.tracks.insert(index, rest.contains(" (default)"));
            }
        }
    }
}

/// Reads the log to its end, lest ffmpeg block on it. Sends the listing, and returns the first error.
pub(super) fn follow(log: impl Read, sender: Sender<Listing>) -> Option<String> {
    let (mut complaint, mut listing) = (None, Some(Listing::default()));
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // Either line ends the listing, and comes before any audio is written. They are matched anywhere in the line,
        // since ffmpeg leaves out the level after a line that it did not finish.
        if line.contains("Stream mapping:") || line.contains("Output #0") {
            listing.take().and_then(|listing| sender.send(listing).ok());
        } else if let Some(listing) = listing.as_mut().filter(|_| line.contains("Guessed Channel Layout")) {
            // A guess at a mono or stereo track says nothing of a surround one beside it.
            listing.has_guessed |= !line.ends_with("mono") && !line.ends_with("stereo");
        } else if let Some((listing, line)) = listing.as_mut().zip(line.strip_prefix("[info] ")) {
            listing.note(line);
        } else if let Some((_, error)) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] ")) {
            let error = error.trim().trim_start_matches("file:/dev/stdin: ");
            // That there is no audio matters more than any complaint about the video.
            if complaint.is_none() || error.contains("does not contain any stream") {
                complaint = Some(error.chars().filter(|c| !c.is_control()).take(200).collect());
            }
        }
    }
    listing.and_then(|listing| sender.send(listing).ok());
    complaint
}
