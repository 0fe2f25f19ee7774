//! What a language model takes in memory, and what is loaded of it: a tokenizer and a network.

use std::sync::Arc;

use super::ScorerSettings;
use crate::budget::MIB;
use crate::digest::Key;
use crate::error::Result;
use crate::nn::recipe::Recipe;
use crate::ort::session::SessionOptions;
use crate::resident::{Conversion, Loader};
use crate::semif::encoder::{PromptEncoder, TOKENIZER};
use crate::semif::model::{Config, CostModel, LanguageModel, LanguageNetwork};
use crate::weights::file_size;

/// A tokenizer's peak while it loads, for each byte of its file.
const TOKENIZER_GROWTH: u64 = 20;

/// A language model on disk, and where it is to run.
pub(super) struct ScorerModel {
    pub setup: ScorerSettings,
    model: Arc<LanguageModel>,
    pub recipe: Recipe,
    pub loader: Loader,
    tokenizer_bytes: u64,
}

pub(super) struct LoadedScorer {
    pub encoder: PromptEncoder,
    pub network: LanguageNetwork,
}

impl ScorerModel {
    pub fn open(setup: ScorerSettings, loader: Loader) -> Result<Self> {
        let model = Arc::new(LanguageModel::open(&setup.source.folder)?);
        let recipe = setup.precision.recipe(&loader.runtime.device, loader.report())?;
        let tokenizer_bytes = file_size(&setup.source.folder.join(TOKENIZER))? * TOKENIZER_GROWTH + 4 * MIB;
        Ok(Self { setup, model, recipe, loader, tokenizer_bytes })
    }

    pub fn config(&self) -> &Config {
        &self.model.config
    }

    pub fn cost(&self) -> CostModel<'_> {
        CostModel { config: &self.model.config, recipe: self.recipe }
    }

    /// What `bytes` of host memory count for in the ledger. A GPU's ledger does not lend host memory.
    pub fn on_host(&self, bytes: u64) -> u64 {
        if self.loader.is_on_gpu() { 0 } else { bytes }
    }

    /// The bytes to lease for a [`LoadedScorer`], which must also cover making one.
    ///
    /// The tokenizer is loaded first, and half of its peak is freed again before the weights are converted or
    /// loaded. So the need is the larger of that peak, and of the other half beside the weights.
    pub fn resident(&self) -> u64 {
        let weights = self.cost().resident().max(self.on_host(self.cost().conversion()));
        (weights + self.on_host(self.tokenizer_bytes / 2)).max(self.on_host(self.tokenizer_bytes))
    }

    pub fn load(&self) -> Result<LoadedScorer> {
        let encoder = PromptEncoder::open(&self.setup.source.folder, &self.setup.prompt)?;
        // The graph holds the output rows of the answer letters alone, so it depends on their tokens.
        let slots = encoder.slots();
        let fingerprint =
            Key::default().with(&self.model.fingerprint).with(bytemuck::cast_slice(slots)).finish();
        // Even alone it gives memory back after each run, since no two calls have the same shapes.
        let options = SessionOptions { shares_budget: true, ..self.loader.session_options() };
        let network = self.loader.load(
            &Conversion { fingerprint, recipe: self.recipe },
            |folder| self.model.convert(self.recipe, slots, folder),
            |folder| LanguageNetwork::load(self.model.clone(), self.recipe, folder, &options),
        )?;
        Ok(LoadedScorer { encoder, network })
    }
}
