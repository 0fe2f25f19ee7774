//! The memory that a model takes, in bytes. `bench/semif_memory.py` holds it to measured peaks on a CPU.

use kernels::causal::rounded_bytes;

use super::config::Mixer;
use super::{Config, Form};
use crate::budget::MIB;
use crate::nn::recipe::Scheme;

/// A pass has at most one sequence for this many of its tokens, since each needs a recurrent state.
pub(in crate::semif) const SHORTEST_ROW: usize = 32;

#[derive(Clone, Copy)]
pub(in crate::semif) struct CostModel<'a> {
    pub config: &'a Config,
    pub form: Form,
}

/// What decides a call's working memory.
#[derive(Clone, Copy)]
pub(in crate::semif) struct CallSize {
    /// Of the longest prompt.
    pub tokens: usize,
    /// The most tokens in one pass.
    pub pass: usize,
    pub rows: usize,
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
            let weights = self.form.recipe.scheme.bytes(config.hidden * (mixing + 3 * config.inner));
            weights + floats(config.hidden * exact)
        };
        let weights: u64 = config.layers.iter().map(layer).sum();
        if self.form.is_for_gpu() {
            // The rest is for norms and other small constants.
            return weights + config.layers.len() as u64 * MIB / 2;
        }
        // While it loads, the runtime holds the largest matrix twice.
        let loading = self.form.recipe.scheme.bytes(2 * config.hidden * config.inner);
        weights + weights / 32 + loading + config.layers.len() as u64 * MIB / 2
    }

    /// Converting the model, which holds a few copies of its largest layer.
    pub fn conversion(&self) -> u64 {
        floats(4 * self.config.hidden * self.widest())
    }

    /// One call, whatever the lengths of its prefix and its suffixes.
    pub fn working(&self, size: CallSize) -> u64 {
        if self.form.is_for_gpu() { self.working_on_gpu(size) } else { self.working_on_cpu(size) }
    }

    fn working_on_cpu(&self, CallSize { tokens, pass, .. }: CallSize) -> u64 {
        let config = self.config;
        let state = |mixer: &Mixer| match mixer {
            Mixer::Attention => 0,
            Mixer::Delta(delta) => delta.state_size(),
        };
        let attending = config.layers.iter().filter(|&&mixer| mixer == Mixer::Attention).count();
        // The past, and what a pass adds to it. States are held for a mark too.
        let keys = (2 * attending + 1) * config.keys() * (tokens + pass);
        let states = 3 * config.layers.iter().map(state).sum::<usize>();
        let copies = 2 * pass.div_ceil(SHORTEST_ROW) * config.layers.iter().map(state).max().unwrap_or(0);
        let activations = pass * (6 * config.hidden + 4 * self.widest());
        // A heap is never packed tight.
        let passing = (copies + activations) * 3 / 2;
        let rounded = match self.form.recipe.scheme.bits() {
            Some(_) => rounded_bytes(config.heads.size, tokens + pass, pass.div_ceil(SHORTEST_ROW)),
            None => 0,
        };
        floats(keys + states + passing) + (config.heads.values * rounded) as u64 + 4 * MIB
    }

    /// The most outputs that one product has.
    fn widest(&self) -> usize {
        self.widest_mixer().max(2 * self.config.inner)
    }

    /// The same of the mixers alone.
    pub(super) fn widest_mixer(&self) -> usize {
        let config = self.config;
        let mixing = config.layers.iter().map(|mixer| match mixer {
            Mixer::Attention => 2 * (config.queries() + config.keys()),
            Mixer::Delta(delta) => delta.channels() + delta.values(),
        });
        mixing.max().unwrap_or(0)
    }
}

pub(super) fn floats(count: usize) -> u64 {
    Scheme::Float.bytes(count)
}
