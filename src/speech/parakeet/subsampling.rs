//! The encoder's first stage: three strided convolutions that turn 10 ms frames into 80 ms ones.
//!
//! Run on 120 s at once, its first layer alone takes 400 MB. It is local in time, so it runs in tiles: as a graph of
//! its own in f32, or inside our kernel. `batched/` has its form for a GPU.

use std::path::Path;

use kernels::Activation;
pub(super) use kernels::subsampling::FACTOR;

use super::config::Config;
use crate::error::Result;
use crate::nn::graph::{Element, Graph, Linear, Value};
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::{Input, Session, SessionOptions};
use crate::weights::Weights;

/// Output frames in one tile: few enough to stay in a CPU's cache.
pub(super) const TILE: usize = 64;
const FILE: &str = "subsampling.onnx";

/// `[1, 1, frames, mels] -> [1, frames / 8, hidden]`.
pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    let g = Graph::new(folder.join(FILE), recipe);
    let channels = config.encoder.subsampling_channels;
    let conv = |x, index: usize, shape: &[usize], groups, stride| {
        Result::Ok(g.conv(x, &read_layer(weights, index, shape)?, shape, groups, stride))
    };
    let spatial = [channels, 1, 3, 3];
    let mut x = g.relu(conv(g.input("features", Element::F32), 0, &spatial, 1, 2)?);
    for index in [2, 5] {
        x = conv(x, index, &spatial, channels, 2)?;
        x = g.relu(conv(x, index + 1, &[channels, channels, 1, 1], 1, 1)?);
    }
    let x = g.reshape(g.transpose(x, &[0, 2, 1, 3]), &[0, 0, -1]);
    g.output("frames", projection(&g, config, weights, x)?);
    g.finish()
}

/// The same in our own kernel, from `[1, frames, mels]`.
pub(super) fn append(g: &Graph, config: &Config, weights: &Weights, features: Value) -> Result<Value> {
    let channels = config.encoder.subsampling_channels;
    let spatial = |index| read_layer(weights, index, &[channels, 1, 3, 3]);
    let pointwise =
        |index| Result::Ok(read_layer(weights, index, &[channels, channels, 1, 1])?.then(Activation::Relu));
    let (spatial, pointwise) = ([spatial(0)?, spatial(2)?, spatial(5)?], [pointwise(3)?, pointwise(6)?]);
    Ok(g.subsampling(features, config.front_end.mels, spatial, pointwise, read_projection(config, weights)?))
}

pub(super) fn read_layer(weights: &Weights, index: usize, shape: &[usize]) -> Result<Linear> {
    Linear::read(weights, &format!("encoder.subsampling.layers.{index}"), shape)
}

/// `[.., channels × bands] -> [.., hidden]`. Not in f16, since its outputs reach several thousand on real speech.
pub(super) fn projection(g: &Graph, config: &Config, weights: &Weights, x: Value) -> Result<Value> {
    Ok(g.linear_in(Scheme::Float, x, read_projection(config, weights)?))
}

fn read_projection(config: &Config, weights: &Weights) -> Result<Linear> {
    let hidden = config.encoder.hidden;
    let shape = [hidden, config.encoder.subsampling_channels * config.front_end.mels.div_ceil(FACTOR)];
    let scale = if config.encoder.scale_input { (hidden as f32).sqrt() } else { 1.0 };
    Ok(Linear::read(weights, "encoder.subsampling.linear", &shape)?.scaled(scale))
}

pub(super) struct Subsampling {
    session: Session,
    mels: usize,
}

impl Subsampling {
    pub fn load(config: &Config, folder: &Path, options: &SessionOptions) -> Result<Self> {
        Ok(Self { session: Session::load(&folder.join(FILE), options)?, mels: config.front_end.mels })
    }

    /// `[frames / 8, hidden]`, rounded up, for features of `[frames, mels]`.
    pub fn run(&self, features: &[f32]) -> Result<Vec<f32>> {
        let length = features.len() / self.mels;
        let (frames, mut done, mut out) = (length.div_ceil(FACTOR), 0_usize, Vec::new());
        while done < frames {
            // An output frame reaches 7 mel frames back and none past its own 8. So each tile starts one output
            // frame early, and that frame, which saw zeros in place of the audio before it, is dropped.
            let first = done.saturating_sub(1);
            let last = frames.min(first + TILE);
            let part = &features[first * FACTOR * self.mels..length.min(last * FACTOR) * self.mels];
            let input = ("features", Input::F32(&[1, 1, part.len() / self.mels, self.mels], part));
            let [output] = self.session.run(&[input], ["frames"])?;
            let hidden = output.shape[2];
            out.extend_from_slice(&output.data[(done - first) * hidden..(last - first) * hidden]);
            done = last;
        }
        Ok(out)
    }
}
