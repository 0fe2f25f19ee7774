//! The memory that a model takes, in bytes. `bench/semif_memory.py` holds it to measured peaks.

use super::Config;
use super::config::Mixer;
use crate::budget::MIB;
use crate::nn::recipe::{Recipe, Scheme};

/// A pass has at most one sequence for this many of its tokens, since each needs a recurrent state.
pub(in crate::semif) const SHORTEST_ROW: usize = 32;

#[derive(Clone, Copy)]
pub(in crate::semif) struct CostModel<'a> {
    pub config: &'a Config,
    pub recipe: Recipe,
}

impl CostModel<'_> {
    /// The weights and the session.
    pub fn resident(&self) -> u64 {
        let config = self.config;
        let gates = usize::from(config.is_qwen);
        let layer = |mixer: &Mixer| {
            let (mixing, exact) = match mixer {
                Mixer::Attention => ((2 + gates) * config.queries() + 2 * config.keys(), 0),
                Mixer::Delta(delta) => (delta.channels() + 2 * delta.values(), 2 * delta.heads.values),
            };
            let weights = self.recipe.scheme.bytes(config.hidden * (mixing + 3 * config.inner));
            weights + floats(config.hidden * exact)
        };
        let weights: u64 = config.layers.iter().map(layer).sum();
        // While it loads, the runtime holds the largest matrix twice.
        let loading = self.recipe.scheme.bytes(2 * config.hidden * config.inner);
        weights + weights / 32 + loading + config.layers.len() as u64 * MIB / 2
    }

    /// Converting the model, which holds a few copies of its largest layer.
    pub fn conversion(&self) -> u64 {
        floats(4 * self.config.hidden * self.widest())
    }

    /// A call whose longest prompt has `tokens`, in passes of `pass` tokens.
    pub fn working(&self, tokens: usize, pass: usize) -> u64 {
        let config = self.config;
        let state = |mixer: &Mixer| match mixer {
            Mixer::Attention => 0,
            Mixer::Delta(delta) => delta.states().iter().map(|shape| shape.iter().product::<usize>()).sum(),
        };
        let attending = config.layers.iter().filter(|&&mixer| mixer == Mixer::Attention).count();
        // The past, and what a pass adds to it. States are held for a mark too.
        let keys = (2 * attending + 1) * config.keys() * (tokens + pass);
        let states = 3 * config.layers.iter().map(state).sum::<usize>();
        let copies = 2 * pass.div_ceil(SHORTEST_ROW) * config.layers.iter().map(state).max().unwrap_or(0);
        let activations = pass * (6 * config.hidden + 4 * self.widest());
        let group = config.heads.queries / config.heads.values;
        let scores = (tokens + pass) * (pass * (3 * group + 2) + 4 * config.keys());
        // A heap or an arena is never packed tight.
        let passing = (copies + activations + if self.recipe.fused { 0 } else { scores }) * 3 / 2;
        floats(keys + states + passing) + 4 * MIB
    }

    /// The most outputs that one product has.
    fn widest(&self) -> usize {
        let config = self.config;
        let mixing = config.layers.iter().map(|mixer| match mixer {
            Mixer::Attention => 2 * (config.queries() + config.keys()),
            Mixer::Delta(delta) => delta.channels() + delta.values(),
        });
        mixing.fold(2 * config.inner, usize::max)
    }
}

fn floats(count: usize) -> u64 {
    Scheme::Float.bytes(count)
}
