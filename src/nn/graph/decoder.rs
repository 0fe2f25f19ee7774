//! The parts of a causal language model. A batch is several sequences that continue one past. All is f32.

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

    /// The attention mask to add to the scores, `[1, queries, keys]`.
    ///
    /// Each token has two ranks: `[2, queries, 1]` for the queries, and `[2, 1, keys]` for the keys. A key is hidden
    /// from a query if either of its ranks is above the query's. So the mask is made on the device, from inputs that
    /// grow only as the number of tokens does.
    pub fn rank_mask(&self, queries: Value, keys: Value) -> Value {
        let excess = self.mean(self.relu(self.sub(keys, queries)), 0);
        self.mul(excess, self.vector(excess, &[-1e9]))
    }

    /// `[batch, tokens, ..]` queries, keys and values, after the `[past, ..]` keys and values. With a `mask` over the
    /// past and then the whole batch, this uses standard operators; without, our CPU kernel.
    pub fn causal_attention(
        &self,
        qkv: [Value; 3],
        past: [Value; 2],
        heads: Heads,
        mask: Option<Value>,
    ) -> Value {
        let [queries, keys, values] = qkv;
        let Some(mask) = mask else {
            let (inputs, size) = ([queries, keys, values, past[0], past[1]], heads.size as i64);
            let size = [Attribute::of_int("size", size)];
            return self.node(custom_ops::DOMAIN, "CausalAttention", &inputs, &size, [Element::F32])[0];
        };
        let (size, group) = (heads.size, heads.queries / heads.values);
        let after =
            |past, own| self.concat(&[past, self.reshape(own, &[-1, (heads.values * size) as i64])], 0);
        let (keys, values) = (after(past[0], keys), after(past[1], values));
        let scaled = self.mul(queries, self.vector(queries, &[(size as f32).sqrt().recip()]));
        let head = |head: usize| {
            let queries =
                self.reshape(self.columns(scaled, head, group * size), &[-1, group as i64, size as i64]);
            let keys = self.transpose(self.columns(keys, head, size), &[1, 0]);
            let scores = self.add(self.matmul(self.transpose(queries, &[1, 0, 2]), keys), mask);
            let weights = self.op("Softmax", &[scores], &[Attribute::of_int("axis", -1)]);
            self.transpose(self.matmul(weights, self.columns(values, head, size)), &[1, 0, 2])
        };
        let mixed = self.concat(&(0..heads.values).map(head).collect::<Vec<_>>(), 1);
        let shape = self.concat(&[self.size(queries, 0), self.size(queries, 1), self.ints(&[-1])], 0);
        self.op("Reshape", &[mixed, shape], &[])
    }

    /// SiLU of a causal convolution of each channel of `[batch, tokens, channels]`, and each sequence's new state.
    /// `weight` is `[channels, kernel]`, and `past` is `[1, channels, kernel - 1]`.
    pub fn causal_conv_silu(&self, x: Value, weight: &[f32], kernel: usize, past: Value) -> [Value; 2] {
        let channels = weight.len() / kernel;
        let inputs = [
            self.transpose(x, &[0, 2, 1]),
            self.floats(Element::F32, &[channels, 1, kernel], weight),
            self.vector(x, &vec![0.0; channels]),
            self.for_each_sequence(past, 3, x),
        ];
        let activation = [Attribute::of_text("activation", "silu")];
        let [y, state] = self.node(MICROSOFT, "CausalConvWithState", &inputs, &activation, [Element::F32; 2]);
        [self.transpose(y, &[0, 2, 1]), state]
    }

    /// The gated delta rule, and each sequence's new state. The queries are already scaled. `gates` are the
    /// logarithm of the decay and the rate of learning; `past` is `[1, value heads, key size, value size]`.
    pub fn gated_delta(&self, qkv: [Value; 3], gates: [Value; 2], heads: Heads, past: Value) -> [Value; 2] {
        let inputs = [qkv[0], qkv[1], qkv[2], self.for_each_sequence(past, 4, qkv[2]), gates[0], gates[1]];
        let attributes = [
            Attribute::of_text("update_rule", "gated_delta"),
            Attribute::of_int("q_num_heads", heads.queries as i64),
            Attribute::of_int("kv_num_heads", heads.values as i64),
            Attribute::of_float("scale", 1.0),
        ];
        self.node(MICROSOFT, "LinearAttention", &inputs, &attributes, [Element::F32; 2])
    }

    /// A copy of `state`, which has `rank` axes, for each sequence of `batch`.
    fn for_each_sequence(&self, state: Value, rank: usize, batch: Value) -> Value {
        let shape = self.concat(&[self.size(batch, 0), self.ints(&vec![1; rank - 1])], 0);
        self.op("Expand", &[state, shape], &[])
    }
}
