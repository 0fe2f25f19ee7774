//! Attention on a GPU for a batch of sequences that continue one past. Each meets only the past and itself.
//!
//! The query heads that share keys are laid end to end, as one longer sequence, so keys are not repeated for them.
//! `GroupQueryAttention` would do that itself, but before ONNX Runtime 1.32 it refuses a batch that has a past, and
//! since then it holds each sequence's keys twice, or six times on a card without FlashAttention.

use super::{Attribute, Element, Graph, Heads, MICROSOFT, Value};

/// Both lengths must be multiples of this, or the runtime silently takes its unfused kernel.
pub(crate) const ALIGNED_TOKENS: usize = 8;

/// Two operators that run the same fused kernel, CUTLASS's, on the same inputs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FusedAttention {
    /// ONNX's `Attention`, for whose operator set ONNX Runtime 1.25 lacks CUDA kernels that we need.
    Standard,
    /// `MultiHeadAttention`, which asks for cuDNN even when it does not use it. ONNX Runtime 1.25 always has cuDNN.
    MultiHead,
}

/// What each query of a pass attends to.
#[derive(Clone, Copy)]
pub(crate) struct KeyMap {
    /// `[queries]`: a sequence's tokens, padded by repeating the last.
    queries: Value,
    /// `[batch, keys]`: each sequence's keys, among those of the past and then of the whole batch.
    keys: Value,
    /// `[group × queries, keys]`, to add to the scores.
    mask: Value,
    /// The same in the fused form's type, with two more axes. Absent if there is no such form.
    bias: Value,
}

impl Graph {
    /// `queries` and `keys` are as in [`KeyMap`]. `key_ranks`, `[keys]`, count from the past's end, and a key is hidden
    /// from the tokens before its rank. So the mask is made on the device, from inputs that are small.
    pub fn key_map(&self, queries: Value, keys: Value, key_ranks: Value, heads: Heads) -> KeyMap {
        let ahead = self.sub(key_ranks, self.reshape(self.cast(queries, Element::F32), &[-1, 1]));
        let mask = self.mul(self.relu(ahead), self.vector(ahead, &[-1e9]));
        let for_group = |mask| self.concat(&vec![mask; heads.queries / heads.values], 0);
        let bias = self.recipe.fused.then(|| {
            let narrow = for_group(self.cast(mask, Element::of(self.recipe.scheme)));
            self.op("Unsqueeze", &[narrow, self.ints(&[0, 1])], &[])
        });
        KeyMap { queries, keys, mask: for_group(mask), bias: bias.unwrap_or(Value::ABSENT) }
    }

    /// The `[1, past, width]` keys or values of the past, and then the batch's `own`, in the type of the past.
    pub fn after_past(&self, past: Value, own: Value, width: usize) -> Value {
        self.concat(&[past, self.reshape(self.cast(own, past.element), &[1, -1, width as i64])], 1)
    }

    /// `[batch, tokens, ..]` queries, against keys and values from [`Graph::after_past`]. The result is f32.
    /// Under a fused recipe, which uses `fused`, it is computed in [both ways](Graph::either).
    pub fn continued_attention(
        &self,
        qkv: [Value; 3],
        heads: Heads,
        map: KeyMap,
        fused: FusedAttention,
    ) -> Value {
        let [shared, group, size] =
            [heads.values, heads.queries / heads.values, heads.size].map(|n| n as i64);
        let [keys, values] = [qkv[1], qkv[2]].map(|x| self.reshape(x, &[-1, shared * size]));
        let attend = |element, kernel: &dyn Fn([Value; 3]) -> Value| {
            let padded = self.gather_along(self.cast(qkv[0], element), 1, map.queries);
            let grouped =
                self.transpose(self.reshape(padded, &[0, 0, shared, group, size]), &[0, 3, 1, 2, 4]);
            let mixed = kernel([self.reshape(grouped, &[0, -1, shared * size]), keys, values]);
            let mixed = self.transpose(self.reshape(mixed, &[0, group, -1, shared, size]), &[0, 2, 3, 1, 4]);
            self.slice(self.reshape(mixed, &[0, 0, -1]), 1, self.ints(&[0]), self.size(qkv[0], 1))
        };
        let plain = attend(Element::F32, &|qkv| self.head_by_head(qkv, heads, map));
        if self.recipe.fused {
            self.either(plain, attend(keys.element, &|qkv| self.all_heads(qkv, heads, map, fused)))
        } else {
            plain
        }
    }

    /// In f32, with standard operators.
    fn head_by_head(&self, [queries, keys, values]: [Value; 3], heads: Heads, map: KeyMap) -> Value {
        let scaled = self.mul(queries, self.vector(queries, &[(heads.size as f32).sqrt().recip()]));
        let head = |head: usize| {
            let of_head = |x| self.cast(self.columns(x, head, heads.size), Element::F32);
            let [keys, values] = [keys, values].map(|x| self.gather_along(of_head(x), 0, map.keys));
            let scores = self.matmul(of_head(scaled), self.transpose(keys, &[0, 2, 1]));
            let weights = self.op("Softmax", &[self.add(scores, map.mask)], &[Attribute::of_int("axis", -1)]);
            self.matmul(weights, values)
        };
        self.concat(&(0..heads.values).map(head).collect::<Vec<_>>(), -1)
    }

    /// In one kernel, which never holds the scores.
    fn all_heads(&self, qkv: [Value; 3], heads: Heads, map: KeyMap, operator: FusedAttention) -> Value {
        let (queries, [keys, values]) = (qkv[0], [qkv[1], qkv[2]].map(|x| self.gather_along(x, 0, map.keys)));
        let count = |name| Attribute::of_int(name, heads.values as i64);
        match operator {
            FusedAttention::Standard => self.op(
                "Attention",
                &[queries, keys, values, map.bias],
                &["q_num_heads", "kv_num_heads"].map(count),
            ),
            FusedAttention::MultiHead => {
                let inputs = [queries, keys, values, Value::ABSENT, Value::ABSENT, map.bias];
                self.node(MICROSOFT, "MultiHeadAttention", &inputs, &[count("num_heads")], [queries.element])
                    [0]
            }
        }
    }
}
