//! Linear layers, in each scheme.

use super::{Attribute, Element, Graph, MICROSOFT, Value};
use crate::error::Result;
use crate::nn::custom_ops;
use crate::nn::kernels::{Activation, int8, int16};
use crate::nn::quantize::{self, BLOCK, transposed};
use crate::nn::recipe::{Scheme, WeightRange};
use crate::weights::Weights;

/// The weights of `activation(x Wᵀ + b)`.
#[derive(Clone)]
pub(crate) struct Linear {
    /// `[outputs, inputs]`, as PyTorch stores it.
    pub weight: Vec<f32>,
    /// `[outputs]`.
    pub bias: Vec<f32>,
    activation: Activation,
}

impl Linear {
    pub fn new(weight: Vec<f32>, bias: Vec<f32>) -> Self {
        Self { weight, bias, activation: Activation::None }
    }

    /// Reads `NAME.weight`, whose first axis is the outputs, and `NAME.bias` if there is one.
    pub fn read(weights: &Weights, name: &str, shape: &[usize]) -> Result<Self> {
        let weight = weights.tensor(&format!("{name}.weight"), shape)?.data;
        let bias = format!("{name}.bias");
        let bias =
            if weights.has(&bias) { weights.tensor(&bias, &shape[..1])?.data } else { vec![0.0; shape[0]] };
        Ok(Self::new(weight, bias))
    }

    /// One layer that gives the outputs of all, side by side.
    pub fn stacked<const N: usize>(layers: [Self; N]) -> Self {
        let weight = layers.iter().flat_map(|layer| &layer.weight).copied().collect();
        Self::new(weight, layers.into_iter().flat_map(|layer| layer.bias).collect())
    }

    /// With every output multiplied by `factor`.
    pub fn scaled(mut self, factor: f32) -> Self {
        self.weight.iter_mut().chain(&mut self.bias).for_each(|value| *value *= factor);
        self
    }

    pub fn then(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn inputs(&self) -> usize {
        self.weight.len() / self.outputs()
    }
}

impl Graph {
    /// `[.., inputs] -> [.., outputs]` in the recipe's scheme. The result is f16 under [`Scheme::Half`].
    pub fn linear(&self, x: Value, layer: Linear) -> Value {
        self.linear_in(self.recipe.scheme, x, layer)
    }

    /// [`Graph::linear`] for a layer that needs a scheme of its own.
    pub fn linear_in(&self, scheme: Scheme, x: Value, layer: Linear) -> Value {
        let x = self.cast(x, Element::of(scheme));
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let product = match scheme {
            Scheme::Rotated(range) => return self.rotated(x, layer, range),
            Scheme::Int16 => return self.int16(x, layer),
            Scheme::Blocks => self.blocks(x, &layer),
            Scheme::Float | Scheme::Half | Scheme::BFloat => {
                self.matmul(x, self.floats(x.element, &[inputs, outputs], &transposed(&layer.weight, inputs)))
            }
        };
        // A bf16 layer, or one with SwiGLU, has 16 bits only for its product. Its bias and activation are f32.
        let widens = scheme == Scheme::BFloat || layer.activation == Activation::SwiGlu;
        let product = if widens { self.cast(product, Element::F32) } else { product };
        let biased = layer.bias.iter().any(|&bias| bias != 0.0);
        let sum = if biased { self.add(product, self.vector(product, &layer.bias)) } else { product };
        self.activate(sum, layer.activation)
    }

    fn int16(&self, x: Value, layer: Linear) -> Value {
        let is_gated = layer.activation == Activation::SwiGlu;
        let (panels, scales) = int16::pack(&layer.weight, layer.inputs(), is_gated);
        let panels = self.constant(Element::I16, &[panels.len()], bytemuck::cast_slice(&panels));
        let inputs = [x, panels, self.vector(x, &scales), self.vector(x, &layer.bias)];
        let (inside, after) = if is_gated {
            (layer.activation, Activation::None)
        } else {
            (Activation::None, layer.activation)
        };
        let inside = [Attribute::of_int("activation", inside as i64)];
        self.activate(self.node(custom_ops::DOMAIN, "Linear16", &inputs, &inside, [Element::F32])[0], after)
    }

    fn blocks(&self, x: Value, layer: &Linear) -> Value {
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let (bytes, scales) = quantize::blocks(&layer.weight, inputs);
        let weight = self.constant(Element::U8, &[outputs, inputs.div_ceil(BLOCK), BLOCK], &bytes);
        // Accuracy level 4 selects the integer kernels.
        let settings =
            [("K", inputs), ("N", outputs), ("bits", 8), ("block_size", BLOCK), ("accuracy_level", 4)]
                .map(|(name, value)| Attribute::of_int(name, value as i64));
        self.node(MICROSOFT, "MatMulNBits", &[x, weight, self.vector(x, &scales)], &settings, [Element::F32])
            [0]
    }

    /// The runtime's unsigned-by-signed product, between our kernels that go to bytes and back.
    fn rotated(&self, x: Value, layer: Linear, range: WeightRange) -> Value {
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let (bytes, scales) = quantize::rotated(layer.weight, inputs, range);
        let weight =
            self.constant(Element::I8, &[inputs, outputs], bytemuck::cast_slice(&transposed(&bytes, inputs)));
        let zero = self.constant(Element::U8, &[], &[int8::ZERO]);
        let [bytes, row_scales] =
            self.node(custom_ops::DOMAIN, "Quantize", &[x], &[], [Element::U8, Element::F32]);
        let [sums] = self.node("", "MatMulInteger", &[bytes, weight, zero], &[], [Element::I32]);
        let inputs = [sums, row_scales, self.vector(x, &scales), self.vector(x, &layer.bias)];
        let activation = Attribute::of_int("activation", layer.activation as i64);
        self.node(custom_ops::DOMAIN, "Dequantize", &inputs, &[activation], [Element::F32])[0]
    }
}
