//! Bringing a model into memory, at the start and after each eviction.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Setup;
use crate::budget::{Lease, MIB, Permit, Tenant, trim_heap};
use crate::device::Device;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::Recipe;
use crate::ort::library::Runtime;
use crate::ort::session::{GpuShare, SessionOptions};
use crate::semif::encoder::{PromptEncoder, TOKENIZER, sha256};
use crate::semif::model::{CostModel, LanguageModel, LanguageNetwork, Past};
use crate::store::Store;
use crate::weights::file_size;

/// The version of converted graphs. Raise it with any change to what is written, or to a kernel's contract.
const FORMAT: u32 = 1;
/// A tokenizer's peak while it loads, for each byte of its file.
const TOKENIZER_GROWTH: u64 = 20;

pub(super) struct Host {
    pub setup: Setup,
    pub model: Arc<LanguageModel>,
    pub recipe: Recipe,
    pub tenant: Tenant,
    pub store: Store,
    /// CUDA's number for the device, or `None` for the CPU.
    pub gpu: Option<usize>,
    tokenizer_bytes: u64,
}

pub(super) struct LoadedScorer {
    pub encoder: PromptEncoder,
    pub network: LanguageNetwork,
    /// The last call's prefix.
    pub recent: Option<(Past, Lease)>,
    _lease: Lease,
}

impl Host {
    pub fn new(setup: Setup, runtime: &Runtime, store: &Store, tenant: Tenant) -> Result<Self> {
        let model = Arc::new(LanguageModel::open(&setup.source.folder)?);
        let recipe = setup.precision.recipe(&runtime.device, store.report())?;
        let gpu = match &runtime.device {
            Device::Cpu => None,
            Device::Cuda(gpu) => Some(gpu.ordinal),
        };
        let tokenizer_bytes = file_size(&setup.source.folder.join(TOKENIZER))? * TOKENIZER_GROWTH + 4 * MIB;
        Ok(Self { setup, model, recipe, tenant, store: store.clone(), gpu, tokenizer_bytes })
    }

    pub fn cost(&self) -> CostModel<'_> {
        CostModel { config: &self.model.config, recipe: self.recipe }
    }

    /// What host memory counts for: a GPU's ledger does not lend it.
    pub fn on_host(&self, bytes: u64) -> u64 {
        if self.gpu.is_some() { 0 } else { bytes }
    }

    /// The bytes of a [`LoadedScorer`], and of making one. The tokenizer has shed its scaffolding before the weights come.
    pub fn resident(&self) -> u64 {
        let weights = self.cost().resident().max(self.on_host(self.cost().conversion()));
        (weights + self.on_host(self.tokenizer_bytes / 2)).max(self.on_host(self.tokenizer_bytes))
    }

    /// Loads the model in a turn that has set room aside for it.
    pub fn load(&self, permit: &mut Permit) -> Result<LoadedScorer> {
        let Setup { source, prompt, threads, .. } = &self.setup;
        let encoder = PromptEncoder::open(&source.folder, prompt)?;
        let gpu = self.gpu.map(|ordinal| GpuShare { ordinal, bytes: self.tenant.cap() });
        let options = SessionOptions { gpu, threads: *threads, shares_budget: true };
        let key = self.key(encoder.slots());
        let load = |folder: PathBuf| {
            trim_heap();
            LanguageNetwork::load(self.model.clone(), self.recipe, &folder, &options)
        };
        let network = match load(self.converted(&key, encoder.slots())?) {
            // The cache notices a file of the wrong size, but not one that was overwritten.
            Err(error) if error.kind() == ErrorKind::Model => {
                self.store.forget_derived(&key)?;
                load(self.converted(&key, encoder.slots())?)?
            }
            loaded => loaded?,
        };
        trim_heap();
        Ok(LoadedScorer { encoder, network, recent: None, _lease: permit.keep_model() })
    }

    fn converted(&self, key: &str, slots: &[u32]) -> Result<PathBuf> {
        self.store.derived(key, |folder| {
            let (name, scheme) = (&self.setup.source.name, self.recipe.scheme.name());
            self.store.report().notice(&format!("converting {name} to {scheme}, once"));
            trim_heap();
            self.model.convert(self.recipe, slots, folder)
        })
    }

    fn key(&self, slots: &[u32]) -> String {
        let hash = sha256(&format!("{FORMAT} {} {:?} {slots:?}", self.model.fingerprint(), self.recipe));
        let label = Path::new(&self.setup.source.name).file_name().unwrap_or_default().to_string_lossy();
        format!("{}-{label}-{}", self.recipe.scheme.name(), &hash[..16])
    }
}
