//! Starting a speech model in a given recipe: fit it to the budget and load it.

use std::path::Path;
use std::sync::Arc;

use super::fit::{self, Fit};
use super::precision::Precision;
use crate::audio::SAMPLE_RATE;
use crate::budget::{MIB, Need, Permit};
use crate::device::{Allowance, Device};
use crate::digest::Key;
use crate::error::{Error, ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::library::{self, Runtime};
use crate::resident::{Conversion, Loader, Resident};
use crate::speech::model::{Cost, Model, Network};

/// Slices in the largest batch that any budget gets on a GPU: 24,000 rows for each product, which fill any card.
const GPU_BATCH: usize = 16;

/// A speech model on disk, and where it is to run.
pub(crate) struct EngineSetup {
    pub model: Arc<dyn Model>,
    pub loader: Loader,
}

/// A model that has just been loaded, with a permit for its largest run.
pub(super) struct Started {
    pub resident: Resident<Box<dyn Network>>,
    pub recipe: Recipe,
    pub fit: Fit,
    pub permit: Permit,
}

impl EngineSetup {
    /// Loads the model for windows of `samples`, or the longest that fit.
    pub(super) fn start(&self, recipe: Recipe, samples: usize) -> Result<Started> {
        let fit = self.fit(recipe, samples)?;
        let need = Need::exactly(fit.cost.resident, fit.cost.working);
        let permit = self.loader.tenant.admit(&self.label(recipe), need)?;
        let mut started = Started { resident: Resident::new(&self.loader.tenant), recipe, fit, permit };
        self.with_network(&mut started, |_| Ok(()))?;
        Ok(started)
    }

    pub(super) fn with_network<T>(
        &self,
        Started { resident, recipe, permit, .. }: &mut Started,
        work: impl FnOnce(&dyn Network) -> Result<T>,
    ) -> Result<T> {
        resident.with(permit, || self.load(*recipe), |held, _| work(&*held.model))
    }

    pub(super) fn load(&self, recipe: Recipe) -> Result<Box<dyn Network>> {
        if !self.model.profile().is_built_for_gpu {
            library::load_cudnn(&self.loader.store, &self.loader.runtime)?;
        }
        let open = |folder: &Path| self.model.load(recipe, folder, self.loader.session_options());
        match self.conversion(recipe) {
            Some(conversion) => {
                self.loader.load(&conversion, |folder| self.model.convert(recipe, folder), open)
            }
            // An export runs from its own files, and ignores the folder.
            None => open(Path::new("")),
        }
    }

    /// Removes a conversion from the cache.
    pub(super) fn forget(&self, recipe: Recipe) -> Result<()> {
        self.conversion(recipe).map_or(Ok(()), |conversion| self.loader.forget(&conversion))
    }

    /// The largest run that the budget allows now, or a refusal with both figures.
    pub(super) fn fit(&self, recipe: Recipe, samples: usize) -> Result<Fit> {
        let (cost, room) = (|samples, batch| self.cost(recipe, samples, batch), self.loader.tenant.room());
        let fit = fit::largest(cost, samples, self.largest_batch(), room);
        match fit.cost.total() {
            bytes if bytes > room => Err(self.loader.tenant.refusal(&self.label(recipe), bytes)),
            _ => Ok(fit),
        }
    }

    pub(super) fn cost(&self, recipe: Recipe, samples: usize, batch: usize) -> Cost {
        let Cost { resident, working } = self.model.cost(recipe, samples, batch);
        // The pipeline holds the audio of the batches under way, and a slice before them for retries, in host memory.
        let audio = if self.loader.is_on_gpu() {
            0
        } else {
            Scheme::Float.bytes((self.calls() * batch + 1) * samples)
        };
        // Each thread of our kernels has working memory of its own.
        let scratch = if recipe.has_own_kernels() { self.loader.threads as u64 * MIB } else { 0 };
        Cost { resident, working: working + audio + scratch }
    }

    /// What a refusal calls the model.
    pub(super) fn label(&self, recipe: Recipe) -> String {
        format!("{} in {}", self.loader.name, self.model.precision(recipe.scheme))
    }

    /// The samples of the model's default slice.
    pub(super) fn full_slice(&self) -> usize {
        (self.model.profile().slice * SAMPLE_RATE as f64) as usize
    }

    pub(super) fn not_finite(&self) -> Error {
        let name = &self.loader.name;
        ErrorKind::Model
            .error(format_args!("{name} gives numbers that are not finite; its weights may be damaged"))
    }

    /// The recipe for `scheme` on this device, with none of a GPU's fused operators.
    pub(super) fn plain(&self, scheme: Scheme) -> Recipe {
        if self.loader.is_on_gpu() { Recipe::cuda(scheme) } else { Recipe::cpu(scheme) }
    }

    /// The recipe that the model runs in, unless the self-check finds against it.
    pub(super) fn expected_recipe(&self, precision: Precision) -> Recipe {
        let (model, device) = (&*self.model, &self.loader.runtime.device);
        Recipe {
            scheme: precision.expected_scheme(model, device),
            ..precision.candidates(model, device).fastest()
        }
    }

    /// The same model on the CPU, in whatever memory the host has free.
    pub(super) fn on_cpu(&self) -> Self {
        let runtime = Runtime { device: Device::Cpu, ..self.loader.runtime.clone() };
        let tenant = Allowance::new(None).ledger(&Device::Cpu).tenant("speech", u64::MAX);
        Self { model: self.model.clone(), loader: Loader { runtime, tenant, ..self.loader.clone() } }
    }

    /// A name in the cache for what was found out about this model on this device and runtime, and depends on `key`.
    pub(super) fn entry(&self, kind: &str, key: Key) -> String {
        let Runtime { device, version, .. } = &self.loader.runtime;
        let model = self.model.fingerprint().unwrap_or_else(|| self.loader.name.clone());
        self.loader.entry(kind, key.with(model).with(device.name()).with(version))
    }

    /// The most full slices that are worth running at once.
    pub(super) fn largest_batch(&self) -> usize {
        let profile = self.model.profile();
        if self.loader.is_on_gpu() && profile.is_built_for_gpu { GPU_BATCH } else { profile.batch }
    }

    /// How many batches are worth having under way at once: one in the encoder, and the rest being decoded.
    pub(super) fn calls(&self) -> usize {
        if self.loader.is_on_gpu() { 3 } else { 2 }
    }

    fn conversion(&self, recipe: Recipe) -> Option<Conversion> {
        let bytes = self.model.cost(recipe, self.full_slice(), 1).resident;
        Some(Conversion { fingerprint: self.model.fingerprint()?, recipe, bytes })
    }
}
