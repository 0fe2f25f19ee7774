//! A folder in the cache that is made once, under a lock, and renamed into place.
//!
//! Beside an entry `NAME` lie `.NAME.lock` and, while it is being made, `.NAME.partial`. The system releases
//! the lock when its holder dies, so a partial folder whose lock is free has been abandoned.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::manifest::{Depth, Manifest, damage, sizes};
use super::{Cached, file_lock};
use crate::digest::digest;
use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::report::Report;

/// A kind of entry. Each kind has a folder of its own in the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shelf {
    Library,
    Detector,
    /// The only shelf whose partial folders outlive a failure, so that downloads resume.
    Model,
    Derived,
}

/// The place of one entry, which may not exist yet.
pub(crate) struct Entry {
    shelf: Shelf,
    name: String,
    /// The shelf's folder.
    parent: PathBuf,
    /// The entry's folder's name.
    stem: String,
}

impl Shelf {
    pub(super) const ALL: [Self; 4] = [Self::Library, Self::Detector, Self::Model, Self::Derived];

    fn noun(self) -> &'static str {
        match self {
            Self::Library => "library",
            Self::Detector => "detector",
            Self::Model => "model",
            Self::Derived => "derived",
        }
    }

    pub(super) fn list(self, layout: &Path) -> Vec<Cached> {
        let describe = |(folder, path): (String, PathBuf)| {
            let (name, problem) = match partial_stem(&folder) {
                Some(stem) => (stem.to_owned(), Some("unfinished: the next use completes it".to_owned())),
                None => (
                    Manifest::read(&path).map_or(folder, |manifest| manifest.name),
                    damage(&path, Depth::Glance)
                        .map(|damage| format!("{damage}: the next use repairs it"))
                        .or_else(|| {
                            damage(&path, Depth::Whole).map(|damage| {
                                format!("{damage}: delete this folder, and the next use makes it anew")
                            })
                        }),
                ),
            };
            let bytes = sizes(&path).map_or(0, |files| files.values().sum());
            Cached { name: format!("{} {name}", self.noun()), path, bytes, problem }
        };
        let mut entries: Vec<_> = folders(&layout.join(self.noun())).map(describe).collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries
    }
}

impl Entry {
    pub(super) fn new(layout: &Path, shelf: Shelf, name: &str) -> Self {
        Self { shelf, name: name.to_owned(), parent: layout.join(shelf.noun()), stem: stem(name) }
    }

    /// The folder, if it is there and whole.
    pub fn get(&self) -> Option<PathBuf> {
        Some(self.path()).filter(|path| damage(path, Depth::Glance).is_none())
    }

    /// The folder, which `make` first fills if it is missing or damaged.
    pub fn get_or_make(
        &self,
        report: &dyn Report,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.get().map_or_else(|| self.make_unless_whole(report, make), Ok)
    }

    /// The same, for an entry that is thought to be missing or damaged. Every byte of it is checked.
    pub(super) fn make_unless_whole(
        &self,
        report: &dyn Report,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let _lock = self.lock(report)?;
        let (path, partial) = (self.path(), self.parent.join(format!(".{}.partial", self.stem)));
        let resumes = self.shelf == Shelf::Model;
        match damage(&path, Depth::Whole) {
            // Whoever held the lock made it.
            None => return Ok(path),
            Some(damage) if path.exists() => {
                report.notice(&format!("repairing the cached {}: {damage}", self.name));
                if !(resumes && salvage(&path, &partial).is_ok()) {
                    remove(&path)?;
                }
            }
            Some(_) => {}
        }
        if !resumes {
            remove(&partial)?;
            self.sweep();
        }
        fs::create_dir_all(&partial).map_err(cannot_write(&partial))?;
        let made = make(&partial).and_then(|()| {
            Manifest::write(&partial, &self.name)
                .and_then(|()| fs::rename(&partial, &path))
                .map_err(cannot_write(&path))
        });
        // The failure being returned matters more than one in tidying up.
        if made.is_err() && !(resumes && holds_data(&partial)) {
            let _ = remove(&partial);
        }
        made.map(|()| path)
    }

