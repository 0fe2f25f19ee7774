//! What a Parakeet takes in memory, from its configuration. The memory guard holds the sum to the measured peak.

use super::config::{Config, Head};
use super::conformer::MAX_FRAMES;
use super::conformer::PADDING_STEP;
use super::subsampling::{FACTOR, tile};
use super::{FRAME, decoder as decoding};
use crate::budget::MIB;
use crate::nn::recipe::{Recipe, Scheme};
use crate::speech::model::Cost;

/// Room in each small session's allocator for its inputs, outputs and workspaces.
const SLACK: u64 = 8 * MIB;

pub(super) fn total(config: &Config, recipe: Recipe, samples: usize, batch: usize) -> Cost {
    let (hidden, inner) = (config.encoder.hidden, config.encoder.feed_forward);
    let head = match config.head {
        Head::Ctc => config.vocab,
        Head::Transducer { joint, .. } => joint,
    };
    let table = if recipe.scheme == Scheme::Float { Scheme::Float } else { Scheme::Half };
    let layer =
        recipe.scheme.bytes(4 * hidden * inner + 7 * hidden * hidden) + table.bytes(2 * MAX_FRAMES * hidden);
    let encoder = config.encoder.layers as u64 * layer + floats(hidden * head);

    let frames = samples.div_ceil(FRAME);
    let frames = if recipe.padded { frames.next_multiple_of(PADDING_STEP) } else { frames };
    // The widest moment is inside a feed-forward module, or inside one head's attention where that is not fused.
    let scores = if recipe.fused { 0 } else { 7 * frames * frames };
    let window = floats(frames * (3 * inner + 8 * hidden) + scores);
    let results = floats(frames * (hidden + head));
    let at_once = if recipe.padded { batch } else { 1 };
    Cost {
        resident: encoder + subsampling(config, recipe) + decoder(config, recipe),
        working: at_once as u64 * window + batch as u64 * results,
    }
}

/// Its weights and one tile.
pub(super) fn subsampling(config: &Config, recipe: Recipe) -> u64 {
    let (channels, mels) = (config.encoder.subsampling_channels, config.front_end.mels);
    let first_layer = channels * (tile(recipe) * FACTOR / 2) * mels.div_ceil(2);
    // A GPU holds the first layer's output before and after the mask, and cuDNN's workspaces beside them.
    let copies = if recipe.padded { 8 } else { 2 };
    floats(channels * mels.div_ceil(FACTOR) * config.encoder.hidden + copies * first_layer) + SLACK
}

/// The predictor and the joint network.
pub(super) fn decoder(config: &Config, recipe: Recipe) -> u64 {
    let Head::Transducer { hidden, joint, layers, .. } = config.head else { return 0 };
    let linear = layers * 8 * hidden * hidden + joint * (hidden + config.vocab);
    floats(config.vocab * hidden) + decoding::scheme(recipe).bytes(linear) + 2 * SLACK
}

fn floats(count: usize) -> u64 {
    Scheme::Float.bytes(count)
}
