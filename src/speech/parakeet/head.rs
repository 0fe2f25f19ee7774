//! From encoder frames to words, on the CPU whichever device encodes.
//!
//! A transducer takes seven small steps for each second of speech. On a GPU each would be launches and a wait, at the
//! mercy of a neighbour's time slices. Here they run beside the card's work on the next batch.

use std::path::Path;
use std::sync::Arc;

use super::FRAME;
use super::byte_decoder::{self, ByteDecoder};
use super::config::{Config, Head};
use super::decoder::{self, Decoder};
use super::search::{self, Pieces, Rules};
use super::source::ParakeetFiles;
use crate::audio::SAMPLE_RATE;
use crate::error::Result;
use crate::interrupt;
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::SessionOptions;
use crate::speech::ctc;
use crate::speech::model::{Decode, Encoded};
use crate::speech::token::Token;
use crate::speech::window::Hints;
use crate::transcript::Word;
use crate::weights::Weights;

/// A call is divided among the cores, down to this many windows each.
const FEWEST_IN_STEP: usize = 4;
/// From this many cores on, one thread would decode about as slowly as the rest encode, so each window gets its own.
const MANY_CORES: usize = 8;

pub(super) struct HostHead {
    source: Arc<ParakeetFiles>,
    pieces: Pieces,
    /// `None` for a CTC head.
    pub transducer: Option<(Form, Rules)>,
    threads: usize,
    fewest_in_step: usize,
}

pub(super) enum Form {
    Graphs(Decoder),
    Bytes(ByteDecoder),
}

/// The CPU decodes in 8 bits beside a GPU's f16 too.
fn is_in_bytes(recipe: Recipe) -> bool {
    matches!(recipe.scheme, Scheme::Rotated | Scheme::Half)
}

pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    match is_in_bytes(recipe) {
        true => byte_decoder::convert(config, weights, folder),
        false => decoder::convert(config, weights, Recipe::cpu(recipe.scheme), folder),
    }
}

impl HostHead {
    pub fn load(
        source: Arc<ParakeetFiles>,
        recipe: Recipe,
        folder: &Path,
        options: SessionOptions,
    ) -> Result<Self> {
        let config = &source.config;
        let form = match is_in_bytes(recipe) {
            true => ByteDecoder::load(config, folder)?.map(Form::Bytes),
            false => {
                Decoder::load(config, folder, &SessionOptions { gpu: None, ..options })?.map(Form::Graphs)
            }
        };
        // A session divides each step among its own threads.
        let threads = if is_in_bytes(recipe) { options.threads.max(1) } else { 1 };
        Ok(Self {
            pieces: Pieces::new(&source.vocabulary),
            transducer: form.zip(rules(config)),
            source,
            threads,
            fewest_in_step: if !recipe.padded && threads >= MANY_CORES { 1 } else { FEWEST_IN_STEP },
        })
    }

    pub fn tokens(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Token>>> {
        let config = &self.source.config;
        match &self.transducer {
            Some((Form::Graphs(model), rules)) => search::decode(model, rules, &self.pieces, windows, hints),
            Some((Form::Bytes(model), rules)) => search::decode(model, rules, &self.pieces, windows, hints),
            None => Ok(windows.iter().map(|it| ctc::decode(&it.head, config.vocab, config.blank)).collect()),
        }
    }
}

pub(super) fn rules(config: &Config) -> Option<Rules> {
    let Head::Transducer { durations, max_symbols, .. } = config.head.clone() else { return None };
    Some(Rules { vocab: config.vocab, blank: config.blank, durations, max_symbols })
}

impl Decode for HostHead {
    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>> {
        let share =
            windows.len().div_ceil((windows.len() / self.fewest_in_step).clamp(1, self.threads)).max(1);
        let shares = windows.chunks(share).zip(hints.chunks(share));
        let tokens = interrupt::in_parallel(shares, |(windows, hints)| self.tokens(windows, hints))?;
        let seconds = FRAME as f64 / SAMPLE_RATE as f64;
        Ok(tokens.iter().flatten().map(|tokens| self.source.vocabulary.words(tokens, seconds)).collect())
    }
}
