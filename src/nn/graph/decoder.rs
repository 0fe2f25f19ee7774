//! The parts of a causal language model. A batch is several sequences that continue one past. Inputs and
//! outputs are f32.

use super::{Attribute, Element, Graph, MICROSOFT, Value};
use crate::nn::custom_ops;

/// How a mixer's channels divide into heads.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Heads {
    pub queries: usize,
    /// Those that hold keys and values, or a state.
    pub values: usize,
    pub size: usize,
}

impl Graph {
    /// Root-mean-square normalisation of the last axis.
    pub fn rms_norm(&self, x: Value, weight: &[f32], epsilon: f32) -> Value {
        let attributes = [Attribute::of_int("axis", -1), Attribute::of_float("epsilon", epsilon)];
        self.op("SimplifiedLayerNormalization", &[x, self.vector(x, weight)], &attributes)
    }

    /// [`Graph::rms_norm`] of each head of `[batch, tokens, heads × size]`.
    pub fn rms_norm_heads(&self, x: Value, weight: &[f32], epsilon: f32) -> Value {
        let heads = self.reshape(x, &[0, 0, -1, weight.len() as i64]);
        self.reshape(self.rms_norm(heads, weight, epsilon), &[0, 0, -1])
    }

    /// Turns the first `channels` of each head, pairing its two halves. `angles` are cosines and sines, each
    /// `[tokens, channels / 2]`.
    pub fn rotary(&self, x: Value, heads: usize, channels: usize, angles: [Value; 2]) -> Value {
        let attributes = [("num_heads", heads), ("rotary_embedding_dim", channels)]
            .map(|(name, value)| Attribute::of_int(name, value as i64));
        let inputs = [x, self.ints(&[0]), angles[0], angles[1]];
        self.node(MICROSOFT, "RotaryEmbedding", &inputs, &attributes, [Element::F32])[0]
    }

    /// `[batch, tokens, ..]` queries, keys and values, after the `[past, ..]` keys and values, in our CPU kernel.
    /// Its products are in 16 bits where our own kernels run the linear layers, and else in f32.
    pub fn causal_attention(&self, qkv: [Value; 3], past: [Value; 2], heads: Heads) -> Value {
        let inputs = [qkv[0], qkv[1], qkv[2], past[0], past[1]];
        let size = [Attribute::of_int("size", heads.size as i64)];
        let op =
            if self.recipe.scheme.bits().is_some() { "RoundedCausalAttention" } else { "CausalAttention" };
        self.node(custom_ops::DOMAIN, op, &inputs, &size, [Element::F32])[0]
    }

    /// SiLU of a causal convolution of each channel of `[batch, tokens, channels]`, and each sequence's new state.
    /// `weight` is `[channels, kernel]`, and `past` is `[1, channels, kernel - 1]`.
    pub fn causal_conv_silu(&self, x: Value, weight: &[f32], kernel: usize, past: Value) -> [Value; 2] {
        let channels = weight.len() / kernel;
        let inputs = [
            self.transpose(x, &[0, 2, 1]),
            self.floats(Element::F32, &[channels, 1, kernel], weight),
            self.vector(x, &vec![0.0; channels]),
            self.for_each_sequence(past, &[channels, kernel - 1], x),
        ];
        let activation = [Attribute::of_text("activation", "silu")];
        let [y, state] = self.node(MICROSOFT, "CausalConvWithState", &inputs, &activation, [Element::F32; 2]);
        [self.transpose(y, &[0, 2, 1]), state]
    }

    /// The gated delta rule, token by token, and each sequence's new state. The queries are already scaled. `gates`
    /// are the logarithm of the decay and the rate of learning; `past` is `[1, value heads, key size, value_size]`.
    pub fn gated_delta(
        &self,
        qkv: [Value; 3],
        gates: [Value; 2],
        (heads, value_size): (Heads, usize),
        past: Value,
    ) -> [Value; 2] {
        let states = self.for_each_sequence(past, &[heads.values, heads.size, value_size], qkv[2]);
        let inputs = [qkv[0], qkv[1], qkv[2], states, gates[0], gates[1]];
        let attributes = [
            Attribute::of_text("update_rule", "gated_delta"),
            Attribute::of_int("q_num_heads", heads.queries as i64),
            Attribute::of_int("kv_num_heads", heads.values as i64),
            Attribute::of_float("scale", 1.0),
        ];
        self.node(MICROSOFT, "LinearAttention", &inputs, &attributes, [Element::F32; 2])
    }

    /// [`Graph::gated_delta`] in chunks of tokens, as products in the recipe's 16 bits. Its state is f32 too, but
    /// V-major: `[1, value heads, value_size, key size]`.
    pub fn chunked_gated_delta(
        &self,
        qkv: [Value; 3],
        gates: [Value; 2],
        (heads, value_size): (Heads, usize),
        past: Value,
    ) -> [Value; 2] {
        let element = Element::of(self.recipe.scheme);
        let by_head = |x, size: usize| self.reshape(self.cast(x, element), &[0, 0, -1, size as i64]);
        let (queries, keys) = (by_head(qkv[0], heads.size), by_head(qkv[1], heads.size));
        let states = self.for_each_sequence(past, &[heads.values, value_size, heads.size], gates[0]);
        let inputs = [queries, keys, by_head(qkv[2], value_size), Value::ABSENT, gates[0], gates[1], states];
        let attributes =
            [Attribute::of_text("update_rule", "gated_delta"), Attribute::of_float("scale", 1.0)];
        let [mixed, state] =
            self.node(MICROSOFT, "GatedDeltaNet", &inputs, &attributes, [element, Element::F32]);
        [self.cast(self.reshape(mixed, &[0, 0, -1]), Element::F32), state]
    }

    /// `state` for each sequence of `batch`. It is broadcast to `shape`, so a single zero stands for no past.
    fn for_each_sequence(&self, state: Value, shape: &[usize], batch: Value) -> Value {
        let shape: Vec<_> = shape.iter().map(|&size| size as i64).collect();
        self.op("Expand", &[state, self.concat(&[self.size(batch, 0), self.ints(&shape)], 0)], &[])
    }
}
