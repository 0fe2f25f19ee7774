//! A depthwise convolution that leaves the channels on the last axis, which saves two transposes.

use ort::operator::ComputeContext;
use ort::value::TensorElementType::Float32;

use super::activation::silu;
use super::{BAND, Kernel, in_parallel, input, output, require, vectorized, width};

/// `[1, frames, channels], [kernel, channels], [channels] -> [1, frames, channels]`.
pub(super) const DEPTHWISE_SILU: Kernel = Kernel {
    name: "DepthwiseSilu",
    attribute: None,
    inputs: &[Float32, Float32, Float32],
    required: 3,
    outputs: &[Float32],
    compute,
};

fn compute(context: &ComputeContext, _: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let [x, weight, bias] = [input(context, 0)?, input(context, 1)?, input(context, 2)?];
    let (shape, x) = x.try_extract_tensor::<f32>()?;
    let (weight, bias) = (weight.try_extract_tensor::<f32>()?.1, bias.try_extract_tensor::<f32>()?.1);
    let channels = width(shape)?;
    require(shape[0] == 1 && bias.len() == channels)?;
    let half = weight.len() / channels / 2;
    let mut out = output(context, 0, shape, channels)?;
    in_parallel(context, out.try_extract_tensor_mut::<f32>()?.1.chunks_mut(BAND * channels), |index, out| {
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
