//! Self-attention that never holds the scores of more than one head.

use kernels::attention::{Attention, Positions as PackedPositions};
use kernels::transposed;

use super::{Attribute, Element, Graph, Value};
use crate::nn::recipe::Scheme;
use crate::nn::{self, custom_ops};

/// Transformer-XL's relative positions, projected ahead of time.
pub(crate) struct Positions {
    /// `[width]`, added to a query before it meets the table.
    pub bias: Vec<f32>,
    /// `[width, 2 × reach]`. Column `c` is for a key `c - (reach - 1)` frames after its query, so a shorter
    /// input uses the middle of the same table.
    pub table: Vec<f32>,
}

/// Sizes that follow from the number of frames, as the graph computes them.
struct Skew {
    frames: Value,
    /// The columns of the table that `frames` can reach, and one more.
    columns: (Value, Value),
    /// The part of the flattened products that holds the shifted rows.
    diagonal: (Value, Value),
    /// `[batch, frames, 2 × frames - 1]`.
    shape: Value,
}

impl Graph {
    /// `[batch, frames, 3 × width] -> [batch, frames, width]`, from queries, keys and values side by side.
    /// The queries are already scaled. `padding`, `[batch, 1, frames]`, is added to the scores.
    pub fn attention(
        &self,
        qkv: Value,
        heads: usize,
        width: usize,
        positions: Option<&Positions>,
        padding: Option<Value>,
    ) -> Value {
        if self.recipe.has_own_kernels() {
            return self.own_attention(qkv, heads, width, positions);
        }
        // An f16 table is finer than 8-bit weights are, at half the memory of an f32 one.
        let stored = if self.recipe.scheme == Scheme::Float { Element::F32 } else { Element::F16 };
        let size = width / heads;
        let padding = padding.map(|padding| self.cast(padding, qkv.element));
        let positions =
            positions.map(|positions| (positions, self.skew(qkv, positions.table.len() / width / 2)));
        let head = |head: usize| {
            let [query, key, value] = [0, 1, 2].map(|part| self.columns(qkv, part * heads + head, size));
            let mut scores = self.matmul(query, self.transpose(key, &[0, 2, 1]));
            if let Some((Positions { bias, table }, skew)) = &positions {
                let columns = table.len() / width;
                let table =
                    self.floats(stored, &[size, columns], &table[head * size * columns..][..size * columns]);
                let query = self.add(query, self.vector(query, &bias[head * size..][..size]));
                scores = self.add(scores, self.position_scores(query, table, skew));
            }
            let scores = padding.map_or(scores, |padding| self.add(scores, padding));
            self.matmul(self.op("Softmax", &[scores], &[Attribute::of_int("axis", -1)]), value)
        };
        self.concat(&(0..heads).map(head).collect::<Vec<_>>(), -1)
    }

    fn own_attention(&self, qkv: Value, heads: usize, width: usize, positions: Option<&Positions>) -> Value {
        let words = positions.map(|Positions { bias, table }| {
            let table = transposed(table, table.len() / width);
            PackedPositions::pack(nn::form(), &table, bias, heads, &self.sample(qkv))
        });
        let inputs: Vec<_> = [qkv].into_iter().chain(words.as_ref().map(|words| self.words(words))).collect();
        let attribute = Attribute::of_int("heads", heads as i64);
        let [mixed] = self.node(custom_ops::DOMAIN, "Attention", &inputs, &[attribute], [Element::F32]);
        self.follow_sample(
            [qkv, mixed],
            |qkv| qkv / 3,
            |cpu, qkv, out| {
                let frames = out.len() / width;
                let positions =
                    words.as_ref().and_then(|it| PackedPositions::read(it, heads, width / heads, frames));
                Attention { qkv, positions, width, heads }.run(cpu, out);
            },
        )
    }

    fn skew(&self, x: Value, reach: usize) -> Skew {
        let (frames, reach, one) = (self.size(x, 1), self.ints(&[reach as i64]), self.ints(&[1]));
        let (first, row) = (self.sub(frames, one), self.sub(self.add(frames, frames), one));
        Skew {
            frames,
            columns: (self.sub(reach, frames), self.add(reach, frames)),
            diagonal: (first, self.add(first, self.mul(frames, row))),
            shape: self.concat(&[self.ints(&[0]), frames, row], 0),
        }
    }

    /// `[batch, frames, size] -> [batch, frames, frames]`. This is Transformer-XL's rel-shift.
    ///
    /// Multiplying the queries by the table gives a score for each query and distance, where one is needed for each
    /// query and key. So each row must move one column further than the row above. Flattening the product and
    /// cutting it into rows that are one element shorter does just that.
    fn position_scores(&self, query: Value, table: Value, skew: &Skew) -> Value {
        let by_distance = self.matmul(query, self.slice(table, 1, skew.columns.0, skew.columns.1));
        let flat = self.slice(self.reshape(by_distance, &[0, -1]), 1, skew.diagonal.0, skew.diagonal.1);
        self.slice(self.op("Reshape", &[flat, skew.shape], &[]), 2, self.ints(&[0]), skew.frames)
    }
}
