//! A converted Parakeet, loaded: samples to encoder frames to words.

use std::path::Path;
use std::sync::Arc;

use super::conformer::{self, MAX_FRAMES, PADDING_STEP};
use super::decoder::Decoder;
use super::mel::Mel;
use super::search::{self, Pieces};
use super::source::ParakeetFiles;
use super::subsampling::Subsampling;
use super::{FRAME, cost};
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::Recipe;
use crate::ort::session::{Input, Session, SessionOptions};
use crate::speech::ctc;
use crate::speech::model::{Encoded, Network};
use crate::speech::token::Token;
use crate::speech::window::Hints;
use crate::transcript::Word;

pub(super) struct ParakeetNetwork {
    source: Arc<ParakeetFiles>,
    recipe: Recipe,
    mel: Mel,
    subsampling: Subsampling,
    encoder: Session,
    pub decoder: Option<Decoder>,
    pieces: Pieces,
}

impl ParakeetNetwork {
    pub fn new(
        source: Arc<ParakeetFiles>,
        recipe: Recipe,
        folder: &Path,
        options: SessionOptions,
    ) -> Result<Self> {
        let config = &source.config;
        let (subsampling, options) = options.split(cost::subsampling(config, recipe));
        let (decoder, options) = options.split(cost::decoder(config, recipe));
        Ok(Self {
            mel: Mel::new(&config.front_end),
            subsampling: Subsampling::load(config, recipe, folder, &subsampling)?,
            encoder: Session::load(&folder.join(conformer::FILE), &options)?.shrinking(&options),
            decoder: Decoder::load(config, folder, &decoder)?,
            pieces: Pieces::new(&source.vocabulary),
            source,
            recipe,
        })
    }

    /// Runs the windows through the encoder as one batch. Unless the graph is padded, that is one window.
    fn encode_batch(&self, windows: &[&[f32]]) -> Result<Vec<Encoded>> {
        let hidden = self.source.config.encoder.hidden;
        let mut rows = vec![Vec::new(); windows.len()];
        for (window, row) in windows.iter().zip(&mut rows) {
            if window.len() > MAX_FRAMES * FRAME {
                let seconds = MAX_FRAMES * FRAME / SAMPLE_RATE;
                return Err(ErrorKind::Setting.error(format_args!("a slice cannot exceed {seconds} s")));
            }
            self.subsampling.run(&self.mel.features(window), row)?;
        }
        let lengths: Vec<_> = rows.iter().map(|row| row.len() / hidden).collect();
        let longest = lengths.iter().copied().max().unwrap_or(0);
        if longest == 0 {
            return Ok(vec![Encoded::default(); windows.len()]);
        }
        let length = if self.recipe.padded { longest.next_multiple_of(PADDING_STEP) } else { longest };
        rows.iter_mut().for_each(|row| row.resize(length * hidden, 0.0));
        let frames = rows.concat();
        // The encoder's run is the peak, so the rows' own copy must be gone by then.
        drop(rows);
        let valid: Vec<_> =
            lengths.iter().flat_map(|&own| (0..length).map(move |at| f32::from(at < own))).collect();
        let inputs = [
            ("frames", Input::F32(&[windows.len(), length, hidden], &frames)),
            ("valid", Input::F32(&[windows.len(), length, 1], &valid)),
        ];
        let [hidden, head] =
            self.encoder.run(&inputs[..1 + usize::from(self.recipe.padded)], ["hidden", "head"])?;
        Ok(lengths
            .iter()
            .enumerate()
            .map(|(row, &own)| Encoded::from_batch(&hidden, &head, row, own))
            .collect())
    }

    pub fn tokens(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Token>>> {
        let config = &self.source.config;
        match &self.decoder {
            Some(decoder) => search::decode(decoder, &decoder.rules, &self.pieces, windows, hints),
            None => Ok(windows
                .iter()
                .map(|window| ctc::decode(&window.head, config.vocab, config.blank))
                .collect()),
        }
    }
}

impl Network for ParakeetNetwork {
    fn encode(&self, windows: &[&[f32]]) -> Result<Vec<Encoded>> {
        // On a CPU a batch is no faster than its windows one by one, and takes the memory of them all.
        let batch = if self.recipe.padded { windows.len().max(1) } else { 1 };
        let mut encoded = Vec::with_capacity(windows.len());
        for batch in windows.chunks(batch) {
            encoded.extend(self.encode_batch(batch)?);
        }
        Ok(encoded)
    }

    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>> {
        let seconds = FRAME as f64 / SAMPLE_RATE as f64;
        Ok(self
            .tokens(windows, hints)?
            .iter()
            .map(|tokens| self.source.vocabulary.words(tokens, seconds))
            .collect())
    }
}
