//! A converted Parakeet, loaded: samples to encoder frames to words.

use std::path::Path;
use std::sync::Arc;

use super::FRAME;
use super::batched::BatchedEncoder;
use super::conformer::MAX_FRAMES;
use super::head::HostHead;
use super::single::SingleEncoder;
use super::source::ParakeetFiles;
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::Recipe;
use crate::ort::session::SessionOptions;
use crate::speech::model::{Decode, Encoded, Network, Wanted};
use crate::speech::window::Hints;
use crate::transcript::Word;

pub(super) struct ParakeetNetwork {
    encoder: Encoder,
    pub head: Arc<HostHead>,
}

enum Encoder {
    Single(SingleEncoder),
    Batched(BatchedEncoder),
}

impl ParakeetNetwork {
    pub fn new(
        source: Arc<ParakeetFiles>,
        recipe: Recipe,
        folder: &Path,
        options: SessionOptions,
    ) -> Result<Self> {
        let encoder = if recipe.padded {
            Encoder::Batched(BatchedEncoder::load(&source.config, folder, &options)?)
        } else {
            Encoder::Single(SingleEncoder::load(&source.config, recipe, folder, &options)?)
        };
        Ok(Self { encoder, head: Arc::new(HostHead::load(source, recipe, folder, options)?) })
    }
}

impl Network for ParakeetNetwork {
    fn encode(&self, windows: &[&[f32]], wanted: Wanted) -> Result<Vec<Encoded>> {
        if windows.iter().any(|window| window.len() > MAX_FRAMES * FRAME) {
            let seconds = MAX_FRAMES * FRAME / SAMPLE_RATE;
            return Err(ErrorKind::Setting.error(format_args!("a slice cannot exceed {seconds} s")));
        }
        match &self.encoder {
            Encoder::Single(encoder) => windows.iter().map(|window| encoder.encode(window, wanted)).collect(),
            Encoder::Batched(encoder) => encoder.encode(windows, wanted),
        }
    }

    fn host_decoder(&self) -> Option<Arc<dyn Decode>> {
        Some(self.head.clone())
    }
}

impl Decode for ParakeetNetwork {
    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>> {
        self.head.decode(windows, hints)
    }
}
