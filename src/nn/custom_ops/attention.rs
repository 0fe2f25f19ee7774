//! An encoder's self-attention, and a language model's causal attention.

use half::f16;
use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float16, Float32};

use super::context::{input, output, require, width};
use super::registration::CustomOp;
use crate::nn::kernels::attention::Attention;
use crate::nn::kernels::causal::CausalAttention;

/// `[1, frames, 3 × width] -> [1, frames, width]`, optionally with the bias and the table of relative positions.
pub(super) const ATTENTION: CustomOp = CustomOp {
    name: "Attention",
    attribute: Some("heads"),
    inputs: &[Float32, Float32, Float16],
    required: 1,
    outputs: &[Float32],
    compute: attention,
};

/// Queries `[batch, tokens, heads × size]`; keys and values `[batch, tokens, key heads × size]`; then the past's
/// keys and values, `[past, key heads × size]`. The output is shaped as the queries are.
pub(super) const CAUSAL_ATTENTION: CustomOp = CustomOp {
    name: "CausalAttention",
    attribute: Some("size"),
    inputs: &[Float32; 5],
    required: 5,
    outputs: &[Float32],
    compute: causal_attention,
};

fn attention(context: &ComputeContext, heads: i64, scratch: &mut Vec<f32>) -> ort::Result<()> {
    let qkv = input(context, 0)?;
    let (shape, qkv) = qkv.try_extract_tensor::<f32>()?;
    let (width, heads) = (width(shape)? / 3, heads as usize);
    require(shape[0] == 1 && (1..=width).contains(&heads) && width.is_multiple_of(heads) && !qkv.is_empty())?;
    let frames = qkv.len() / (3 * width);
    let inputs =
        if context.num_inputs()? > 1 { Some((input(context, 1)?, input(context, 2)?)) } else { None };
    let mut positions = None;
    if let Some((bias, table)) = &inputs {
        let (bias, table) = (bias.try_extract_tensor::<f32>()?.1, table.try_extract_tensor::<f16>()?.1);
        require(bias.len() == width && table.len() >= width * 2 * frames)?;
        positions = Some((bias, table));
    }
    let mut out = output(context, 0, shape, width)?;
    Attention { qkv, positions, width, heads }.run(context, scratch, out.try_extract_tensor_mut::<f32>()?.1)
}

fn causal_attention(context: &ComputeContext, size: i64, _: &mut Vec<f32>) -> ort::Result<()> {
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
    let mut out = output(context, 0, shape, query_width)?;
    CausalAttention { queries, own: [keys, values], past, tokens: shape[1] as usize, size, group, heads }
        .run(context, out.try_extract_tensor_mut::<f32>()?.1)
}
