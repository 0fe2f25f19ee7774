//! Activations and convolutions.

use kernels::depthwise::convolve_silu;
use kernels::{Activation, transposed};

use super::{Attribute, Element, Graph, Linear, MICROSOFT, Value};
use crate::nn::custom_ops;

impl Graph {
    pub fn activate(&self, x: Value, activation: Activation) -> Value {
        match activation {
            Activation::None => x,
            Activation::Relu => self.relu(x),
            Activation::Silu => self.mul(x, self.sigmoid(x)),
            Activation::Gelu => self.node(MICROSOFT, "Gelu", &[x], &[], [x.element])[0],
            Activation::Glu => {
                let [value, gate] = self.split(x);
                self.mul(value, self.sigmoid(gate))
            }
            Activation::SwiGlu => {
                let [value, gate] = self.split(x);
                self.mul(value, self.activate(gate, Activation::Silu))
            }
        }
    }

    pub fn relu(&self, x: Value) -> Value {
        self.op("Relu", &[x], &[])
    }

    /// A convolution with the channels on axis 1 and half a kernel of zeros on each side of the others.
    /// `shape` is the weight's: `[outputs, inputs / groups, kernel..]`.
    pub fn conv(&self, x: Value, layer: &Linear, shape: &[usize], groups: usize, stride: usize) -> Value {
        let pads: Vec<_> = shape[2..].iter().map(|&kernel| kernel as i64 / 2).collect();
        let attributes = [
            Attribute::of_int("group", groups as i64),
            Attribute::of_ints("pads", &pads.repeat(2)),
            Attribute::of_ints("strides", &vec![stride as i64; pads.len()]),
        ];
        self.op(
            "Conv",
            &[x, self.floats(x.element, shape, &layer.weight), self.vector(x, &layer.bias)],
            &attributes,
        )
    }

    /// A grouped convolution along time, `[batch, frames, channels]` in and out.
    pub fn conv_in_time(&self, x: Value, layer: &Linear, groups: usize) -> Value {
        let channels = layer.outputs();
        let shape = [channels, channels / groups, layer.inputs() * groups / channels];
        self.transpose(self.conv(self.transpose(x, &[0, 2, 1]), layer, &shape, groups, 1), &[0, 2, 1])
    }

    /// SiLU of a convolution along time of each channel by itself. The kernel's length is odd.
    pub fn depthwise_silu(&self, x: Value, layer: &Linear) -> Value {
        let (channels, kernel) = (layer.outputs(), layer.inputs());
        match (self.recipe.padded, self.recipe.fused) {
            (true, true) => return self.shifted_causal_silu(x, layer),
            (true, false) => return self.activate(self.sum_of_taps(x, layer), Activation::Silu),
            (false, false) => return self.activate(self.conv_in_time(x, layer, channels), Activation::Silu),
            (false, true) => {}
        }
        let taps = transposed(&layer.weight, kernel);
        let inputs = [x, self.floats(Element::F32, &[kernel, channels], &taps), self.vector(x, &layer.bias)];
        let [y] = self.node(custom_ops::DOMAIN, "DepthwiseSilu", &inputs, &[], [Element::F32]);
        self.follow_sample([x, y], |same| same, |cpu, x, out| convolve_silu(cpu, x, &taps, &layer.bias, out))
    }

    /// The runtime's causal convolution needs no cuDNN. Half a kernel later, it gives what a centred one does.
    fn shifted_causal_silu(&self, x: Value, layer: &Linear) -> Value {
        let (channels, kernel) = (layer.outputs(), layer.inputs());
        let inputs = [
            self.transpose(self.pad(x, 3, 1, [0, kernel / 2]), &[0, 2, 1]),
            self.floats(x.element, &[channels, 1, kernel], &layer.weight),
            self.vector(x, &layer.bias),
        ];
        let activation = [Attribute::of_text("activation", "silu")];
        let [y, _state] = self.node(MICROSOFT, "CausalConvWithState", &inputs, &activation, [x.element; 2]);
        self.every(self.transpose(y, &[0, 2, 1]), 1, kernel / 2, 0, 1)
    }

    /// The same convolution in the plainest operators, summed in f32.
    fn sum_of_taps(&self, x: Value, layer: &Linear) -> Value {
        let (channels, kernel) = (layer.outputs(), layer.inputs());
        let padded = self.pad(self.cast(x, Element::F32), 3, 1, [kernel / 2; 2]);
        let taps = transposed(&layer.weight, kernel);
        taps.chunks(channels).enumerate().fold(self.vector(padded, &layer.bias), |sum, (tap, weights)| {
            let shifted = self.every(padded, 1, tap, kernel - 1 - tap, 1);
            self.add(self.mul(shifted, self.vector(padded, weights)), sum)
        })
    }
}
