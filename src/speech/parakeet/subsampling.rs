//! The encoder's first stage: three strided convolutions that turn 10 ms frames into 80 ms ones.
//!
//! Run on 120 s at once, its first layer alone takes 400 MB. It is local in time, so it runs in tiles. It is
//! always f32, because its outputs reach several thousand on real speech.

use std::path::Path;

use super::config::Config;
use crate::error::{ErrorKind, Result};
use crate::nn::graph::{Element, Graph, Linear};
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::{Input, Session, SessionOptions};
use crate::weights::Weights;

/// Mel frames in one output frame.
pub(super) const FACTOR: usize = 8;
const FILE: &str = "subsampling.onnx";

/// Output frames in one tile: enough to fill a GPU, or few enough to stay in a CPU's cache.
pub(super) fn tile(recipe: Recipe) -> usize {
    if recipe.padded { 128 } else { 64 }
}

/// `[1, 1, frames, mels] -> [1, frames / 8, hidden]`.
pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    let g = Graph::new(folder.join(FILE), recipe);
    let (channels, hidden) = (config.encoder.subsampling_channels, config.encoder.hidden);
    let conv = |x, index: usize, shape: &[usize], groups, stride| {
        let layer = Linear::read(weights, &format!("encoder.subsampling.layers.{index}"), shape)?;
        Result::Ok(g.conv(x, &layer, shape, groups, stride))
    };
    let spatial = [channels, 1, 3, 3];
    let mut x = g.relu(conv(g.input("features", Element::F32), 0, &spatial, 1, 2)?);
    let mut valid = recipe.padded.then(|| g.input("valid", Element::F32));
    for index in [2, 5] {
        // Past the end of the audio a convolution must see zeros, not the biases of the layer before.
        valid = valid.map(|valid| g.every(valid, 2, 0, 0, 2));
        x = valid.map_or(x, |valid| g.mul(x, valid));
        x = conv(x, index, &spatial, channels, 2)?;
        x = g.relu(conv(x, index + 1, &[channels, channels, 1, 1], 1, 1)?);
    }
    let x = g.reshape(g.transpose(x, &[0, 2, 1, 3]), &[0, 0, -1]);
    let shape = [hidden, channels * config.front_end.mels.div_ceil(FACTOR)];
    let scale = if config.encoder.scale_input { (hidden as f32).sqrt() } else { 1.0 };
    let layer = Linear::read(weights, "encoder.subsampling.linear", &shape)?.scaled(scale);
    g.output("frames", g.linear_in(Scheme::Float, x, layer));
    g.finish()
}

pub(super) struct Subsampling {
    session: Session,
    recipe: Recipe,
    mels: usize,
}

impl Subsampling {
    pub fn load(config: &Config, recipe: Recipe, folder: &Path, options: &SessionOptions) -> Result<Self> {
        Ok(Self { session: Session::load(&folder.join(FILE), options)?, recipe, mels: config.front_end.mels })
    }

    /// Appends `[frames / 8, hidden]`, rounded up, for features of `[frames, mels]`.
    pub fn run(&self, features: &[f32], out: &mut Vec<f32>) -> Result<()> {
        let (tile, length) = (tile(self.recipe), features.len() / self.mels);
        let frames = length.div_ceil(FACTOR);
        let mut done = 0;
        while done < frames {
            // An output frame reaches 7 mel frames back and none past its own 8. So each tile starts one output
            // frame early, and that frame, which saw zeros in place of the audio before it, is dropped.
            let first = done.saturating_sub(1);
            let last = frames.min(first + tile);
            let part = &features[first * FACTOR * self.mels..length.min(last * FACTOR) * self.mels];
            let rows = part.len() / self.mels;
            let [output] = if self.recipe.padded {
                let full = tile * FACTOR;
                let (mut part, mut valid) = (part.to_vec(), vec![1.0; rows]);
                part.resize(full * self.mels, 0.0);
                valid.resize(full, 0.0);
                let features = ("features", Input::F32(&[1, 1, full, self.mels], &part));
                self.session
                    .run(&[features, ("valid", Input::F32(&[1, 1, full, 1], &valid))], ["frames"])
                    // A tile has one shape, so a smaller batch would not help, and the runtime does not survive
                    // a second try of a convolution that it failed to plan.
                    .map_err(|error| match error.kind() {
                        ErrorKind::Memory => error.blaming(ErrorKind::Runtime),
                        _ => error,
                    })?
            } else {
                self.session.run(&[("features", Input::F32(&[1, 1, rows, self.mels], part))], ["frames"])?
            };
            let hidden = output.shape[2];
            out.extend_from_slice(&output.data[(done - first) * hidden..(last - first) * hidden]);
            done = last;
        }
        Ok(())
    }
}