    /// Checks every byte, and says what is wrong. The files at fault are removed, so that the next use sees it too.
    pub(super) fn drop_damaged_files(&self) -> Option<String> {
        let folder = self.path();
        let manifest = Manifest::read(&folder)?;
        let faults: Vec<_> = manifest.faults(&folder, Depth::Whole).collect();
        if faults.is_empty() {
            // The cache may be read-only.
            let _ = manifest.add_checksums(&folder);
        }
        faults.iter().for_each(|(file, _)| drop(fs::remove_file(folder.join(file))));
        faults.into_iter().next().map(|(_, fault)| fault)
    }

    pub(super) fn forget(&self, report: &dyn Report) -> Result<()> {
        let _lock = self.lock(report)?;
        remove(&self.path())
    }

    fn path(&self) -> PathBuf {
        self.parent.join(&self.stem)
    }

    fn lock(&self, report: &dyn Report) -> Result<File> {
        file_lock::take(&self.lock_path(&self.stem), &self.name, report)
            .context(ErrorKind::Storage, format_args!("cannot write the cache {}", self.parent.display()))
            .map_err(|error| error.advising("TRANSCRIBE_CACHE chooses another folder"))
    }

    /// The lock of the entry on this shelf whose folder is called `stem`.
    fn lock_path(&self, stem: &str) -> PathBuf {
        self.parent.join(format!(".{stem}.lock"))
    }

    /// Removes the partial folders that killed processes left on this shelf.
    fn sweep(&self) {
        for (folder, path) in folders(&self.parent) {
            if let Some(stem) = partial_stem(&folder)
                && let Some(_lock) = file_lock::take_if_free(&self.lock_path(stem))
            {
                let _ = remove(&path);
            }
        }
    }
}

/// The name of an entry's folder: a readable form of its `name`, then a hash of it.
///
/// The readable part holds no separator and no leading dot, so the folder cannot lie outside the shelf. Two names may
/// have the same readable part, or ones that differ only in case, and the hash keeps their folders apart.
fn stem(name: &str) -> String {
    let tame = |c: char| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' };
    let readable: String = name.trim_start_matches('.').chars().take(64).map(tame).collect();
    format!("{readable}-{}", hex::encode(&Sha256::digest(name)[..8]))
}

/// For a file of an entry, a name for its contents that is the same in every copy of the cache.
pub(crate) fn identity(file: &Path) -> Option<String> {
    let (folder, name) = (file.parent()?, file.file_name()?);
    let manifest = Manifest::read(folder).filter(|manifest| manifest.files.contains_key(Path::new(name)))?;
    // A folder that was copied out under another name is its owner's to edit.
    if !folder.ends_with(stem(&manifest.name)) {
        return None;
    }
    serde_json::to_vec(&(name.to_str()?, manifest)).ok().map(digest)
}

/// Makes the sound files of a damaged `folder` the start of `partial`, so that only the others are fetched again.
fn salvage(folder: &Path, partial: &Path) -> io::Result<()> {
    let manifest = Manifest::read(folder).ok_or(io::ErrorKind::InvalidData)?;
    let faulty: Vec<_> = manifest.faults(folder, Depth::Whole).map(|(file, _)| file).collect();
    for file in sizes(folder)?.into_keys() {
        if !manifest.files.contains_key(&file) || faulty.contains(&&file) {
            fs::remove_file(folder.join(file))?;
        }
    }
    fs::rename(folder, partial)
}

fn partial_stem(folder: &str) -> Option<&str> {
    folder.strip_prefix('.')?.strip_suffix(".partial")
}

/// The names and paths of the folders in `parent`.
fn folders(parent: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let children = fs::read_dir(parent).into_iter().flatten().flatten();
    children
        .map(|child| (child.file_name().to_string_lossy().into_owned(), child.path()))
        .filter(|(_, path)| path.is_dir())
}

fn holds_data(folder: &Path) -> bool {
    sizes(folder).is_ok_and(|files| files.values().any(|&size| size > 0))
}

/// Removes a folder that may not exist.
pub(super) fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cannot_write(folder)(cause)),
        _ => Ok(()),
    }
}
