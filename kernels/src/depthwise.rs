//! A depthwise convolution that leaves the channels on the last axis, which saves two transposes.

use crate::cpu::Cpu;

/// SiLU of each channel's convolution along time. `x` and `out` are `[frames, channels]`, and `weight` is
/// `[taps, channels]`, centred on its middle tap.
pub fn convolve_silu(cpu: Cpu, x: &[f32], weight: &[f32], bias: &[f32], out: &mut [f32]) {
    let (form, channels) = (cpu.form, bias.len());
    let half = weight.len() / channels / 2;
    cpu.each(cpu.bands(out, channels, [8, 64]), |(frames, out), _: &mut ()| {
        form.vectorize(
            #[inline(always)]
            |math| {
                for (frame, out) in frames.zip(out.chunks_exact_mut(channels)) {
                    out.copy_from_slice(bias);
                    // Taps before the first frame and after the last meet zeros, and are left out.
                    let taps = weight.chunks_exact(channels).skip(half.saturating_sub(frame));
                    let rows = x[frame.saturating_sub(half) * channels..].chunks_exact(channels);
                    for (tap, row) in taps.zip(rows) {
                        for (out, (&weight, &x)) in out.iter_mut().zip(tap.iter().zip(row)) {
                            *out = math.mul_add(weight, x, *out);
                        }
                    }
                    for out in out {
                        *out = math.silu(*out);
                    }
                }
            },
        );
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn taps_beyond_the_ends_meet_zeros() {
        let (frames, channels) = (70, 21);
        let (x, weight, bias) = (noise(1, frames * channels), noise(2, 5 * channels), noise(3, channels));
        let output = |index: usize| {
            let term = |tap: usize| {
                Some(
                    x.get((index + tap * channels).checked_sub(2 * channels)?)?
                        * weight[tap * channels + index % channels],
                )
            };
            let sum = bias[index % channels] + (0..5).filter_map(term).sum::<f32>();
            sum / (1.0 + (-sum).exp())
        };
        let exact: Vec<_> = (0..x.len()).map(output).collect();
        assert_close(&exact, 1e-5, "depthwise", |cpu, out| convolve_silu(cpu, &x, &weight, &bias, out));
    }
}
