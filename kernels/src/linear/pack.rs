//! From a layer's weights in floats to its packed words.

use super::layer::{HEADER, Shape};
use crate::activation::Activation;
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::form::{COLUMNS, Form, Line, PANEL, interleave};
use crate::hadamard;
use crate::math::{Math, column_means, sum};
use crate::norm::Norm;
use crate::rounding::{Bits, round_weights};

/// No channel counts as smaller than this share of the average, since a sample may miss what makes it large.
const FLOOR: f32 = 0.5;

/// The weights of `activation(norm(x) Wᵀ + b)`.
#[derive(Clone, Copy)]
pub struct Dense<'a> {
    /// `[outputs, inputs]`.
    pub weight: &'a [f32],
    /// `[outputs]`.
    pub bias: &'a [f32],
    /// What comes before the product.
    pub norm: Option<Norm<'a>>,
    /// What comes after it.
    pub activation: Activation,
}

/// What is done to each input channel before it is rounded, and undone in the weights and the bias.
struct Balance {
    /// Taken away. The rounding of inputs and of weights both err in proportion to the inputs' size, and in a trained
    /// model much of that size is a constant, which the bias can carry exactly.
    centre: Vec<f32>,
    /// What the channel is then divided by, so that it and its weights are of a size, as in SmoothQuant.
    spread: Vec<f32>,
}

impl<'a> Dense<'a> {
    /// With no norm and no activation.
    pub fn new(weight: &'a [f32], bias: &'a [f32]) -> Self {
        Self { weight, bias, norm: None, activation: Activation::None }
    }

    /// The words for a [`Chain`](super::Chain), which any form can run. `sample` is some typical rows of `x`, or none.
    /// It changes only the rounding, which is finer for inputs that are like it.
    pub fn pack(self, form: Form, bits: Bits, sample: &[f32]) -> Buffer<u32> {
        let inputs = self.weight.len() / self.bias.len();
        let shape = Shape {
            bits,
            inputs,
            outputs: self.activation.outputs(self.bias.len()),
            activation: self.activation,
            norm: self.norm.map(|norm| (norm.is_centred, norm.epsilon)),
        };
        let normed = self.norm.map(|norm| {
            let mut normed = vec![0.0; sample.len()];
            norm.run(Cpu::alone(form), sample, &mut normed);
            normed
        });
        let sample = normed.as_deref().unwrap_or(sample);
        let mut words = Buffer::zeros(HEADER + shape.parts().iter().sum::<usize>());
        form.vectorize(
            #[inline(always)]
            |math| self.write(math, shape, &Balance::of(math, self.weight, sample, inputs), &mut words),
        );
        words
    }

    #[inline(always)]
    fn write(self, math: Math, shape: Shape, Balance { centre, spread }: &Balance, words: &mut [u32]) {
        let (layout, parts, is_rotated) = (shape.row(), shape.parts(), shape.bits == Bits::Eight);
        words[..shape.header().len()].copy_from_slice(&shape.header());
        let (floats, weights) = words[HEADER..].split_at_mut(parts[..3].iter().sum());
        let (gains, rest) = bytemuck::cast_slice_mut::<u32, f32>(floats).split_at_mut(parts[0]);
        let (shifts, columns) = rest.split_at_mut(parts[1]);

        let run = if is_rotated { hadamard::run_length(layout.width()) as f32 } else { 1.0 };
        let mut factors = vec![0.0; shape.inputs];
        for channel in 0..shape.inputs {
            let signed = if is_rotated { hadamard::sign(channel) * spread[channel] } else { spread[channel] };
            let (gain, shift) =
                self.norm.map_or((1.0, 0.0), |norm| (norm.gain[channel], norm.shift[channel]));
            (gains[channel], shifts[channel]) = (gain / signed, (shift - centre[channel]) / signed);
            factors[channel] = signed / run;
        }

        let (mut values, mut rounded) = (Buffer::zeros(layout.width()), vec![0; PANEL * layout.depth]);
        let strips =
            bytemuck::cast_slice_mut::<u32, Line>(weights).chunks_exact_mut(COLUMNS / PANEL * layout.depth);
        for (strip, (panels, columns)) in strips.zip(columns.chunks_exact_mut(2 * COLUMNS)).enumerate() {
            for (first, panel) in (0..).step_by(PANEL).zip(panels.chunks_exact_mut(layout.depth)) {
                for (column, rounded) in (first..).zip(rounded.chunks_exact_mut(layout.depth)) {
                    values.fill(0.0);
                    let output = strip * shape.span() + column % shape.span();
                    if output < shape.outputs {
                        let row = column / shape.span() * shape.outputs + output;
                        let weights = &self.weight[row * shape.inputs..][..shape.inputs];
                        columns[COLUMNS + column] = self.bias[row] + math.dot(weights, centre);
                        for ((value, weight), factor) in values.iter_mut().zip(weights).zip(&factors) {
                            *value = weight * factor;
                        }
                    }
                    if is_rotated {
                        hadamard::transform(math, &mut values);
                    }
                    columns[column] = round_weights(math, shape.bits, &values, rounded);
                }
                interleave(&rounded, panel);
            }
        }
    }
}

impl Balance {
    #[inline(always)]
    fn of(math: Math, weight: &[f32], sample: &[f32], inputs: usize) -> Self {
        let (zeros, ones) = (vec![0.0; inputs], vec![1.0; inputs]);
        if sample.is_empty() {
            return Self { centre: zeros, spread: ones };
        }
        let centre = column_means(sample, inputs);
        let (of_inputs, of_weights) = (sizes(math, sample, &centre), sizes(math, weight, &zeros));
        let spread: Vec<_> =
            of_inputs.iter().zip(of_weights).map(|(input, weight)| (input / weight).sqrt()).collect();
        // A sample of one row, or weights of zero, give nothing to go by.
        Self { centre, spread: if spread.iter().all(|spread| spread.is_normal()) { spread } else { ones } }
    }
}

/// How far each column is from its centre, as a share of the average, plus [`FLOOR`].
#[inline(always)]
fn sizes(math: Math, matrix: &[f32], centre: &[f32]) -> Vec<f32> {
    let mut sizes = vec![0.0; centre.len()];
    for row in matrix.chunks_exact(centre.len()) {
        for ((squares, value), centre) in sizes.iter_mut().zip(row).zip(centre) {
            *squares = math.mul_add(value - centre, value - centre, *squares);
        }
    }
    sizes.iter_mut().for_each(|squares| *squares = squares.sqrt());
    let average = sum(&sizes) / sizes.len() as f32;
    sizes.iter().map(|size| size / average + FLOOR).collect()
}
