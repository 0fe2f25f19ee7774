//! Which of its graphs a language model runs as.

use super::Config;
use super::config::Mixer;
use crate::nn::graph::{Element, FusedAttention};
use crate::nn::recipe::{Recipe, Scheme};

/// The first of the pinned releases of ONNX Runtime that has `GatedDeltaNet`, and can run ONNX's own `Attention`.
const RECENT: (u32, u32) = (1, 32);
/// The fused attention kernel takes only heads whose size is a multiple of this.
const ALIGNED_HEAD: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::semif) struct Form {
    pub recipe: Recipe,
    /// It has the fused operators of a [`RECENT`] runtime, with the delta rule in chunks of tokens. Only under a GPU's
    /// fused recipe.
    pub is_recent: bool,
}

impl Form {
    /// The recipe as it is, with operators that every runtime has.
    pub fn of(recipe: Recipe) -> Self {
        Self { recipe, is_recent: false }
    }

    /// The fastest form in the device and scheme of `recipe`, for this `version` of ONNX Runtime.
    pub fn fastest(recipe: Recipe, config: &Config, version: &str) -> Self {
        if !recipe.padded || recipe.scheme == Scheme::Float || !config.heads.size.is_multiple_of(ALIGNED_HEAD)
        {
            return Self::of(recipe);
        }
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        let release = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        Self { recipe: recipe.fusing(), is_recent: release >= RECENT }
    }

    pub fn is_for_gpu(self) -> bool {
        self.recipe.padded
    }

    /// The plain form that is converted with a GPU's fused one, for a card on which that fails.
    pub fn fallback(self) -> Option<Self> {
        (self.is_for_gpu() && self.recipe.fused).then(|| Self::of(Recipe::cuda(self.recipe.scheme)))
    }

    /// The graph's name in its conversion's folder.
    pub fn file(self) -> &'static str {
        if self.fallback().is_some() { "fused.onnx" } else { "decoder.onnx" }
    }

    pub(super) fn fused_attention(self) -> FusedAttention {
        if self.is_recent { FusedAttention::Standard } else { FusedAttention::MultiHead }
    }

    pub(super) fn element_of_past(self, mixer: Mixer) -> Element {
        if mixer == Mixer::Attention { Element::of(self.recipe.scheme) } else { Element::F32 }
    }
}
