//! Linear layers in integers: the two steps round the runtime's 8-bit product, and a whole 16-bit layer.

use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float32, Int16, Int32, Uint8};

use super::context::{input, output, require, width};
use super::registration::CustomOp;
use crate::nn::kernels::{Activation, int8, int16};

/// `[.., width] -> [.., width], [.., 1]`: each row rotated and rounded to bytes, and its scale.
pub(super) const QUANTIZE: CustomOp = CustomOp {
    name: "Quantize",
    attribute: None,
    inputs: &[Float32],
    required: 1,
    outputs: &[Uint8, Float32],
    compute: quantize,
};

/// `activation(sums × row scales × column scales + bias)`.
pub(super) const DEQUANTIZE: CustomOp = CustomOp {
    name: "Dequantize",
    attribute: Some("activation"),
    inputs: &[Int32, Float32, Float32, Float32],
    required: 4,
    outputs: &[Float32],
    compute: dequantize,
};

/// `activation(x Wᵀ + b)`, from `x`, the two results of [`int16::pack`] and `b`. The activation is none or SwiGLU.
pub(super) const LINEAR_16: CustomOp = CustomOp {
    name: "Linear16",
    attribute: Some("activation"),
    inputs: &[Float32, Int16, Float32, Float32],
    required: 4,
    outputs: &[Float32],
    compute: linear_16,
};

fn quantize(context: &ComputeContext, _: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let x = input(context, 0)?;
    let (shape, x) = x.try_extract_tensor::<f32>()?;
    let width = width(shape)?;
    let (mut bytes, mut scales) = (output(context, 0, shape, width)?, output(context, 1, shape, 1)?);
    let (bytes, scales) =
        (bytes.try_extract_tensor_mut::<u8>()?.1, scales.try_extract_tensor_mut::<f32>()?.1);
    int8::quantize(context, x, width, bytes, scales)
}

fn dequantize(context: &ComputeContext, activation: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let activation = Activation::numbered(activation)
        .ok_or_else(|| ort::Error::new(format!("activation {activation} is unknown")))?;
    let [sums, row_scales, scales, bias] =
        [input(context, 0)?, input(context, 1)?, input(context, 2)?, input(context, 3)?];
    let (shape, sums) = sums.try_extract_tensor::<i32>()?;
    let row_scales = row_scales.try_extract_tensor::<f32>()?.1;
    let (scales, bias) = (scales.try_extract_tensor::<f32>()?.1, bias.try_extract_tensor::<f32>()?.1);
    let width = width(shape)?;
    let kept = activation.outputs(width);
    require(
        kept > 0 && scales.len() == width && bias.len() == width && row_scales.len() * width == sums.len(),
    )?;
    let mut out = output(context, 0, shape, kept)?;
    let out = out.try_extract_tensor_mut::<f32>()?.1;
    int8::dequantize(context, sums, row_scales, scales, bias, activation, out)
}

fn linear_16(context: &ComputeContext, activation: i64, _: &mut Vec<f32>) -> ort::Result<()> {
    let [x, panels, scales, bias] =
        [input(context, 0)?, input(context, 1)?, input(context, 2)?, input(context, 3)?];
    let ((shape, x), panels) = (x.try_extract_tensor::<f32>()?, panels.try_extract_tensor::<i16>()?.1);
    let (scales, bias) = (scales.try_extract_tensor::<f32>()?.1, bias.try_extract_tensor::<f32>()?.1);
    let is_gated = activation == Activation::SwiGlu as i64;
    let layer = int16::Layer { panels, scales, bias, inputs: width(shape)?, is_gated };
    require(layer.outputs() > 0 && scales.len() == bias.len() && panels.len() == layer.packed_len())?;
    let mut out = output(context, 0, shape, layer.outputs())?;
    layer.run(context, x, out.try_extract_tensor_mut::<f32>()?.1)
}
