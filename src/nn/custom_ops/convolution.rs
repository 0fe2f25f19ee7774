//! The Conformer's depthwise convolution, and the subsampling before it.

use kernels::subsampling::{FACTOR, Subsampling};
use kernels::{Cpu, depthwise};
use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float32, Uint32};

use super::context::{input, misfit, output, require, width};
use super::registration::CustomOp;

/// `[1, frames, channels], [taps, channels], [channels] -> [1, frames, channels]`.
pub(super) const DEPTHWISE_SILU: CustomOp = CustomOp {
    name: "DepthwiseSilu",
    attribute: None,
    inputs: &[Float32, Float32, Float32],
    required: 3,
    compute: depthwise_silu,
};

/// `[1, frames, mels] -> [1, frames / 8, outputs]`, by the taps and the words of a [`Subsampling`].
pub(super) const SUBSAMPLING: CustomOp = CustomOp {
    name: "Subsampling",
    attribute: None,
    inputs: &[Float32, Float32, Uint32],
    required: 3,
    compute: subsampling,
};

fn depthwise_silu(context: &ComputeContext, cpu: Cpu, _: i64) -> ort::Result<()> {
    let [x, weight, bias] = [input(context, 0)?, input(context, 1)?, input(context, 2)?];
    let (shape, x) = x.try_extract_tensor::<f32>()?;
    let (weight, bias) = (weight.try_extract_tensor::<f32>()?.1, bias.try_extract_tensor::<f32>()?.1);
    let channels = width(shape)?;
    require(shape[0] == 1 && bias.len() == channels)?;
    let mut out = output(context, shape, channels)?;
    depthwise::convolve_silu(cpu, x, weight, bias, out.try_extract_tensor_mut()?.1);
    Ok(())
}

fn subsampling(context: &ComputeContext, cpu: Cpu, _: i64) -> ort::Result<()> {
    let [features, taps, words] = [input(context, 0)?, input(context, 1)?, input(context, 2)?];
    let (shape, features) = features.try_extract_tensor::<f32>()?;
    let mels = width(shape)?;
    let kernel = Subsampling::read(taps.try_extract_tensor()?.1, words.try_extract_tensor()?.1, mels);
    let (kernel, frames) = (kernel.ok_or_else(misfit)?, (features.len() / mels).div_ceil(FACTOR));
    require(shape[0] == 1)?;
    let mut out = output(context, &[1, frames as i64, 0], kernel.outputs())?;
    kernel.run(cpu, features, out.try_extract_tensor_mut()?.1);
    Ok(())
}
