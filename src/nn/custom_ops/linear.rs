//! Linear layers in integers, and the norms between them.

use kernels::linear::Chain;
use kernels::{Cpu, Norm};
use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float32, Uint32};

use super::context::{input, misfit, output, require, width};
use super::registration::CustomOp;

/// `[.., inputs] -> [.., outputs]`, by a [`Chain`]'s words, and optionally plus a residual of that shape.
pub(super) const CHAIN: CustomOp = CustomOp {
    name: "Chain",
    attribute: None,
    inputs: &[Float32, Uint32, Float32],
    required: 2,
    compute: chain,
};

/// Of the last axis, by a gain, a shift and one epsilon.
pub(super) const LAYER_NORM: CustomOp =
    CustomOp { name: "LayerNorm", attribute: None, inputs: &[Float32; 4], required: 4, compute: layer_norm };

fn chain(context: &ComputeContext, cpu: Cpu, _: i64) -> ort::Result<()> {
    let (x, words) = (input(context, 0)?, input(context, 1)?);
    let residual = (context.num_inputs()? > 2).then(|| input(context, 2)).transpose()?;
    let (shape, x) = x.try_extract_tensor::<f32>()?;
    let chain = Chain::read(words.try_extract_tensor()?.1).ok_or_else(misfit)?;
    let residual = residual.as_ref().map(|it| it.try_extract_tensor::<f32>().map(|it| it.1)).transpose()?;
    require(width(shape)? == chain.inputs())?;
    let mut out = output(context, shape, chain.outputs())?;
    let out = out.try_extract_tensor_mut()?.1;
    require(residual.is_none_or(|residual| residual.len() == out.len()))?;
    chain.run(cpu, x, residual, out);
    Ok(())
}

fn layer_norm(context: &ComputeContext, cpu: Cpu, _: i64) -> ort::Result<()> {
    let inputs = (0..4).map(|index| input(context, index)).collect::<ort::Result<Vec<_>>>()?;
    let tensor = |index: usize| inputs[index].try_extract_tensor::<f32>();
    let ((shape, x), gain, shift) = (tensor(0)?, tensor(1)?.1, tensor(2)?.1);
    let (width, &epsilon) = (width(shape)?, tensor(3)?.1.first().ok_or_else(misfit)?);
    require(gain.len() == width && shift.len() == width)?;
    let mut out = output(context, shape, width)?;
    Norm { is_centred: true, epsilon, gain, shift }.run(cpu, x, out.try_extract_tensor_mut()?.1);
    Ok(())
}
