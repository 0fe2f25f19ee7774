//! Norms of the last axis.

use super::{Attribute, Element, Graph, Value};
use crate::error::Result;
use crate::nn::custom_ops;
use crate::weights::Weights;

/// A norm's weights.
pub(crate) struct Norm {
    gain: Vec<f32>,
    shift: Vec<f32>,
    epsilon: f32,
    is_centred: bool,
}

impl Norm {
    /// Layer normalisation, by `NAME.weight`, and `NAME.bias` if there is one.
    pub fn layer(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let (gain, bias) =
            (weights.tensor(&format!("{name}.weight"), &[width])?.data, format!("{name}.bias"));
        let shift = if weights.has(&bias) { weights.tensor(&bias, &[width])?.data } else { vec![0.0; width] };
        Ok(Self { gain, shift, epsilon, is_centred: true })
    }

    /// Root-mean-square normalisation.
    pub fn rms(gain: Vec<f32>, epsilon: f32) -> Self {
        Self { shift: vec![0.0; gain.len()], gain, epsilon, is_centred: false }
    }

    pub(super) fn kernel(&self) -> kernels::Norm<'_> {
        let &Self { ref gain, ref shift, epsilon, is_centred } = self;
        kernels::Norm { is_centred, epsilon, gain, shift }
    }
}

impl Graph {
    /// Always in f32: the squares of real activations overflow f16.
    pub fn norm(&self, x: Value, norm: &Norm) -> Value {
        let x = self.cast(x, Element::F32);
        if !norm.is_centred {
            return self.rms_norm(x, &norm.gain, norm.epsilon);
        }
        let mut inputs = vec![x, self.vector(x, &norm.gain), self.vector(x, &norm.shift)];
        if !self.recipe.has_own_kernels() {
            return self.op("LayerNormalization", &inputs, &[Attribute::of_float("epsilon", norm.epsilon)]);
        }
        inputs.push(self.vector(x, &[norm.epsilon]));
        let [y] = self.node(custom_ops::DOMAIN, "LayerNorm", &inputs, &[], [Element::F32]);
        self.follow_sample([x, y], |same| same, |cpu, x, out| norm.kernel().run(cpu, x, out))
    }
}
