//! Starting a model in a given scheme: lease, convert once, load, warm up.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::fit::{self, Fit};
use crate::audio::SAMPLE_RATE;
use crate::budget::{Lease, Need, Permit, Tenant};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::library::Runtime;
use crate::ort::session::{GpuShare, SessionOptions};
use crate::report::Report;
use crate::speech::model::{Cost, Model, Network};
use crate::store::Store;

/// The version of converted graphs and stored verdicts. Raise it with any change to what is written.
const FORMAT: u32 = 2;

/// A model, and the device, cache and budget that it is to run with.
pub(crate) struct Host {
    pub model: Box<dyn Model>,
    /// What the user calls it.
    pub name: String,
    pub runtime: Runtime,
    pub store: Store,
    pub tenant: Tenant,
    pub threads: usize,
}

/// A model in memory, with its lease.
pub(super) struct Running {
    pub network: Box<dyn Network>,
    _lease: Lease,
}

/// A model that has just been loaded, in a turn with room for its largest run.
pub(super) struct Started {
    pub running: Running,
    pub scheme: Scheme,
    pub fit: Fit,
    pub permit: Permit,
}

impl Host {
    pub(super) fn report(&self) -> &dyn Report {
        self.store.report()
    }

    /// Loads the model for windows of `samples`, or the longest that fit.
    pub(super) fn start(&self, scheme: Scheme, samples: usize) -> Result<Started> {
        let fit = self.fit(scheme, samples)?;
        let need = Need::exactly(fit.cost.resident, fit.cost.working);
        let mut permit = self.tenant.admit(&self.label(scheme), need)?;
        let mut started = Started { running: self.load(scheme, &mut permit)?, scheme, fit, permit };
        if self.runtime.device != Device::Cpu {
            self.warm_up(&mut started)?;
        }
        Ok(started)
    }

    /// Loads the model in a turn that has set room aside for it.
    pub(super) fn load(&self, scheme: Scheme, permit: &mut Permit) -> Result<Running> {
        let gpu = match &self.runtime.device {
            Device::Cpu => None,
            Device::Cuda(gpu) => Some(GpuShare { ordinal: gpu.ordinal, bytes: self.tenant.cap() }),
        };
        let options = SessionOptions { gpu, threads: self.threads, shares_budget: self.tenant.has_company() };
        let load = |folder: PathBuf| self.model.load(self.recipe(scheme), &folder, options);
        let network = match load(self.converted(scheme)?) {
            // The cache notices a file of the wrong size, but not one that was overwritten.
            Err(error) if error.kind() == ErrorKind::Model && self.model.fingerprint().is_some() => {
                self.forget(scheme)?;
                load(self.converted(scheme)?)?
            }
            loaded => loaded?,
        };
        Ok(Running { network, _lease: permit.keep_model() })
    }

    /// The largest run that the budget allows now, or a refusal with both figures.
    pub(super) fn fit(&self, scheme: Scheme, samples: usize) -> Result<Fit> {
        let (cost, room) = (|samples, batch| self.cost(scheme, samples, batch), self.tenant.room());
        let fit = fit::largest(cost, samples, self.model.profile().batch, room);
        match fit.cost.total() {
            bytes if bytes > room => Err(self.tenant.refusal(&self.label(scheme), bytes)),
            _ => Ok(fit),
        }
    }

    pub(super) fn label(&self, scheme: Scheme) -> String {
        format!("{} in {}", self.name, self.model.precision(scheme))
    }

    /// Runs the largest shape, so that a GPU that loads the model but cannot run it fails now. Where the cost
    /// model was too hopeful, the fit shrinks until the allocator agrees.
    pub(super) fn warm_up(&self, started: &mut Started) -> Result<()> {
        loop {
            let Fit { samples, batch, cost } = started.fit;
            let error = match started.running.network.encode(&vec![&vec![0.0; samples][..]; batch]) {
                Err(error) if error.kind() == ErrorKind::Memory => error,
                other => return other.map(drop),
            };
            let bytes = cost.resident + cost.working / 4 * 3;
            started.fit = fit::largest(
                |samples, batch| self.cost(started.scheme, samples, batch),
                samples,
                batch,
                bytes,
            );
            if (started.fit.samples, started.fit.batch) == (samples, batch) {
                return Err(error);
            }
        }
    }

    pub(super) fn cost(&self, scheme: Scheme, samples: usize, batch: usize) -> Cost {
        let Cost { resident, working } = self.model.cost(self.recipe(scheme), samples, batch);
        // The pipeline holds the batch's audio, and a slice before it for retries.
        let audio = Scheme::Float.bytes((batch + 1) * samples);
        match self.runtime.device {
            Device::Cpu => Cost { resident, working: working + audio },
            Device::Cuda(_) => Cost { resident, working },
        }
    }

    fn recipe(&self, scheme: Scheme) -> Recipe {
        match self.runtime.device {
            Device::Cpu => Recipe::cpu(scheme),
            Device::Cuda(_) => Recipe::cuda(scheme),
        }
    }

    /// The folder of the model's graphs, which are made if they are not in the cache.
    fn converted(&self, scheme: Scheme) -> Result<PathBuf> {
        let Some(key) = self.conversion_key(scheme) else { return Ok(PathBuf::new()) };
        self.store.derived(&key, |folder| {
            self.report().notice(&format!("converting {} to {}, once", self.name, scheme.name()));
            self.model.convert(self.recipe(scheme), folder)
        })
    }

    /// Removes a conversion from the cache.
    pub(super) fn forget(&self, scheme: Scheme) -> Result<()> {
        self.conversion_key(scheme).map_or(Ok(()), |key| self.store.forget_derived(&key))
    }

    fn conversion_key(&self, scheme: Scheme) -> Option<String> {
        self.key(scheme.name(), &format!("{:?}", self.recipe(scheme)))
    }

    /// A name in the cache for something that depends on the model's files and on `detail`.
    pub(super) fn key(&self, kind: &str, detail: &str) -> Option<String> {
        let hash = Sha256::digest(format!("{FORMAT} {} {detail}", self.model.fingerprint()?));
        let hash: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let label = Path::new(&self.name).file_name().unwrap_or_default().to_string_lossy();
        let label: String =
            label.chars().filter(|c| c.is_ascii_alphanumeric() || "-._".contains(*c)).take(60).collect();
        Some(format!("{kind}-{label}-{hash}"))
    }

    /// The samples of the model's default slice.
    pub(super) fn full_slice(&self) -> usize {
        (self.model.profile().slice * SAMPLE_RATE as f64) as usize
    }

    pub(super) fn not_finite(&self) -> Error {
        ErrorKind::Model.error(format_args!(
            "{} gives numbers that are not finite; its weights may be damaged",
            self.name
        ))
    }
}
