//! The Conformer's depthwise convolution.

use ort::operator::ComputeContext;
use ort::value::TensorElementType::Float32;

use super::context::{input, output, require, width};
use super::registration::CustomOp;
use crate::nn::kernels::depthwise;

/// `[1, frames, channels], [taps, channels], [channels] -> [1, frames, channels]`.
pub(super) const DEPTHWISE_SILU: CustomOp = CustomOp {
    name: "DepthwiseSilu",
    attribute: None,
    inputs: &[Float32, Float32, Float32],
    required: 3,
    outputs: &[Float32],
    compute: depthwise_silu,
};

fn depthwise_silu(context: &ComputeContext, _: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let [x, weight, bias] = [input(context, 0)?, input(context, 1)?, input(context, 2)?];
    let (shape, x) = x.try_extract_tensor::<f32>()?;
    let (weight, bias) = (weight.try_extract_tensor::<f32>()?.1, bias.try_extract_tensor::<f32>()?.1);
    let channels = width(shape)?;
    require(shape[0] == 1 && bias.len() == channels)?;
    let mut out = output(context, 0, shape, channels)?;
    depthwise::convolve_silu(context, x, weight, bias, out.try_extract_tensor_mut::<f32>()?.1)
}
