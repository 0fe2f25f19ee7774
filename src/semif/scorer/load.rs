//! What a language model takes in memory, and what is loaded of it: a tokenizer and a network.

use std::sync::{Arc, OnceLock};

use super::ScorerSettings;
use crate::budget::MIB;
use crate::digest::Key;
use crate::error::Result;
use crate::ort::session::SessionOptions;
use crate::resident::{Conversion, Loader};
use crate::semif::check::{self, SelfCheck};
use crate::semif::encoder::{PromptEncoder, TOKENIZER};
use crate::semif::model::{Config, CostModel, Form, LanguageModel, LanguageNetwork};
use crate::weights::file_size;

/// A tokenizer's peak while it loads, for each byte of its file.
const TOKENIZER_GROWTH: u64 = 20;

/// A language model on disk, and where it is to run.
pub(super) struct ScorerModel {
    pub setup: ScorerSettings,
    model: Arc<LanguageModel>,
    /// The form that is converted.
    fastest: Form,
    check: Option<SelfCheck>,
    /// What the self-check chose, once that is known.
    checked: OnceLock<Form>,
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
        let fastest = Form::fastest(recipe, &model.config, &loader.runtime.version);
        let check = SelfCheck::new(fastest, &model.fingerprint, &loader);
        let remembered = check.as_ref().and_then(|check| check.remembered(&loader));
        let checked = remembered.map(OnceLock::from).unwrap_or_default();
        Ok(Self { setup, model, fastest, check, checked, loader, tokenizer_bytes })
    }

    /// The form that runs. Before a self-check, it is the one that is hoped for.
    pub fn form(&self) -> Form {
        *self.checked.get().unwrap_or(&self.fastest)
    }

    pub fn config(&self) -> &Config {
        &self.model.config
    }

    pub fn cost(&self) -> CostModel<'_> {
        CostModel { config: &self.model.config, form: self.form() }
    }

    /// The working memory that the next load needs for a self-check.
    pub fn checking(&self) -> u64 {
        let working = |form| CostModel { form, ..self.cost() }.working(check::SIZE);
        let due = self.check.as_ref().filter(|_| self.checked.get().is_none());
        due.map_or(0, |check| working(check.plain).max(working(check.fused)))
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
        let key = Key::default().with(&self.model.fingerprint).with(bytemuck::cast_slice(slots));
        let fingerprint = if self.fastest.is_recent { key.with("recent") } else { key }.finish();
        // Even alone it gives memory back after each run, since no two calls have the same shapes.
        let options = SessionOptions { shares_budget: true, ..self.loader.session_options() };
        let network = self.loader.load(
            &Conversion { fingerprint, recipe: self.fastest.recipe, bytes: self.cost().resident() },
            |folder| self.model.convert(self.fastest, slots, folder),
            |folder| {
                let open = |form| LanguageNetwork::load(self.model.clone(), form, folder, &options);
                if let (Some(check), None) = (&self.check, self.checked.get()) {
                    let chosen = check.choose(&self.loader, &encoder, open)?;
                    self.checked.get_or_init(|| chosen);
                }
                open(self.form())
            },
        )?;
        Ok(LoadedScorer { encoder, network })
    }
}
