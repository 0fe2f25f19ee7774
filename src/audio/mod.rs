//! Any recording, as a stream of 16 kHz mono samples.
//!
//! `input` opens it, `container` recognises it, and `source` chooses a track and a `decoder`, `native` or `ffmpeg`.
//! That gives [`Block`]s, which `recording` sends through `convert`.

mod aac;
mod bytes;
mod centre;
mod codec;
mod container;
mod convert;
mod decoder;
mod downmix;
mod edits;
mod extent;
mod ffmpeg;
mod frames;
mod guard;
mod input;
mod levels;
mod matroska;
mod mix;
mod mp4;
mod native;
mod ogg;
mod opus;
#[cfg(feature = "program")]
pub(crate) mod pcm;
mod recording;
mod refusal;
mod resample;
mod sniff;
mod source;
mod telephone;
#[cfg(test)]
mod tests;
mod timeline;
mod tracks;
mod voices;
mod wav;

pub(crate) use guard::silence_decoder_panics;
pub(crate) use mix::Mix;
pub(crate) use recording::{Recording, decode_bytes};
pub(crate) use sniff::{has_recording_extension, is_recording};
pub(crate) use source::{Selection, Source, read_all};
pub(crate) use telephone::telephone_extension;
pub(crate) use voices::Sides;

use self::refusal::Undecodable;
use crate::error::Result;

/// Samples a second in every stream.
pub(crate) const SAMPLE_RATE: usize = 16_000;

/// Seconds in the longest recording that is read: a week. A few kilobytes can decode to any length of silence.
const LONGEST_RECORDING: f64 = 7.0 * 24.0 * 3600.0;

/// Seconds of digital silence after which no filter holds anything of the sound before.
const LONG_SILENCE: f64 = 10.0;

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

    /// Becomes the next part of a silence, and takes its length off the `seconds` that are left.
    fn take_silence(&mut self, seconds: &mut f64) {
        // A long one is not worth converting, and a short one must not restart the filters.
        if *seconds > LONG_SILENCE {
            (self.rate, self.channels) = (SAMPLE_RATE as u32, 1);
        }
        let part = seconds.min(0.25);
        self.samples.clear();
        self.samples.resize((part * f64::from(self.rate)).round() as usize * self.channels, 0.0);
        *seconds -= part;
    }

    /// Drops the other channels. One that a stream has ceased to have is silent.
    fn keep_channel(&mut self, channel: usize) {
        let frames = self.frames();
        for frame in 0..frames {
            self.samples[frame] =
                if channel < self.channels { self.samples[frame * self.channels + channel] } else { 0.0 };
        }
        self.samples.truncate(frames);
        self.channels = 1;
    }
}
