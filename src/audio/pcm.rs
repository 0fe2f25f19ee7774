//! Our samples in 16 bits, which is how they are written and served.

use hound::{SampleFormat, WavSpec};

use super::SAMPLE_RATE;

pub(crate) const WAV: WavSpec = WavSpec {
    channels: 1,
    sample_rate: SAMPLE_RATE as u32,
    bits_per_sample: 16,
    sample_format: SampleFormat::Int,
};

/// What lies beyond -1 to 1 is clipped.
pub(crate) fn quantize(sample: f32) -> i16 {
    (sample * 32_768.0) as i16
}
