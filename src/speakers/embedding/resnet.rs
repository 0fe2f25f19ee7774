//! WeSpeaker's ResNet, as read from its ONNX file.

use std::collections::HashMap;

use crate::nn::graph::{Conv2d, Foreign, Operator};

/// The convolutions, and the linear layer that follows the pooling.
pub(super) struct ResNet {
    /// A layer names its inputs by number: 0 is the features, and `n` the result of layer `n - 1`.
    pub layers: Vec<Layer>,
    /// `[dimensions, 2 × pooled]`, for the means and then the standard deviations.
    pub projection: Vec<f32>,
    pub bias: Vec<f32>,
}

pub(super) struct Layer {
    pub step: Step,
    pub has_relu: bool,
}

pub(super) enum Step {
    Conv(usize, Conv2d),
    Add(usize, usize),
}

impl ResNet {
    /// None unless the file has that shape. That it also computes the same is checked by running both.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file = Foreign::parse(bytes)?;
        let first = file.operators.iter().position(|operator| operator.kind == "Conv")?;
        let last = file.operators.iter().rposition(|operator| operator.kind == "Relu")?;
        let trunk = file.operators.get(first..=last)?;
        let mut numbers = HashMap::from([(trunk.first()?.inputs.first()?, 0)]);
        let mut layers: Vec<Layer> = Vec::new();
        for operator in trunk {
            let input = |index: usize| numbers.get(operator.inputs.get(index)?).copied();
            let step = match &*operator.kind {
                "Conv" => Some(Step::Conv(input(0)?, convolution(&file, operator)?)),
                "Add" => Some(Step::Add(input(0)?, input(1)?)),
                "Relu" if input(0)? == layers.len() => None,
                _ => return None,
            };
            match step {
                Some(step) => layers.push(Layer { step, has_relu: false }),
                None => layers.last_mut()?.has_relu = true,
            }
            numbers.insert(&operator.output, layers.len());
        }

        let head = &file.operators[last..];
        let linear = head.iter().find(|operator| operator.kind == "Gemm")?;
        let (projection, mut bias) = (file.weight(linear, 1)?, file.weight(linear, 2)?.data);
        // Some exports take the training set's mean from the embedding.
        let mean = head.last().filter(|operator| operator.kind == "Sub").and_then(|sub| file.weight(sub, 1));
        bias.iter_mut().zip(mean.iter().flat_map(|mean| &mean.data)).for_each(|(bias, mean)| *bias -= mean);
        let fits = matches!(projection.shape[..], [outputs, _] if outputs == bias.len());
        fits.then_some(Self { layers, projection: projection.data, bias })
    }
}

fn convolution(file: &Foreign, operator: &Operator) -> Option<Conv2d> {
    let (weight, bias) = (file.weight(operator, 1)?, file.weight(operator, 2)?.data);
    let (&[outputs, _, size @ (1 | 3), width], &[stride @ (1 | 2), _]) =
        (&weight.shape[..], operator.ints("strides"))
    else {
        return None;
    };
    let fits = outputs == bias.len() && size == width;
    fits.then_some(Conv2d { weight: weight.data, bias, size, stride: stride as usize })
}
