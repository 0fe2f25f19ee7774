//! Llama and Qwen3.5, as far as the logits of the answer letters.

mod config;
mod cost;
mod form;
mod gpu_cost;
mod graph;
mod network;
mod past;

use std::path::Path;

pub(super) use self::config::Config;
pub(crate) use self::config::is_language_model;
pub(super) use self::cost::{CallSize, CostModel, SHORTEST_ROW};
pub(super) use self::form::Form;
pub(super) use self::network::{Forward, LanguageNetwork};
pub(super) use self::past::Past;
use crate::digest::Key;
use crate::error::Result;
use crate::weights::Weights;

/// A model on disk, in the `transformers` layout.
pub(super) struct LanguageModel {
    pub config: Config,
    /// Changes when the files do.
    pub fingerprint: String,
    weights: Weights,
    /// What the names of the decoder's tensors start with.
    root: &'static str,
}

impl LanguageModel {
    pub fn open(folder: &Path) -> Result<Self> {
        let (config, weights) = (Config::read(&folder.join("config.json"))?, Weights::open_folder(folder)?);
        let is_multimodal = weights.has("model.language_model.embed_tokens.weight");
        let root = if is_multimodal { "model.language_model" } else { "model" };
        let fingerprint =
            Key::default().with(weights.fingerprint()).with_files(folder, &["config.json"]).finish();
        Ok(Self { config, fingerprint, weights, root })
    }

    /// `[tokens, hidden]`, read from the file: a prompt needs few of the table's rows, so it is never loaded.
    fn embeddings(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        self.table_rows(&format!("{}.embed_tokens.weight", self.root), tokens)
    }

    fn table_rows(&self, name: &str, tokens: &[u32]) -> Result<Vec<f32>> {
        self.weights.rows(name, [self.config.vocabulary, self.config.hidden], tokens)
    }
}
