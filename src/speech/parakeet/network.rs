//! A converted Parakeet, loaded: samples to encoder frames to words.

use std::path::Path;
use std::sync::Arc;

use super::FRAME;
use super::batched::BatchedEncoder;
use super::config::Config;
use super::conformer::{self, MAX_FRAMES};
use super::head::HostHead;
use super::mel::Mel;
use super::source::ParakeetFiles;
use super::subsampling::Subsampling;
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::Recipe;
use crate::ort::session::{Input, Session, SessionOptions};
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

/// Takes one window at a time. On a CPU a batch is no faster, and takes the memory of them all.
struct SingleEncoder {
    mel: Mel,
    subsampling: Subsampling,
    conformer: Session,
    width: usize,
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
            Encoder::Single(SingleEncoder::load(&source.config, folder, &options)?)
        };
        Ok(Self { encoder, head: Arc::new(HostHead::load(source, recipe, folder, options)?) })
    }
}

impl SingleEncoder {
    fn load(config: &Config, folder: &Path, options: &SessionOptions) -> Result<Self> {
        Ok(Self {
            mel: Mel::new(&config.front_end),
            subsampling: Subsampling::load(config, folder, options)?,
            conformer: Session::load(&folder.join(conformer::FILE), options)?.shrinking(options),
            width: config.encoder.hidden,
        })
    }

    fn encode(&self, window: &[f32], wanted: Wanted) -> Result<Encoded> {
        let frames = self.subsampling.run(&self.mel.features(window))?;
        let length = frames.len() / self.width;
        if length == 0 {
            return Ok(Encoded::default());
        }
        let input = ("frames", Input::F32(&[1, length, self.width], &frames));
        Ok(Encoded::run(&self.conformer, &[input], &[length], wanted)?.swap_remove(0))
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
