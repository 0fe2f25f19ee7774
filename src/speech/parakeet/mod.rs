//! NVIDIA's Parakeet: a FastConformer encoder with a TDT, RNN-T or CTC head.

mod batched;
mod byte_decoder;
mod config;
mod config_file;
mod conformer;
mod cost;
mod decoder;
mod head;
mod mel;
mod nemo;
mod network;
mod search;
mod single;
mod source;
mod stock;
mod subsampling;
#[cfg(test)]
mod tests;
mod unknown;
mod vocabulary;
mod words;

use std::path::Path;
use std::sync::Arc;

use self::source::ParakeetFiles;
pub(crate) use self::stock::Stock;
use super::model::{Cost, Model, Network, Profile};
use crate::error::Result;
use crate::nn::recipe::Recipe;
use crate::ort::session::SessionOptions;

/// Samples in one encoder frame: 80 ms.
const FRAME: usize = 1280;

/// A Parakeet in the `transformers` layout or a `.nemo` archive.
pub(crate) struct Parakeet(Arc<ParakeetFiles>);

impl Parakeet {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Arc::new(ParakeetFiles::open(path)?)))
    }
}

impl Model for Parakeet {
    fn profile(&self) -> Profile {
        Profile {
            frame: FRAME,
            slice: 120.0,
            batch: 4,
            multilingual: self.0.vocabulary.is_multilingual,
            is_built_for_gpu: true,
        }
    }

    fn fingerprint(&self) -> Option<String> {
        Some(self.0.fingerprint.clone())
    }

    fn cost(&self, recipe: Recipe, samples: usize, batch: usize) -> Cost {
        cost::total(&self.0.config, recipe, samples, batch)
    }

    fn convert(&self, recipe: Recipe, folder: &Path) -> Result<()> {
        let ParakeetFiles { config, weights, .. } = &*self.0;
        head::convert(config, weights, recipe, folder)?;
        let encoder = if recipe.padded { batched::convert } else { single::convert };
        encoder(config, weights, recipe, folder)
    }

    fn load(&self, recipe: Recipe, folder: &Path, options: SessionOptions) -> Result<Box<dyn Network>> {
        Ok(Box::new(network::ParakeetNetwork::new(self.0.clone(), recipe, folder, options)?))
    }
}
