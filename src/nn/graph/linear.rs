//! Linear layers, in each scheme.

use kernels::linear::{Chain, Dense};
use kernels::{Activation, Bits, Cpu, transposed};

use super::{Attribute, Element, Graph, MICROSOFT, Norm, Value};
use crate::error::Result;
use crate::nn::blocks::{self, BLOCK};
use crate::nn::recipe::Scheme;
use crate::nn::{self, custom_ops};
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
        let weight = layers.each_ref().map(|layer| &layer.weight[..]).concat();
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

    /// As our kernels take it, after `norm`.
    pub fn dense<'a>(&'a self, norm: Option<&'a Norm>) -> Dense<'a> {
        let Self { weight, bias, activation } = self;
        Dense { weight, bias, norm: norm.map(Norm::kernel), activation: *activation }
    }
}

impl Graph {
    /// `[.., inputs] -> [.., outputs]` in the recipe's scheme. The result is f16 under [`Scheme::Half`].
    pub fn linear(&self, x: Value, layer: Linear) -> Value {
        self.linear_in(self.recipe.scheme, x, layer)
    }

    /// A norm if there is one, then `layers` in turn, then the sum with `residual` if there is one. In our own kernels
    /// that is one operator.
    pub fn module(
        &self,
        x: Value,
        norm: Option<Norm>,
        layers: Vec<Linear>,
        residual: Option<Value>,
    ) -> Value {
        if let Some(bits) = self.recipe.scheme.bits() {
            return self.chain(bits, x, norm.as_ref(), &layers, residual);
        }
        let x = norm.map_or(x, |norm| self.norm(x, &norm));
        let y = layers.into_iter().fold(x, |x, layer| self.linear(x, layer));
        residual.map_or(y, |residual| self.add(residual, y))
    }

    /// [`Graph::linear`] for a layer that needs a scheme of its own.
    pub fn linear_in(&self, scheme: Scheme, x: Value, layer: Linear) -> Value {
        if let Some(bits) = scheme.bits() {
            return self.chain(bits, x, None, &[layer], None);
        }
        let x = self.cast(x, Element::of(scheme));
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let product = match scheme {
            Scheme::Blocks => self.blocks(x, &layer),
            _ => {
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

    fn blocks(&self, x: Value, layer: &Linear) -> Value {
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let (bytes, scales) = blocks::quantize(&layer.weight, inputs);
        let weight = self.constant(Element::U8, &[outputs, inputs.div_ceil(BLOCK), BLOCK], &bytes);
        // Accuracy level 4 selects the integer kernels.
        let settings =
            [("K", inputs), ("N", outputs), ("bits", 8), ("block_size", BLOCK), ("accuracy_level", 4)]
                .map(|(name, value)| Attribute::of_int(name, value as i64));
        self.node(MICROSOFT, "MatMulNBits", &[x, weight, self.vector(x, &scales)], &settings, [Element::F32])
            [0]
    }

    /// Each layer is packed for the sample that the one before it gives.
    fn chain(
        &self,
        bits: Bits,
        x: Value,
        norm: Option<&Norm>,
        layers: &[Linear],
        residual: Option<Value>,
    ) -> Value {
        let (form, mut sample, mut words) = (nn::form(), self.sample(x).to_vec(), Vec::new());
        for (index, layer) in layers.iter().enumerate() {
            let packed = layer.dense(norm.filter(|_| index == 0)).pack(form, bits, &sample);
            sample =
                Chain::read(&packed).map(|it| it.apply(Cpu::alone(form), &sample, None)).unwrap_or_default();
            words.extend_from_slice(&packed);
        }
        let mut inputs = vec![self.cast(x, Element::F32), self.words(&words)];
        if let Some(residual) = residual {
            inputs.push(self.cast(residual, Element::F32));
            sample = sample.iter().zip(&*self.sample(residual)).map(|(a, b)| a + b).collect();
        }
        let [y] = self.node(custom_ops::DOMAIN, "Chain", &inputs, &[], [Element::F32]);
        self.keep_sample(y, sample);
        y
    }
}
