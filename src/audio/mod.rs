//! Any recording, as a stream of 16 kHz mono samples.
//!
//! `input` opens it, `container` recognises it, `native` or `ffmpeg` decodes it to [`Block`]s, and
//! `recording` sends those through `downmix` and `resample`.

mod aac;
mod bytes;
mod codec;
mod container;
mod downmix;
mod extent;
mod ffmpeg;
mod frames;
mod guard;
mod input;
mod matroska;
mod mp4;
mod native;
mod opus;
mod recording;
mod resample;
mod sniff;
#[cfg(test)]
mod tests;
mod timeline;
mod tracks;
mod wav;

pub(crate) use guard::silence_decoder_panics;
pub(crate) use recording::{Recording, decode_bytes, read_all};
pub(crate) use sniff::{has_recording_extension, is_recording};

use crate::error::Result;

/// Samples a second in every stream.
pub(crate) const SAMPLE_RATE: usize = 16_000;

/// A recording that is read once, front to back, as 16 kHz mono in -1 to 1.
pub(crate) trait Samples {
    /// Appends some more samples to `out`. False at the end, when nothing was appended.
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool>;

    /// The length in seconds that the file claims, for progress only: containers misstate it.
    fn duration_hint(&self) -> Option<f64>;
}

/// Samples that are already in memory.
impl Samples for &[f32] {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let (head, rest) = self.split_at(self.len().min(SAMPLE_RATE));
        out.extend_from_slice(head);
        *self = rest;
        Ok(!head.is_empty())
    }

    fn duration_hint(&self) -> Option<f64> {
        Some(self.len() as f64 / SAMPLE_RATE as f64)
    }
}

/// Decoded audio at the file's own rate.
#[derive(Default)]
struct Block {
    rate: u32,
    channels: usize,
    /// `[frames, channels]`
    samples: Vec<f32>,
}

impl Block {
    fn frames(&self) -> usize {
        self.samples.len() / self.channels.max(1)
    }

    fn seconds(&self) -> f64 {
        self.frames() as f64 / f64::from(self.rate.max(1))
    }
}

/// Why a file was not opened. Each text follows the file's name in a message.
#[derive(Debug)]
enum Undecodable {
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
    fn no_audio() -> Undecodable {
        Undecodable::Final("has no audio track".into())
    }

    /// Only a damaged header claims a rate or a channel count outside these limits.
    fn unless_plausible(rate: u32, channels: usize) -> std::result::Result<(), Undecodable> {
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
