//! Starting a speech model in a given scheme: fit it to the budget, load it, warm it up.

use std::path::Path;
use std::sync::Arc;

use super::fit::{self, Fit};
use crate::audio::SAMPLE_RATE;
use crate::budget::{Need, Permit};
use crate::error::{Error, ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::resident::{Conversion, Loader, Resident};
use crate::speech::model::{Cost, Model, Network};

/// A speech model on disk, and where it is to run.
pub(crate) struct EngineSetup {
    pub model: Arc<dyn Model>,
    pub loader: Loader,
}

/// A model that has just been loaded, with a permit for its largest run.
pub(super) struct Started {
    pub resident: Resident<Box<dyn Network>>,
    pub scheme: Scheme,
    pub fit: Fit,
    pub permit: Permit,
}

impl EngineSetup {
    /// Loads the model for windows of `samples`, or the longest that fit.
    pub(super) fn start(&self, scheme: Scheme, samples: usize) -> Result<Started> {
        let fit = self.fit(scheme, samples)?;
        let need = Need::exactly(fit.cost.resident, fit.cost.working);
        let permit = self.loader.tenant.admit(&self.label(scheme), need)?;
        let mut started = Started { resident: Resident::new(&self.loader.tenant), scheme, fit, permit };
        self.with_network(&mut started, |_| Ok(()))?;
        if self.loader.is_on_gpu() {
            self.warm_up(&mut started)?;
        }
        Ok(started)
    }

    pub(super) fn with_network<T>(
        &self,
        Started { resident, scheme, permit, .. }: &mut Started,
        work: impl FnOnce(&dyn Network) -> Result<T>,
    ) -> Result<T> {
        resident.with(permit, || self.load(*scheme), |held, _| work(&*held.model))
    }

    pub(super) fn load(&self, scheme: Scheme) -> Result<Box<dyn Network>> {
        crate::ort::library::load_cudnn(&self.loader.store, &self.loader.runtime)?;
        let recipe = self.recipe(scheme);
        let open = |folder: &Path| self.model.load(recipe, folder, self.loader.session_options());
        match self.conversion(scheme) {
            Some(conversion) => {
                self.loader.load(&conversion, |folder| self.model.convert(recipe, folder), open)
            }
            // An export runs from its own files, and ignores the folder.
            None => open(Path::new("")),
        }
    }

    /// Removes a conversion from the cache.
    pub(super) fn forget(&self, scheme: Scheme) -> Result<()> {
        self.conversion(scheme).map_or(Ok(()), |conversion| self.loader.forget(&conversion))
    }

    /// The largest run that the budget allows now, or a refusal with both figures.
    pub(super) fn fit(&self, scheme: Scheme, samples: usize) -> Result<Fit> {
        let (cost, room) = (|samples, batch| self.cost(scheme, samples, batch), self.loader.tenant.room());
        let fit = fit::largest(cost, samples, self.model.profile().batch, room);
        match fit.cost.total() {
            bytes if bytes > room => Err(self.loader.tenant.refusal(&self.label(scheme), bytes)),
            _ => Ok(fit),
        }
    }

    /// Runs the largest shape, so that a GPU that loads the model but cannot run it fails now. Where the cost
    /// model was too hopeful, the fit shrinks by a quarter at a time until the allocator agrees.
    pub(super) fn warm_up(&self, started: &mut Started) -> Result<()> {
        loop {
            let (Fit { samples, batch, cost }, scheme) = (started.fit, started.scheme);
            let silence = vec![0.0; samples];
            let error = match self.with_network(started, |network| network.encode(&vec![&silence[..]; batch]))
            {
                Err(error) if error.kind() == ErrorKind::Memory => error,
                other => return other.map(drop),
            };
            let bytes = cost.resident + cost.working / 4 * 3;
            started.fit =
                fit::largest(|samples, batch| self.cost(scheme, samples, batch), samples, batch, bytes);
            if (started.fit.samples, started.fit.batch) == (samples, batch) {
                return Err(error);
            }
        }
    }

    pub(super) fn cost(&self, scheme: Scheme, samples: usize, batch: usize) -> Cost {
        let Cost { resident, working } = self.model.cost(self.recipe(scheme), samples, batch);
        // The pipeline holds the batch's audio, and a slice before it for retries, in host memory.
        let audio = if self.loader.is_on_gpu() { 0 } else { Scheme::Float.bytes((batch + 1) * samples) };
        Cost { resident, working: working + audio }
    }

    /// What a refusal calls the model.
    pub(super) fn label(&self, scheme: Scheme) -> String {
        format!("{} in {}", self.loader.name, self.model.precision(scheme))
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

    fn recipe(&self, scheme: Scheme) -> Recipe {
        if self.loader.is_on_gpu() { Recipe::cuda(scheme) } else { Recipe::cpu(scheme) }
    }

    fn conversion(&self, scheme: Scheme) -> Option<Conversion> {
        Some(Conversion { fingerprint: self.model.fingerprint()?, recipe: self.recipe(scheme) })
    }
}
