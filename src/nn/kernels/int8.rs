//! From floats to bytes before an 8-bit product, and from its sums back to floats.

use super::activation::{Activation, ROUNDER, gelu, sigmoid, silu};
use super::rotation::Rotation;
use super::threads::{Threads, in_parallel};
use super::{BAND, band, vectorized};

/// The byte that stands for zero.
pub(crate) const ZERO: u8 = 128;

/// The greatest absolute value, or NaN if there is one. Floats without their signs are ordered as their bits are,
/// with NaN last, so the bits are compared.
#[inline(always)]
pub(crate) fn largest(values: &[f32]) -> f32 {
    let mut most = 0;
    for value in values {
        most = most.max(value.abs().to_bits());
    }
    f32::from_bits(most)
}

/// `1 / scale`, or 0 for a row of zeros, whose scale is 0.
#[inline(always)]
pub(crate) fn inverse(scale: f32) -> f32 {
    if scale < f32::MIN_POSITIVE { 0.0 } else { 1.0 / scale }
}

/// The low byte of the nearest integer.
#[inline(always)]
pub(crate) fn round(value: f32) -> u8 {
    (value + ROUNDER).to_bits() as u8
}

/// Rotates each row of `x`, `[rows, width]`, and rounds it to `bytes` around [`ZERO`], with one of `scales` a row.
pub(crate) fn quantize<P: Threads>(
    threads: &P,
    x: &[f32],
    width: usize,
    bytes: &mut [u8],
    scales: &mut [f32],
) -> Result<(), P::Error> {
    let rotation = Rotation::new(width);
    in_parallel(
        threads,
        bytes.chunks_mut(BAND * width).zip(scales.chunks_mut(BAND)),
        |index, (bytes, scales)| {
            let rows = x[band(index, scales.len(), width)].chunks_exact(width);
            let mut rotated = vec![0.0; width];
            vectorized!({
                for ((row, bytes), scale) in rows.zip(bytes.chunks_exact_mut(width)).zip(scales) {
                    *scale = quantize_row(&rotation, row, &mut rotated, bytes);
                }
            });
        },
    )
}

/// The same for one row, by way of `rotated`. Gives its scale.
#[inline(always)]
pub(super) fn quantize_row(rotation: &Rotation, row: &[f32], rotated: &mut [f32], bytes: &mut [u8]) -> f32 {
    rotated.copy_from_slice(row);
    rotation.apply(rotated);
    let scale = largest(rotated) / 127.0;
    let inverse = inverse(scale);
    for (byte, value) in bytes.iter_mut().zip(&*rotated) {
        *byte = round(value * inverse) ^ ZERO;
    }
    scale
}

/// `activation(sums × row_scales × scales + bias)`. `sums` is `[rows, width]`; `scales` and `bias` are by column.
pub(crate) fn dequantize<P: Threads>(
    threads: &P,
    sums: &[i32],
    row_scales: &[f32],
    scales: &[f32],
    bias: &[f32],
    activation: Activation,
    out: &mut [f32],
) -> Result<(), P::Error> {
    let (width, kept) = (bias.len(), activation.outputs(bias.len()));
    let bands = out.chunks_mut(BAND * kept).zip(row_scales.chunks(BAND));
    in_parallel(threads, bands, |index, (out, row_scales)| {
        let rows = sums[band(index, row_scales.len(), width)].chunks_exact(width);
        vectorized!({
            for ((sums, out), &row_scale) in rows.zip(out.chunks_exact_mut(kept)).zip(row_scales) {
                let row = Row { sums, scales, bias, row_scale };
                match activation {
                    Activation::None => row.combine(0, out, |_, value| value),
                    Activation::Silu => row.combine(0, out, |_, value| silu(value)),
                    Activation::Gelu => {
                        row.combine(0, out, |_, value| value);
                        for value in out {
                            *value = gelu(*value);
                        }
                    }
                    Activation::Glu => {
                        row.combine(0, out, |_, value| value);
                        row.combine(kept, out, |value, gate| value * sigmoid(gate));
                    }
                    Activation::SwiGlu => {
                        row.combine(0, out, |_, value| value);
                        row.combine(kept, out, |value, gate| value * silu(gate));
                    }
                }
            }
        });
    })
}

/// One row of sums, with what turns them into floats.
struct Row<'a> {
    sums: &'a [i32],
    scales: &'a [f32],
    bias: &'a [f32],
    row_scale: f32,
}

impl Row<'_> {
    /// Sets each of `out` to `f` of itself and the row's value, counting from column `first`.
    #[inline(always)]
    fn combine(&self, first: usize, out: &mut [f32], f: impl Fn(f32, f32) -> f32) {
        let columns = self.sums[first..].iter().zip(&self.scales[first..]).zip(&self.bias[first..]);
        for (out, ((&sum, scale), bias)) in out.iter_mut().zip(columns) {
            *out = f(*out, sum as f32 * self.row_scale * scale + bias);
        }
    }
}
