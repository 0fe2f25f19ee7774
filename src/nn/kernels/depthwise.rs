//! A depthwise convolution that leaves the channels on the last axis, which saves two transposes.

use super::activation::silu;
use super::threads::{Threads, in_parallel};
use super::{BAND, vectorized};

/// SiLU of each channel's convolution along time. `x` and `out` are `[frames, channels]`, and `weight` is
/// `[taps, channels]`, centred on its middle tap.
pub(crate) fn convolve_silu<P: Threads>(
    threads: &P,
    x: &[f32],
    weight: &[f32],
    bias: &[f32],
    out: &mut [f32],
) -> Result<(), P::Error> {
    let channels = bias.len();
    let half = weight.len() / channels / 2;
    in_parallel(threads, out.chunks_mut(BAND * channels), |index, out| {
        vectorized!({
            for (frame, out) in (index * BAND..).zip(out.chunks_exact_mut(channels)) {
                out.copy_from_slice(bias);
                // Taps before the first frame and after the last meet zeros, and are left out.
                let taps = weight.chunks_exact(channels).skip(half.saturating_sub(frame));
                let rows = x[frame.saturating_sub(half) * channels..].chunks_exact(channels);
                for (tap, row) in taps.zip(rows) {
                    for (out, (weight, x)) in out.iter_mut().zip(tap.iter().zip(row)) {
                        *out += weight * x;
                    }
                }
                for out in out {
                    *out = silu(*out);
                }
            }
        });
    })
}
