//! From floats to bytes before an 8-bit product, and from its sums back to floats.

use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float32, Int32, Uint8};

use super::activation::{Activation, ROUNDER, gelu, sigmoid, silu};
use super::{BAND, Kernel, Rotation, band, in_parallel, input, output, require, vectorized, width};

/// The byte that stands for zero.
pub(crate) const ZERO: u8 = 128;

/// `[.., width] -> [.., width], [.., 1]`: each row rotated and rounded to bytes, and its scale.
pub(super) const QUANTIZE: Kernel = Kernel {
    name: "Quantize",
    attribute: None,
    inputs: &[Float32],
    required: 1,
    outputs: &[Uint8, Float32],
    compute: quantize,
};

/// `activation(sums × row scales × column scales + bias)`.
pub(super) const DEQUANTIZE: Kernel = Kernel {
    name: "Dequantize",
    attribute: Some("activation"),
    inputs: &[Int32, Float32, Float32, Float32],
    required: 4,
    outputs: &[Float32],
    compute: dequantize,
};

/// The greatest size in `values`; NaN if one is. Floats without their signs are ordered as their bits are.
#[inline(always)]
pub(crate) fn largest(values: &[f32]) -> f32 {
    let mut most = 0;
    for value in values {
        most = most.max(value.abs().to_bits());
    }
    f32::from_bits(most)
}

/// What to multiply by to count steps of `scale`. A row of zeros has no steps.
#[inline(always)]
pub(crate) fn inverse(scale: f32) -> f32 {
    if scale < f32::MIN_POSITIVE { 0.0 } else { 1.0 / scale }
}

/// The low byte of the nearest integer.
#[inline(always)]
pub(crate) fn round(value: f32) -> u8 {
    (value + ROUNDER).to_bits() as u8
}

fn quantize(context: &ComputeContext, _: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let x = input(context, 0)?;
    let (shape, x) = x.try_extract_tensor::<f32>()?;
    let width = width(shape)?;
    let (mut bytes, mut scales) = (output(context, 0, shape, width)?, output(context, 1, shape, 1)?);
    let (bytes, scales) =
        (bytes.try_extract_tensor_mut::<u8>()?.1, scales.try_extract_tensor_mut::<f32>()?.1);
    let rotation = Rotation::new(width);
    in_parallel(
        context,
        bytes.chunks_mut(BAND * width).zip(scales.chunks_mut(BAND)),
        |index, (bytes, scales)| {
            let rows = x[band(index, scales.len(), width)].chunks_exact(width);
            let mut rotated = vec![0.0; width];
            vectorized!({
                for ((row, bytes), scale) in rows.zip(bytes.chunks_exact_mut(width)).zip(scales) {
                    rotated.copy_from_slice(row);
                    rotation.apply(&mut rotated);
                    *scale = largest(&rotated) / 127.0;
                    let inverse = inverse(*scale);
                    for (byte, value) in bytes.iter_mut().zip(&rotated) {
                        *byte = round(value * inverse) ^ ZERO;
                    }
                }
            });
        },
    )
}

fn dequantize(context: &ComputeContext, activation: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let activation =
        [Activation::None, Activation::Silu, Activation::Gelu, Activation::Glu, Activation::SwiGlu]
            .into_iter()
            .find(|&known| known as i64 == activation)
            .ok_or_else(|| ort::Error::new(format!("activation {activation} is unknown")))?;
    let [sums, row_scales, scales, bias] =
        [input(context, 0)?, input(context, 1)?, input(context, 2)?, input(context, 3)?];
    let (shape, sums) = sums.try_extract_tensor::<i32>()?;
    let row_scales = row_scales.try_extract_tensor::<f32>()?.1;
    let (scales, bias) = (scales.try_extract_tensor::<f32>()?.1, bias.try_extract_tensor::<f32>()?.1);
    let width = width(shape)?;
    let kept = if matches!(activation, Activation::Glu | Activation::SwiGlu) { width / 2 } else { width };
    require(
        kept > 0 && scales.len() == width && bias.len() == width && row_scales.len() * width == sums.len(),
    )?;
    let mut out = output(context, 0, shape, kept)?;
    let bands = out.try_extract_tensor_mut::<f32>()?.1.chunks_mut(BAND * kept).zip(row_scales.chunks(BAND));
    in_parallel(context, bands, |index, (out, row_scales)| {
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
