//! Attention with relative positions as the runtime's one fused kernel: ONNX's `Attention`.
//!
//! The scores of positions and of padding go in as its mask. The kernel is only used if the number of frames is a
//! multiple of 8: otherwise the runtime silently holds every head's scores. Microsoft's `MultiHeadAttention` ends in
//! the same kernel, but will not run without cuDNN.

use super::{Attribute, Element, Graph, OPSET, Positions, Value, proto};

/// The first operator set that has `Attention`.
const ATTENTION_OPSET: i64 = 23;

/// What the layers' biases share.
#[derive(Clone, Copy)]
pub(crate) struct BiasLayout {
    /// `[frames, frames]`: where each query's score for each key lies among its scores for every distance.
    places: Value,
    /// `[batch, 1, 1, frames]`.
    padding: Value,
}

impl Graph {
    /// For tables that `reach` so many frames. `padding`, `[batch, 1, frames]`, is added to the scores.
    pub fn bias_layout(&self, padding: Value, reach: usize) -> BiasLayout {
        // Query i meets key j in column `reach - 1 + j - i` of row i. This is Transformer-XL's rel-shift, as one
        // gather. The sums are floats, and exact, because the runtime would add integers on the CPU.
        let first = |place: &dyn Fn(usize) -> usize| {
            let all: Vec<_> = (0..reach).map(|frame| place(frame) as f32).collect();
            self.slice(self.floats(Element::F32, &[reach], &all), 0, self.ints(&[0]), self.size(padding, 2))
        };
        let rows = self.reshape(first(&|query| query * (2 * reach - 1) + reach - 1), &[-1, 1]);
        BiasLayout {
            places: self.cast(self.add(rows, first(&|key| key)), Element::I32),
            padding: self.cast(self.reshape(padding, &[0, 1, 1, -1]), Element::of(self.recipe.scheme)),
        }
    }

    /// As [`Graph::attention`].
    pub fn biased_attention(
        &self,
        qkv: Value,
        heads: usize,
        positions: &Positions,
        layout: BiasLayout,
    ) -> Value {
        let [query, key, value] = self.split(qkv);
        let Positions { bias, table } = positions;
        let (size, distances) = (bias.len() / heads, table.len() / bias.len());
        let by_head = self.reshape(self.add(query, self.vector(query, bias)), &[0, 0, heads as i64, -1]);
        let table = self.floats(query.element, &[heads, size, distances], table);
        let by_distance = self.matmul(self.transpose(by_head, &[0, 2, 1, 3]), table);
        let flat = self.reshape(by_distance, &[0, 0, -1]);
        let by_key = self.gather_along(flat, 2, layout.places);
        let inputs = [query, key, value, self.add(by_key, layout.padding)];
        let [queries, values] =
            ["q_num_heads", "kv_num_heads"].map(|name| Attribute::of_int(name, heads as i64));
        self.op("Attention", &inputs, &[queries, values, Attribute::of_float("scale", 1.0)])
    }
}

/// The operator set that `graph` needs. If that is the later one, its nodes are brought up to it.
pub(super) fn settle_opset(graph: &mut proto::Graph) -> i64 {
    if !graph.nodes.iter().any(|node| node.op == "Attention" && node.domain.is_empty()) {
        return OPSET;
    }
    // Of the operators that stand beside it, only a split into equal parts is written otherwise there.
    for split in graph.nodes.iter_mut().filter(|node| node.op == "Split" && node.inputs.len() == 1) {
        split.attributes.push(Attribute::of_int("num_outputs", split.outputs.len() as i64));
    }
    ATTENTION_OPSET
}
