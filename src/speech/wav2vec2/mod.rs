//! wav2vec2 with a CTC head. It has no way to mask padding, so on every device it runs one window at a time.

mod config;
mod graph;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use self::config::Config;
use super::ctc;
use super::model::{Cost, Decode, Encoded, Model, Network, Profile, Wanted};
use super::window::Hints;
use crate::audio::SAMPLE_RATE;
use crate::digest::Key;
use crate::error::Result;
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::{Input, Session, SessionOptions};
use crate::transcript::Word;
use crate::weights::{Weights, read_json};

/// It was trained on utterances of about this length, and grows worse on longer ones.
const SLICE: f64 = 20.0;
/// What is read from the folder beside the weights.
const TEXT_FILES: [&str; 4] =
    ["config.json", "processor_config.json", "preprocessor_config.json", "vocab.json"];
/// The token between words.
const SPACE: &str = "|";

/// A `Wav2Vec2ForCTC` in the `transformers` layout.
pub(crate) struct Wav2Vec2 {
    config: Config,
    normalizes: bool,
    letters: HashMap<usize, String>,
    weights: Weights,
    fingerprint: String,
}

impl Wav2Vec2 {
    pub fn is_layout(folder: &Path) -> bool {
        read_json::<serde_json::Value>(&folder.join("config.json"))
            .is_ok_and(|json| json["model_type"] == "wav2vec2")
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let (config, normalizes) = (Config::read(folder)?, config::normalizes(folder)?);
        let (letters, weights) = (config::letters(folder)?, Weights::open_folder(folder)?);
        let fingerprint = Key::default().with(weights.fingerprint()).with_files(folder, &TEXT_FILES).finish();
        Ok(Self { config, normalizes, letters, weights, fingerprint })
    }
}

impl Model for Wav2Vec2 {
    fn profile(&self) -> Profile {
        Profile {
            frame: self.config.frame(),
            slice: SLICE,
            batch: 1,
            multilingual: false,
            is_built_for_gpu: false,
        }
    }

    fn fingerprint(&self) -> Option<String> {
        Some(self.fingerprint.clone())
    }

    fn cost(&self, recipe: Recipe, samples: usize, _batch: usize) -> Cost {
        let config = &self.config;
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let convolutions = config.conv_dim.windows(2).zip(&config.conv_kernel[1..]);
        let linear = convolutions.map(|(channels, kernel)| channels[0] * channels[1] * kernel).sum::<usize>()
            + config.num_hidden_layers * (4 * hidden * hidden + 2 * hidden * inner);
        let positions =
            hidden * hidden / config.num_conv_pos_embedding_groups * config.num_conv_pos_embeddings;
        let widest =
            config.lengths(samples).zip(&config.conv_dim).map(|(frames, channels)| frames * channels).max();
        let frames = samples / config.frame();
        let scores = if recipe.fused { 0 } else { 2 * frames * frames };
        Cost {
            resident: recipe.scheme.bytes(linear) + Scheme::Float.bytes(2 * positions),
            working: Scheme::Float.bytes(5 * widest.unwrap_or(0) + scores),
        }
    }

    fn convert(&self, recipe: Recipe, folder: &Path) -> Result<()> {
        graph::convert(&self.config, &self.weights, recipe, folder)
    }

    fn load(&self, _: Recipe, folder: &Path, options: SessionOptions) -> Result<Box<dyn Network>> {
        Ok(Box::new(Wav2Vec2Network {
            session: Session::load(&folder.join(graph::FILE), &options)?.shrinking(&options),
            config: self.config.clone(),
            normalizes: self.normalizes,
            letters: self.letters.clone(),
        }))
    }
}

struct Wav2Vec2Network {
    session: Session,
    config: Config,
    normalizes: bool,
    letters: HashMap<usize, String>,
}

impl Wav2Vec2Network {
    fn encode_one(&self, window: &[f32], wanted: Wanted) -> Result<Encoded> {
        let frames = self.config.lengths(window.len()).last().unwrap_or(0);
        if frames == 0 {
            return Ok(Encoded::default());
        }
        let mut samples = window.to_vec();
        if self.normalizes {
            let count = window.len() as f64;
            let mean = window.iter().map(|&sample| f64::from(sample)).sum::<f64>() / count;
            let variance =
                window.iter().map(|&sample| (f64::from(sample) - mean).powi(2)).sum::<f64>() / count;
            let gain = (variance + 1e-7).sqrt().recip();
            samples.iter_mut().for_each(|sample| *sample = ((f64::from(*sample) - mean) * gain) as f32);
        }
        let input = ("samples", Input::F32(&[1, samples.len(), 1], &samples));
        Ok(Encoded::run(&self.session, &[input], &[frames], wanted)?.swap_remove(0))
    }

    fn words(&self, window: &Encoded) -> Vec<Word> {
        let seconds = |frames: usize| (frames * self.config.frame()) as f64 / SAMPLE_RATE as f64;
        let tokens = ctc::decode(&window.head, self.config.vocab_size, self.config.pad_token_id);
        // Control tokens, such as `<s>` and `[UNK]`, are not speech.
        let is_control = |letter: &str| letter.len() > 2 && letter.starts_with(['<', '[']);
        let letters: Vec<_> = tokens
            .iter()
            .filter_map(|token| Some((self.letters.get(&token.id)?.as_str(), token)))
            .filter(|(letter, _)| !is_control(letter))
            .collect();
        let words = letters.split(|&(letter, _)| letter == SPACE || letter == " ").filter_map(|letters| {
            let ((_, first), (_, last)) = (letters.first()?, letters.last()?);
            Some(Word::new(
                letters.iter().map(|&(letter, _)| letter).collect::<String>(),
                seconds(first.frame),
                seconds(last.frame + last.duration),
                letters.iter().map(|(_, token)| token.probability).fold(1.0, f32::min),
            ))
        });
        words.collect()
    }
}

impl Network for Wav2Vec2Network {
    fn encode(&self, windows: &[&[f32]], wanted: Wanted) -> Result<Vec<Encoded>> {
        windows.iter().map(|window| self.encode_one(window, wanted)).collect()
    }
}

impl Decode for Wav2Vec2Network {
    fn decode(&self, windows: &[Encoded], _: &[&Hints]) -> Result<Vec<Vec<Word>>> {
        Ok(windows.iter().map(|window| self.words(window)).collect())
    }
}
