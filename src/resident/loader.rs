//! Converting a model once, and opening what was converted.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use crate::budget::{Tenant, trim_heap};
use crate::device::Device;
use crate::digest::Key;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::Recipe;
use crate::nn::{self, custom_ops};
use crate::ort::arena::GpuShare;
use crate::ort::library::Runtime;
use crate::ort::session::SessionOptions;
use crate::report::{Report, Step};
use crate::store::Store;

/// The version of every model's converted graphs and of stored verdicts. Raise it with any change to what is
/// written, or to a kernel's contract.
pub(crate) const FORMAT: u32 = 7;
/// Characters of a model's name that go into the names of its entries in the cache.
const LONGEST_LABEL: usize = 60;

/// The device, cache and budget that one model is to run with.
#[derive(Clone)]
pub(crate) struct Loader {
    /// What the user calls the model.
    pub name: String,
    pub runtime: Runtime,
    pub store: Store,
    pub tenant: Tenant,
    pub threads: usize,
}

/// One set of graphs that can be made from a model.
pub(crate) struct Conversion {
    /// Changes with everything that goes into the graphs, beside the recipe.
    pub fingerprint: String,
    pub recipe: Recipe,
    /// About how much will be written, to show progress by.
    pub bytes: u64,
}

impl Loader {
    pub fn report(&self) -> &dyn Report {
        self.store.report()
    }

    pub fn is_on_gpu(&self) -> bool {
        self.runtime.device != Device::Cpu
    }

    /// How the model's graphs are to run.
    pub fn session_options(&self) -> SessionOptions {
        let gpu = match &self.runtime.device {
            Device::Cpu => None,
            Device::Cuda(gpu) => Some(GpuShare {
                ordinal: gpu.ordinal,
                budget: self.tenant.ledger_id(),
                bytes: self.tenant.ledger_cap(),
            }),
        };
        SessionOptions {
            gpu,
            threads: self.threads,
            shares_budget: self.tenant.has_company(),
            custom_ops: Some(custom_ops::domain),
        }
    }

    /// Has `open` load the conversion's folder, which `write` first fills if it is not in the cache.
    pub fn load<T>(
        &self,
        conversion: &Conversion,
        write: impl Fn(&Path) -> Result<()>,
        open: impl Fn(&Path) -> Result<T>,
    ) -> Result<T> {
        nn::checked_form()?;
        let attempt = || {
            let folder = self.store.derived(&self.conversion_entry(conversion), |folder| {
                let scheme = conversion.recipe.scheme.name();
                self.report().notice(&format!("converting {} to {scheme}, once", self.name));
                trim_heap();
                let step = Step::begin(self.report(), format!("converting {}", self.name));
                watching(
                    folder,
                    |bytes| step.reached(bytes as f64 / conversion.bytes as f64),
                    || write(folder),
                )
            })?;
            trim_heap();
            Result::Ok(folder)
        };
        let folder = attempt()?;
        match open(&folder) {
            // The cache notices a file of the wrong size, but not one that was overwritten.
            Err(error) if error.kind() == ErrorKind::Model => {
                self.forget(conversion)?;
                open(&attempt()?)
            }
            opened => opened,
        }
    }

    /// Removes a conversion from the cache.
    pub fn forget(&self, conversion: &Conversion) -> Result<()> {
        self.store.forget_derived(&self.conversion_entry(conversion))
    }

    /// A name in the cache for something of this model's that depends on `key`.
    pub fn entry(&self, kind: &str, key: Key) -> String {
        let label = Path::new(&self.name).file_name().unwrap_or_default().to_string_lossy();
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-._".contains(*c);
        let label: String = label.chars().filter(is_plain).take(LONGEST_LABEL).collect();
        format!("{kind}-{label}-{}", &key.with(FORMAT.to_le_bytes()).finish()[..16])
    }

    fn conversion_entry(&self, Conversion { fingerprint, recipe, .. }: &Conversion) -> String {
        self.entry(recipe.scheme.name(), Key::default().with(fingerprint).with(recipe.key()))
    }
}

/// Does `work`, and meanwhile tells `show` how many bytes are in `folder`, a few times a second.
fn watching<T>(folder: &Path, show: impl Fn(u64) + Send, work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    let watch = move || {
        while done.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
            let files = fs::read_dir(folder).into_iter().flatten().flatten();
            show(files.filter_map(|file| fs::metadata(file.path()).ok()).map(|file| file.len()).sum());
        }
    };
    thread::scope(|threads| {
        // Without a thread there is no progress to see, and the work goes on.
        let (_watcher, _working) = (thread::Builder::new().spawn_scoped(threads, watch), working);
        work()
    })
}
