//! Why a file cannot be decoded, and the message that says so.

use super::LONGEST_RECORDING;
use crate::error::{Error, ErrorKind};

/// Why a file was not opened. Each text follows the file's name in a message.
#[derive(Debug)]
pub(super) enum Undecodable {
    /// Nothing could decode it.
    Final(String),
    /// The system failed to read it.
    Unreadable(std::io::Error),
    /// Only ffmpeg decodes it. The text says what it is, such as "AMR audio".
    Foreign(String),
    /// The built-in decoders fail on it for this reason. ffmpeg may do better.
    Damaged(String),
    /// It resembles no known format. ffmpeg may know it.
    Unknown,
}

impl Undecodable {
    pub(super) fn no_audio() -> Undecodable {
        Undecodable::Final("has no audio track".into())
    }

    /// The file has `count` audio tracks, and so none at `place`.
    pub(super) fn no_track(place: usize, count: usize) -> Undecodable {
        Undecodable::Final(format!("has no audio track {}: it has only {count}", place.saturating_add(1)))
    }

    pub(super) fn too_long() -> Undecodable {
        let days = LONGEST_RECORDING / (24.0 * 3600.0);
        Undecodable::Final(format!("is over {days} days long, which is the longest recording that is read"))
    }

    /// Only a damaged header claims a rate or a channel count outside these limits.
    pub(super) fn unless_plausible(rate: u32, channels: usize) -> Result<(), Undecodable> {
        let claim = if !(1_000..=768_000).contains(&rate) {
            format!("a sample rate of {rate} Hz; 1,000 to 768,000 are supported")
        } else if !(1..=64).contains(&channels) {
            format!("{channels} channels; 1 to 64 are supported")
        } else {
            return Ok(());
        };
        Err(Undecodable::Final(format!("claims {claim}")))
    }
}

impl From<std::io::Error> for Undecodable {
    fn from(cause: std::io::Error) -> Undecodable {
        match cause.kind() {
            std::io::ErrorKind::UnexpectedEof => {
                Undecodable::Damaged("it ends before its audio begins".into())
            }
            // A size in the file led to a seek that the system refuses.
            std::io::ErrorKind::InvalidInput => Undecodable::Damaged("it states an impossible size".into()),
            _ if cause.raw_os_error().is_none() => Undecodable::Damaged(cause.to_string()),
            _ => Undecodable::Unreadable(cause),
        }
    }
}

/// The message for a file that was not opened. `ffmpeg` is what that program said, if it was run.
pub(super) fn refused(name: &str, refusal: Undecodable, ffmpeg: Option<String>) -> Error {
    let why = match (refusal, ffmpeg) {
        (Undecodable::Unreadable(cause), _) => {
            return ErrorKind::Input.because(format_args!("{name} cannot be read"), cause);
        }
        (Undecodable::Final(why), _) => why,
        (Undecodable::Foreign(what), None) => {
            format!("is {what}, which needs ffmpeg; install ffmpeg, or convert the file to WAV, FLAC or MP3")
        }
        (Undecodable::Foreign(what), Some(why)) => format!("is {what}, and ffmpeg failed on it: {why}"),
        (Undecodable::Damaged(why), None) => {
            format!("is damaged or unusual ({why}); installing ffmpeg may help")
        }
        (Undecodable::Damaged(why), Some(_)) => format!("is damaged and cannot be decoded: {why}"),
        (Undecodable::Unknown, None) => {
            "is not audio or video in a known format; if it is a rare one, install ffmpeg".into()
        }
        (Undecodable::Unknown, Some(_)) => "is not audio or video in a known format".into(),
    };
    ErrorKind::Input.error(format_args!("{name} {why}"))
}
