//! Converting a model once, and opening what was converted.

use std::cell::Cell;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use crate::budget::{Tenant, trim_heap};
use crate::device::Device;
use crate::digest::Key;
use crate::error::Result;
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

    /// Has `open` load the conversion's folder, which `write` first fills if it is not in the cache, or is damaged.
    pub fn load<T>(
        &self,
        conversion: &Conversion,
        write: impl Fn(&Path) -> Result<()>,
        open: impl Fn(&Path) -> Result<T>,
    ) -> Result<T> {
        nn::checked_form()?;
        let (entry, is_new) = (self.conversion_entry(conversion), Cell::new(false));
        let convert = |folder: &Path| {
            is_new.set(true);
            self.convert(conversion, folder, &write)
        };
        let folder = self.store.derived(&entry, convert)?;
        if is_new.get() {
            return open(&folder);
        }
        // Damaged weights load as well as sound ones, and give other words. Reading them through beside the loading
        // adds little to a start.
        let (opened, damage) = thread::scope(|threads| {
            let check = || Store::damage_in(&folder);
            let checking = thread::Builder::new().spawn_scoped(threads, check);
            (open(&folder), checking.ok().and_then(|checking| checking.join().ok()).unwrap_or_else(check))
        });
        if damage.is_none() {
            return opened;
        }
        drop(opened);
        open(&self.store.repaired_derived(&entry, convert)?)
    }

    fn convert(
        &self,
        conversion: &Conversion,
        folder: &Path,
        write: impl Fn(&Path) -> Result<()>,
    ) -> Result<()> {
        // Damage that was converted would pass every later check.
        self.store.check_model(&self.name)?;
        self.report().notice(&format!(
            "converting {} to {}, once",
            self.name,
            conversion.recipe.scheme.name()
        ));
        trim_heap();
        let step = Step::begin(self.report(), format!("converting {}", self.name));
        watching(folder, |bytes| step.reached(bytes as f64 / conversion.bytes as f64), || write(folder))?;
        trim_heap();
        Ok(())
    }

    /// Removes a conversion from the cache.
    pub fn forget(&self, conversion: &Conversion) -> Result<()> {
        self.store.forget_derived(&self.conversion_entry(conversion))
    }

    /// A name in the cache for something of this model's that depends on `key`.
    pub fn entry(&self, kind: &str, key: Key) -> String {
        // Every spelling of a hub name gives one label, and so shares its conversions.
        let name = self.name.split('@').next().unwrap_or_default().to_lowercase();
        let label = Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::budget::Ledger;
    use crate::error::cannot_write;
    use crate::nn::recipe::Scheme;
    use crate::report::Recorded;
    use crate::store::Shelf;

    fn loader(name: &str, cache: &Path, report: Arc<Recorded>) -> Loader {
        Loader {
            name: name.into(),
            runtime: crate::testing::runtime(),
            store: Store::at(cache, "", report),
            tenant: Ledger::fixed(u64::MAX).tenant("speech", u64::MAX),
            threads: 1,
        }
    }

    fn conversion() -> Conversion {
        Conversion { fingerprint: "a".into(), recipe: Recipe::cpu(Scheme::Float), bytes: 1 }
    }

    #[test]
    fn a_fetched_model_that_has_changed_is_not_converted() {
        let cache = tempfile::tempdir().unwrap();
        let loader = loader("owner/name", cache.path(), Arc::default());
        let fill = |folder: &Path, byte| {
            fs::write(folder.join("weights"), vec![byte; 5 << 20]).map_err(cannot_write(folder))
        };
        let entry = loader.store.entry(Shelf::Model, "owner/name@main");
        fill(&entry.get_or_make(loader.report(), |folder| fill(folder, 7)).unwrap(), 8).unwrap();
        let error = loader.load(&conversion(), |_| Ok(()), |_| Ok(())).unwrap_err();
        assert!(error.to_string().contains("owner/name is damaged: weights has changed"), "{error}");
    }

    #[test]
    fn large_weights_that_changed_but_kept_their_size_are_converted_again() {
        let (cache, report) = (tempfile::tempdir().unwrap(), Arc::new(Recorded::default()));
        let (loader, conversion) = (loader("model", cache.path(), report.clone()), conversion());
        let sound = vec![7; 5 << 20];
        let write = |folder: &Path| fs::write(folder.join("weights"), &sound).map_err(cannot_write(folder));
        let open = |folder: &Path| Ok((folder.join("weights"), fs::read(folder.join("weights")).unwrap()));
        let (path, mut weights) = loader.load(&conversion, write, open).unwrap();
        weights[3_000_001] ^= 1;
        fs::write(path, weights).unwrap();
        for _ in 0..2 {
            assert!(loader.load(&conversion, write, open).unwrap().1 == sound);
        }
        let said = report.text();
        assert!(said.matches("converting").count() == 2 && said.contains("weights has changed"), "{said}");
    }
}
