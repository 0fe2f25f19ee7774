//! What a Parakeet takes in memory, from its configuration. The memory guards hold the sum to the measured peak.

use super::FRAME;
use super::batched::{TILES, padded_length};
use super::config::{Config, Head};
use super::conformer::{MAX_FRAMES, PADDED_FRAMES};
use super::mel::HOP;
use super::subsampling::{FACTOR, TILE};
use crate::budget::MIB;
use crate::nn::recipe::{Recipe, Scheme};
use crate::speech::model::Cost;

/// Room in each small session's allocator for its inputs, outputs and workspaces.
const SLACK: u64 = 8 * MIB;

pub(super) fn total(config: &Config, recipe: Recipe, samples: usize, batch: usize) -> Cost {
    let frames = samples.div_ceil(FRAME);
    if recipe.padded {
        on_gpu(config, recipe, padded_length(frames), batch)
    } else {
        on_cpu(config, recipe, frames, batch)
    }
}

fn on_cpu(config: &Config, recipe: Recipe, frames: usize, batch: usize) -> Cost {
    let (hidden, inner) = (config.encoder.hidden, config.encoder.feed_forward);
    let (channels, mels) = (config.encoder.subsampling_channels, config.front_end.mels);
    let (tile, window) = if recipe.has_own_kernels() {
        // The widest moment is in attention or, where many threads divide a layer's weights, in a feed-forward module.
        (0, floats(frames * (inner + 7 * hidden)))
    } else {
        let tile = floats(2 * channels * (TILE * FACTOR / 2) * mels.div_ceil(2)) + SLACK;
        (tile, floats(frames * (3 * inner + 8 * hidden + 7 * frames)))
    };
    // One batch is decoded while the next is encoded.
    let results = floats(2 * batch * frames * head(config));
    Cost {
        resident: encoder(config, recipe, MAX_FRAMES) + tile + decoder(config, recipe),
        working: window + results,
    }
}

/// The arena keeps a region for each tensor that fits in none of its free ones, so this is the sum of the stages'
/// largest tensors, and not the largest stage's. The decoder is in the host's memory.
fn on_gpu(config: &Config, recipe: Recipe, frames: usize, batch: usize) -> Cost {
    let (hidden, heads) = (config.encoder.hidden, config.encoder.heads);
    let (channels, mels) = (config.encoder.subsampling_channels, config.front_end.mels);
    let front_end = floats(FACTOR * frames * (HOP + 4 * config.front_end.fft));
    let subsampling = floats(2 * channels * (2 * frames / TILES + 1) * 3 * mels.div_ceil(2));
    let attention = if recipe.fused {
        recipe.scheme.bytes(heads * frames * (2 * PADDED_FRAMES + frames))
    } else {
        recipe.scheme.bytes(5 * frames * frames)
    };
    let window = front_end + subsampling.max(attention) + floats(frames * hidden);
    let bands = floats(channels * (mels * mels / 2 + channels * 2));
    Cost {
        resident: encoder(config, recipe, PADDED_FRAMES) + bands + SLACK,
        working: batch as u64 * window + SLACK,
    }
}

/// The weights from the subsampling's projection to the head's, with position tables that `reach` so many frames.
fn encoder(config: &Config, recipe: Recipe, reach: usize) -> u64 {
    let (hidden, inner) = (config.encoder.hidden, config.encoder.feed_forward);
    let table =
        if matches!(recipe.scheme, Scheme::Float | Scheme::Rotated) { recipe.scheme } else { Scheme::Half };
    let layer =
        recipe.scheme.bytes(4 * hidden * inner + 7 * hidden * hidden) + table.bytes(2 * reach * hidden);
    let subsampled = config.encoder.subsampling_channels * config.front_end.mels.div_ceil(FACTOR);
    config.encoder.layers as u64 * layer + floats(hidden * (subsampled + head(config)))
}

/// The width of what the decoder reads.
fn head(config: &Config) -> usize {
    match config.head {
        Head::Ctc => config.vocab,
        Head::Transducer { joint, .. } => joint,
    }
}

/// The predictor and the joint network.
fn decoder(config: &Config, recipe: Recipe) -> u64 {
    let Head::Transducer { hidden, joint, layers, .. } = config.head else { return 0 };
    let linear = layers * 8 * hidden * hidden + joint * (hidden + config.vocab);
    // In our own kernel it has no sessions, and reads its table of tokens a row at a time.
    let graphs = if recipe.has_own_kernels() { 0 } else { floats(config.vocab * hidden) + 2 * SLACK };
    recipe.scheme.bytes(linear) + graphs
}

fn floats(count: usize) -> u64 {
    Scheme::Float.bytes(count)
}
