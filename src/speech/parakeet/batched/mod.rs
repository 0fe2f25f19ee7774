//! The graph for a GPU: one run takes a padded batch from samples to what the decoder reads.
//!
//! So a batch costs one upload and one download, and the host is left only the pre-emphasis. No step is a `Conv` or a
//! `Reduce`, since those need cuDNN, which is a gigabyte to fetch and plans anew for each shape.

mod mel;
mod subsampling;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Mutex;

use super::config::Config;
use super::conformer::{self, PADDED_FRAMES};
use super::mel::{FrontEnd, HOP};
use super::subsampling::FACTOR;
use crate::error::Result;
use crate::lock::locked;
use crate::nn::graph::{Element, Graph};
use crate::nn::recipe::Recipe;
use crate::ort::session::{Input, Session, SessionOptions};
use crate::speech::model::{Encoded, Wanted};
use crate::weights::Weights;

pub(super) use self::subsampling::TILES;

/// The lengths, in encoder frames, that a batch is padded to. They are few, so that cuBLAS has chosen its kernels
/// for them before, and multiples of 8, as fused attention and [`TILES`] need.
const LENGTHS: [usize; 8] = [64, 128, 256, 384, 512, 768, 1024, PADDED_FRAMES];

/// The length of a batch whose longest window has `frames`.
pub(super) fn padded_length(frames: usize) -> usize {
    LENGTHS.into_iter().find(|&length| length >= frames).unwrap_or(PADDED_FRAMES)
}

/// `signal [batch, hops, 160], valid [batch, 8 × frames, 1] -> hidden, head [batch, frames, ..]`. `valid` has a one
/// for each mel frame that is not padding.
pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    let g = Graph::new(folder.join(conformer::FILE), recipe).packing();
    let valid = g.input("valid", Element::F32);
    let features = mel::features(&g, &config.front_end, g.input("signal", Element::F32), valid);
    let frames = subsampling::frames(&g, config, weights, features, valid)?;
    conformer::append(&g, config, weights, frames, Some(g.every(valid, 1, 0, 0, FACTOR)))?;
    g.finish()
}

pub(super) struct BatchedEncoder {
    session: Session,
    front_end: FrontEnd,
    /// Kept from run to run, since fresh pages take longer than filling them does.
    signal: Mutex<Vec<f32>>,
}

impl BatchedEncoder {
    pub fn load(config: &Config, folder: &Path, options: &SessionOptions) -> Result<Self> {
        let session = Session::load(&folder.join(conformer::FILE), options)?.shrinking(options);
        Ok(Self { session, front_end: config.front_end.clone(), signal: Mutex::default() })
    }

    pub fn encode(&self, windows: &[&[f32]], wanted: Wanted) -> Result<Vec<Encoded>> {
        let is_long_enough = |window: &[f32]| super::mel::frames(window.len()) > 0;
        let batch: Vec<_> = windows.iter().copied().filter(|window| is_long_enough(window)).collect();
        let mut encoded = if batch.is_empty() { Vec::new() } else { self.run(&batch, wanted)? }.into_iter();
        let own = |window: &&[f32]| is_long_enough(window).then(|| encoded.next()).flatten();
        Ok(windows.iter().map(own).map(Option::unwrap_or_default).collect())
    }

    fn run(&self, windows: &[&[f32]], wanted: Wanted) -> Result<Vec<Encoded>> {
        let mel_frames: Vec<_> = windows.iter().map(|window| super::mel::frames(window.len())).collect();
        let frames: Vec<_> = mel_frames.iter().map(|count| count.div_ceil(FACTOR)).collect();
        let length = FACTOR * padded_length(frames.iter().copied().max().unwrap_or(0));
        let hops = length + mel::hops_in_a_frame(&self.front_end) - 1;
        let mut signal = locked(&self.signal);
        signal.clear();
        signal.reserve_exact(windows.len() * hops * HOP);
        let mut valid = Vec::with_capacity(windows.len() * length);
        for (window, &own) in windows.iter().zip(&mel_frames) {
            self.front_end.emphasise(window, hops * HOP, &mut signal);
            valid.extend((0..length).map(|frame| f32::from(frame < own)));
        }
        let inputs = [
            ("signal", Input::F32(&[windows.len(), hops, HOP], &signal)),
            ("valid", Input::F32(&[windows.len(), length, 1], &valid)),
        ];
        Encoded::run(&self.session, &inputs, &frames, wanted)
    }
}
