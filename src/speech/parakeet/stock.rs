//! A folder in the stock ONNX layout: NeMo's own export, run as it is with our front end and decoding.

mod network;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::Value;

use self::network::StockNetwork;
use super::config::{COUNT, MELS};
use super::config_file::ConfigFile;
use super::mel::HOP;
use super::vocabulary::Vocabulary;
use crate::budget::MIB;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::{Session, SessionOptions};
use crate::speech::model::{Cost, Model, Network, Profile};
use crate::weights::{Weights, file_size};

/// A transducer's first graph or a CTC model's only one, in order of preference. The stock int8 comes last
/// because it has one scale for a whole tensor of activations, which costs accuracy.
const ENCODERS: [&str; 4] =
    ["encoder-model.onnx", "model.onnx", "encoder-model.int8.onnx", "model.int8.onnx"];

/// An export whose graphs have been found and not yet loaded.
#[derive(Debug, Clone)]
pub(crate) struct Stock {
    encoder: Graph,
    /// `None` for CTC.
    decoder_joint: Option<Graph>,
    vocabulary: Vocabulary,
    mels: usize,
    /// Feature frames in one encoder frame.
    subsampling: usize,
    max_symbols: usize,
}

impl Stock {
    /// Whether `path` is such a folder, with no weights that we could convert, or the encoder's file in one.
    pub fn is_layout(path: &Path) -> bool {
        !Weights::is_folder(path) && encoder(path).is_some()
    }

    /// Opens a folder's float graphs, or its int8 ones if it has no others. Naming the encoder's file
    /// instead of the folder chooses between them.
    pub fn open(path: &Path) -> Result<Stock> {
        let (dir, name) = encoder(path).ok_or_else(|| {
            ErrorKind::Model.error(format_args!(
                "{} has no {} or {}",
                path.display(),
                ENCODERS[0],
                ENCODERS[1]
            ))
        })?;
        let config = dir.join("config.json");
        let settings = if config.exists() {
            ConfigFile::from_json(&config)?
        } else {
            ConfigFile::new(dir.display(), Value::Null)
        };
        if !matches!(
            settings.text("model_type"),
            "" | "nemo-conformer-tdt" | "nemo-conformer-rnnt" | "nemo-conformer-ctc"
        ) {
            return Err(settings.refuse("model_type", "nemo-conformer-tdt, -rnnt or -ctc"));
        }
        // People mix precisions, most often an int8 encoder with the small float decoder.
        let decoder_joint = name.strip_prefix("encoder-").map(|rest| {
            let named = |rest: &str| dir.join(format!("decoder_joint-{rest}"));
            let found =
                [rest, "model.onnx", "model.int8.onnx"].map(named).into_iter().find(|path| path.exists());
            Graph::open(found.unwrap_or_else(|| named(rest)))
        });
        Ok(Stock {
            encoder: Graph::open(dir.join(name))?,
            decoder_joint: decoder_joint.transpose()?,
            vocabulary: Vocabulary::from_vocab_txt(&dir.join("vocab.txt"))?,
            mels: settings.size("features_size", Some(80), MELS)?,
            subsampling: settings.size("subsampling_factor", Some(8), 1..=16)?,
            max_symbols: settings.size("max_tokens_per_step", Some(10), COUNT)?,
        })
    }

    /// The graphs for a scheme. Float is the default, and means the ones that were opened.
    fn variant(&self, scheme: Scheme) -> Result<Stock> {
        let int8 = self.encoder.path.with_extension("").with_extension("int8.onnx");
        match scheme {
            Scheme::Float => Ok(self.clone()),
            Scheme::Blocks | Scheme::Rotated if int8.exists() => Stock::open(&int8),
            _ => Err(ErrorKind::Setting.error(format_args!(
                "{} runs as it is and has no {} form beside it; leave out --precision",
                self.encoder.path.display(),
                scheme.name()
            ))),
        }
    }

    /// The arithmetic of the graphs that were opened.
    fn arithmetic(&self) -> &'static str {
        if self.encoder.path.to_string_lossy().ends_with(".int8.onnx") { "int8-stock" } else { "f32" }
    }

    /// Samples in one encoder frame.
    fn frame(&self) -> usize {
        HOP * self.subsampling
    }
}

impl Model for Stock {
    fn profile(&self) -> Profile {
        Profile {
            frame: self.frame(),
            slice: 120.0,
            batch: 1,
            multilingual: self.vocabulary.is_multilingual,
            is_built_for_gpu: false,
        }
    }

    fn fingerprint(&self) -> Option<String> {
        None
    }

    fn precision(&self, scheme: Scheme) -> &'static str {
        self.variant(scheme).as_ref().unwrap_or(self).arithmetic()
    }

    /// The graph's sizes are not known without loading it, so a run is priced as the 0.6B model's: each frame
    /// for subsampling, which is done all at once, and each pair of frames for attention.
    fn cost(&self, recipe: Recipe, samples: usize, _: usize) -> Cost {
        let variant = self.variant(recipe.scheme);
        let Stock { encoder, decoder_joint, .. } = variant.as_ref().unwrap_or(self);
        let frames = samples.div_ceil(self.frame()) as u64;
        Cost {
            resident: encoder.resident() + decoder_joint.as_ref().map_or(0, Graph::resident),
            working: frames * MIB * 7 / 4 + frames * frames * 192,
        }
    }

    /// There is nothing to write.
    fn convert(&self, _: Recipe, _: &Path) -> Result<()> {
        Ok(())
    }

    fn load(&self, recipe: Recipe, _: &Path, options: SessionOptions) -> Result<Box<dyn Network>> {
        Ok(Box::new(StockNetwork::new(&self.variant(recipe.scheme)?, options)?))
    }
}

/// The folder, and the name of the encoder's file in it.
fn encoder(path: &Path) -> Option<(&Path, &'static str)> {
    if path.is_dir() {
        Some((path, ENCODERS.into_iter().find(|name| path.join(name).exists())?))
    } else {
        Some((path.parent()?, ENCODERS.into_iter().find(|name| path.ends_with(name))?))
    }
}

/// One graph's file. Weights over 2 GB are beside it, in `NAME.data`.
#[derive(Debug, Clone)]
struct Graph {
    path: PathBuf,
    data: Option<PathBuf>,
    bytes: u64,
}

impl Graph {
    fn open(path: PathBuf) -> Result<Graph> {
        let data = Some(path.with_extension("onnx.data")).filter(|data| data.exists());
        let bytes = file_size(&path)? + data.as_deref().map_or(Ok(0), file_size)?;
        Ok(Graph { path, data, bytes })
    }

    /// The weights, and room for the runtime's rearranged copies of some of them.
    fn resident(&self) -> u64 {
        self.bytes + self.bytes / 8 + 32 * MIB
    }

    fn load(&self, options: &SessionOptions) -> Result<Session> {
        Session::load(&self.path, options).map_err(|error| match &self.data {
            // The runtime follows links that lead to one folder, as the hub cache's do, and no others.
            Some(data) if error.to_string().contains("escapes model directory") => {
                ErrorKind::Model.error(format_args!(
                    "{} is a link that leads away from its graph, which ONNX Runtime refuses; keep the two files \
                     in one folder and link to that",
                    data.display()
                ))
            }
            _ => error,
        })
    }
}
