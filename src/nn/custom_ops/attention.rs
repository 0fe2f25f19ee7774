//! An encoder's self-attention, and a language model's causal attention.

use kernels::Cpu;
use kernels::attention::{Attention, Positions};
use kernels::causal::CausalAttention;
use kernels::linear::WIDEST;
use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float32, Uint32};

use super::context::{input, misfit, output, require, width};
use super::registration::CustomOp;

/// `[1, frames, 3 × width] -> [1, frames, width]`, optionally with the words of its [`Positions`].
pub(super) const ATTENTION: CustomOp = CustomOp {
    name: "Attention",
    attribute: Some("heads"),
    inputs: &[Float32, Uint32],
    required: 1,
    compute: attention,
};

/// Queries `[batch, tokens, heads × size]`; keys and values `[batch, tokens, key heads × size]`; then the past's
/// keys and values, `[past, key heads × size]`. The output is shaped as the queries are.
pub(super) const CAUSAL_ATTENTION: CustomOp = CustomOp {
    name: "CausalAttention",
    attribute: Some("size"),
    inputs: &[Float32; 5],
    required: 5,
    compute: |context, cpu, size| causal_attention(context, size, |inputs, out| inputs.run(cpu, out)),
};

/// The same in 16 bits.
pub(super) const ROUNDED_CAUSAL_ATTENTION: CustomOp = CustomOp {
    name: "RoundedCausalAttention",
    compute: |context, cpu, size| causal_attention(context, size, |inputs, out| inputs.run_rounded(cpu, out)),
    ..CAUSAL_ATTENTION
};

fn attention(context: &ComputeContext, cpu: Cpu, heads: i64) -> ort::Result<()> {
    let qkv = input(context, 0)?;
    let (shape, qkv) = qkv.try_extract_tensor::<f32>()?;
    let (width, heads) = (width(shape)? / 3, heads as usize);
    require(shape[0] == 1 && shape.last() == Some(&(3 * width as i64)))?;
    require((1..=width).contains(&heads) && width.is_multiple_of(heads) && !qkv.is_empty())?;
    let frames = qkv.len() / (3 * width);
    require(frames <= WIDEST)?;
    let words = (context.num_inputs()? > 1).then(|| input(context, 1)).transpose()?;
    let positions = match &words {
        Some(words) => Some(
            Positions::read(words.try_extract_tensor()?.1, heads, width / heads, frames)
                .ok_or_else(misfit)?,
        ),
        None => None,
    };
    let mut out = output(context, shape, width)?;
    Attention { qkv, positions, width, heads }.run(cpu, out.try_extract_tensor_mut()?.1);
    Ok(())
}

fn causal_attention(
    context: &ComputeContext,
    size: i64,
    run: impl FnOnce(CausalAttention, &mut [f32]),
) -> ort::Result<()> {
    let inputs = (0..5).map(|index| input(context, index)).collect::<ort::Result<Vec<_>>>()?;
    let tensor = |index: usize| inputs[index].try_extract_tensor::<f32>();
    let ((shape, queries), (key_shape, keys), values) = (tensor(0)?, tensor(1)?, tensor(2)?.1);
    let past = [tensor(3)?.1, tensor(4)?.1];
    let (query_width, key_width, size) = (width(shape)?, width(key_shape)?, size as usize);
    require(shape.len() == 3 && !queries.is_empty() && key_width.is_multiple_of(size))?;
    let (group, heads) = (query_width / key_width, key_width / size);
    require(query_width.is_multiple_of(key_width) && keys.len() * group == queries.len())?;
    require(values.len() == keys.len() && past[0].len() == past[1].len())?;
    require(past[0].len().is_multiple_of(key_width))?;
    let mut out = output(context, shape, query_width)?;
    let inputs =
        CausalAttention { queries, own: [keys, values], past, tokens: shape[1] as usize, size, group, heads };
    run(inputs, out.try_extract_tensor_mut()?.1);
    Ok(())
}
