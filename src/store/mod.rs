//! The cache on disk, and the ways things get into it.
//!
//! Every entry is a folder that appears whole or not at all, so processes can share the cache and a cached
//! entry is used without a request, a lock or a write.

mod detector;
mod download;
mod entry;
mod file_lock;
mod hub;
mod hub_home;
mod manifest;
mod name;
mod pins;
mod retry;
mod spare;
#[cfg(test)]
mod tests;
pub(crate) mod wheels;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use download::{Downloader, download, sha256_of};
pub(crate) use entry::{Shelf, identity};
pub(crate) use hub::{is_parakeet, is_pinned_parakeet};
pub(crate) use name::hub_name;
pub(crate) use pins::{PARAKEET, PinnedFile, QWEN, SEGMENTATION, WAV2VEC2, WESPEAKER};

use self::manifest::Depth;
use crate::error::{Context, ErrorKind, Result};
use crate::report::Report;

/// The folder under the root that holds this layout. Another layout gets another folder.
const LAYOUT: &str = "v1";

/// The cache of models, converted graphs and libraries.
#[derive(Clone)]
pub(crate) struct Store {
    root: PathBuf,
    /// A second root for what this machine makes, if the first is read-only.
    spare: Option<PathBuf>,
    hub: hub::Hub,
    report: Arc<dyn Report>,
}

/// One entry of the cache.
#[derive(Debug, Clone)]
pub(crate) struct Cached {
    /// Its kind and name, such as "model facebook/wav2vec2-base-960h".
    pub name: String,
    pub path: PathBuf,
    pub bytes: u64,
    /// What is wrong with it and what to do, if anything.
    pub problem: Option<String>,
}

impl Store {
    /// The user's cache: `TRANSCRIBE_CACHE`, else `transcribe` in the platform's cache folder.
    pub fn open(report: Arc<dyn Report>) -> Result<Self> {
        let root = match std::env::var_os("TRANSCRIBE_CACHE").filter(|root| !root.is_empty()) {
            Some(root) => PathBuf::from(root),
            None => dirs::cache_dir()
                .ok_or_else(|| {
                    ErrorKind::Setting.error("this user has no cache folder: set TRANSCRIBE_CACHE")
                })?
                .join("transcribe"),
        };
        let root =
            std::path::absolute(root).context(ErrorKind::Setting, "cannot resolve TRANSCRIBE_CACHE")?;
        let is_read_only =
            root.join(LAYOUT).exists() && spare::is_read_only(&root.join(LAYOUT).join("derived"));
        let spare = is_read_only.then(spare::find).flatten();
        Ok(Self { root, spare, hub: hub::Hub::from_environment(), report })
    }

    /// A cache in `root` that fetches models from `endpoint`, with no token.
    #[cfg(test)]
    pub fn at(root: impl Into<PathBuf>, endpoint: &str, report: Arc<dyn Report>) -> Self {
        Self { root: root.into(), spare: None, hub: hub::Hub::at(endpoint), report }
    }

    /// The folder that holds everything. Deleting it is safe.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where conversions, checkpoints and receipts go instead, if the cache is read-only.
    pub fn spare(&self) -> Option<&Path> {
        self.spare.as_deref()
    }

    /// The folder for the checkpoints of unfinished commands.
    pub fn checkpoints(&self) -> PathBuf {
        self.writable().join("checkpoints")
    }

    /// The folder for the notes of which transcripts were written.
    pub fn receipts(&self) -> PathBuf {
        self.writable().join("receipts")
    }

    /// The folder of those that were written before the cache became read-only, if it is.
    pub fn read_only_receipts(&self) -> Option<PathBuf> {
        self.spare.as_ref().map(|_| self.root.join(LAYOUT).join("receipts"))
    }

    /// Where notices and download progress go.
    pub fn report(&self) -> &dyn Report {
        &*self.report
    }

    /// The same, for what outlives a borrow of the store.
    pub fn shared_report(&self) -> Arc<dyn Report> {
        self.report.clone()
    }

    /// The folder stored under `key`. If there is none, or it is damaged, `make` fills an empty one.
    ///
    /// That folder is renamed afterwards, so its files must refer to each other by relative paths.
    pub fn derived(&self, key: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.cached_derived(key).map_or_else(|| self.repaired_derived(key, make), Ok)
    }

    /// What is wrong in a folder that [`Store::derived`] gave. That looks only at the size of a large file, and this
    /// reads every byte.
    pub fn damage_in(folder: &Path) -> Option<String> {
        manifest::damage(folder, Depth::Whole)
    }

    /// [`Store::derived`], after [`Store::damage_in`] has found something.
    pub fn repaired_derived(&self, key: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.writable_derived(key).make_unless_whole(self.report(), |folder| {
            if let Some(spare) = &self.spare {
                let (root, spare) = (self.root.display(), spare.display());
                self.report().notice(&format!("the cache {root} is read-only, so {key} is kept in {spare}"));
            }
            make(folder)
        })
    }

    /// What [`Store::derived`] stored under `key`, if it is whole.
    pub fn cached_derived(&self, key: &str) -> Option<PathBuf> {
        self.writable_derived(key).get().or_else(|| self.entry(Shelf::Derived, key).get())
    }

    /// Removes what [`Store::derived`] stored under `key`, if anything. What a read-only cache holds stays.
    pub fn forget_derived(&self, key: &str) -> Result<()> {
        self.writable_derived(key).forget(self.report())
    }

    /// Every entry, with unfinished downloads, by kind and then by name. Each is read through, to check it.
    pub fn cached(&self) -> Vec<Cached> {
        Shelf::ALL.into_iter().flat_map(|shelf| shelf.list(&self.root.join(LAYOUT))).collect()
    }

    pub(crate) fn entry(&self, shelf: Shelf, name: &str) -> entry::Entry {
        entry::Entry::new(&self.root.join(LAYOUT), shelf, name)
    }

    fn writable_derived(&self, key: &str) -> entry::Entry {
        entry::Entry::new(&self.writable(), Shelf::Derived, key)
    }

    /// The layout's folder for what this machine makes.
    fn writable(&self) -> PathBuf {
        self.spare.as_ref().unwrap_or(&self.root).join(LAYOUT)
    }
}
