//! The encoder for a CPU, which takes one window at a time. There a batch is no faster, and takes the memory of them all.

use std::path::Path;

use super::config::Config;
use super::conformer;
use super::mel::Mel;
use super::subsampling::{self, FACTOR, Subsampling};
use crate::error::Result;
use crate::nn::graph::{Element, Graph};
use crate::nn::recipe::Recipe;
use crate::ort::session::{Input, Session, SessionOptions};
use crate::speech::clip;
use crate::speech::model::{Encoded, Wanted};
use crate::weights::Weights;

/// `frames [1, frames, ..] -> hidden, head [1, frames, ..]`. With our own kernels the frames that it takes are the mel
/// features. Else they come from the subsampling's graph.
pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    let g = Graph::new(folder.join(conformer::FILE), recipe);
    let frames = if recipe.has_own_kernels() {
        let sample = Mel::new(&config.front_end).features(&clip::varied()?, 1)?;
        subsampling::append(&g, config, weights, g.input_like("frames", sample))?
    } else {
        subsampling::convert(config, weights, recipe, folder)?;
        g.input("frames", Element::F32)
    };
    conformer::append(&g, config, weights, frames, None)?;
    g.finish()
}

pub(super) struct SingleEncoder {
    mel: Mel,
    mels: usize,
    /// `None` where the session has it.
    subsampling: Option<Subsampling>,
    session: Session,
    threads: usize,
}

impl SingleEncoder {
    pub fn load(config: &Config, recipe: Recipe, folder: &Path, options: &SessionOptions) -> Result<Self> {
        let subsampling = (!recipe.has_own_kernels()).then(|| Subsampling::load(config, folder, options));
        Ok(Self {
            mel: Mel::new(&config.front_end),
            mels: config.front_end.mels,
            subsampling: subsampling.transpose()?,
            session: Session::load(&folder.join(conformer::FILE), options)?.shrinking(options),
            threads: options.threads,
        })
    }

    pub fn encode(&self, window: &[f32], wanted: Wanted) -> Result<Encoded> {
        let features = self.mel.features(window, self.threads)?;
        let mel_frames = features.len() / self.mels;
        let length = mel_frames.div_ceil(FACTOR);
        if length == 0 {
            return Ok(Encoded::default());
        }
        let (rows, frames) = match &self.subsampling {
            Some(subsampling) => (length, subsampling.run(&features)?),
            None => (mel_frames, features),
        };
        let input = ("frames", Input::F32(&[1, rows, frames.len() / rows], &frames));
        Ok(Encoded::run(&self.session, &[input], &[length], wanted)?.swap_remove(0))
    }
}
