//! A call's working memory on a GPU, in bytes. `bench/gpu_guard.py` and `bench/semif_capacity.py` hold it to the
//! arena's peak on the mock GPU.
//!
//! The arena takes a new region for each tensor that fits no free one, and keeps them all until the pass ends. So a
//! pass costs the sum of one layer's large tensors, more than are ever alive together.

use super::config::Mixer;
use super::cost::floats;
use super::{CallSize, CostModel, SHORTEST_ROW};
use crate::budget::MIB;

impl CostModel<'_> {
    pub(super) fn working_on_gpu(&self, CallSize { tokens, pass, rows }: CallSize) -> u64 {
        let batch = |rows: usize| {
            let width = (pass / rows).min(tokens);
            self.past(tokens) + self.pass(rows, width, tokens - width)
        };
        // A pass that extends the past holds the old one and the new.
        batch(rows.min(pass / SHORTEST_ROW).max(1)).max(batch(1) + self.past(tokens))
    }

    /// A past of `tokens`, as it stays on the card.
    pub fn past(&self, tokens: usize) -> u64 {
        let layer = |mixer: &Mixer| match mixer {
            Mixer::Attention => self.narrow(2 * tokens * self.config.keys()),
            Mixer::Delta(delta) => floats(delta.state_size()),
        };
        // Each part starts on a boundary.
        let aligned = |mixer| layer(mixer) + 512;
        if tokens == 0 { 0 } else { self.config.layers.iter().map(aligned).sum() }
    }

    /// One pass over `rows` of `width` tokens, beside the past of `known` tokens.
    pub fn pass(&self, rows: usize, width: usize, known: usize) -> u64 {
        let config = self.config;
        let (channels, state) = config.layers.iter().fold((config.queries(), 0), |most, mixer| match mixer {
            Mixer::Attention => most,
            Mixer::Delta(delta) => (most.0.max(delta.channels()), most.1.max(delta.state_size())),
        });
        // The products' outputs come in 16 bits and again in 32.
        let each_token = 3 * config.hidden + 3 * self.widest_mixer() / 2 + 2 * channels + 3 * config.inner;
        floats(rows * (width * each_token + 2 * state)) + self.attention(rows, width, known) + MIB
    }

    fn attention(&self, rows: usize, width: usize, known: usize) -> u64 {
        let (config, keys) = (self.config, known + width);
        let group = config.heads.queries / config.heads.values;
        let joined = self.narrow(3 * (known + rows * width) * config.keys());
        let key_map = floats((rows + 2 * width) * keys);
        let (mask, scores) = (group * width * keys, rows * group * width * keys);
        // Each row has a copy of its keys and values: of all the heads if fused, and else of one at a time.
        let attending = match self.form.recipe.fused {
            true => self.narrow(mask + 2 * rows * keys * config.keys()),
            false => floats(mask + 2 * scores + 2 * rows * keys * config.heads.size),
        };
        joined + key_map + attending
    }

    /// `count` values in the type of the products.
    fn narrow(&self, count: usize) -> u64 {
        self.form.recipe.scheme.bytes(count)
    }
}
