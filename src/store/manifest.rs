//! The list of what a finished entry held, by which damage is found.
//!
//! The checksum is CRC-32. It is meant for accidents, and is worked out faster than the page cache gives up the bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::download::sha256_of;
use super::pins;
use crate::{atomic, walk};

const FILE: &str = ".manifest.json";
/// The checksums of an entry whose manifest has none. They lie apart, since conversions are named after the manifest.
const LATE_SUMS: &str = ".crc32.json";
const VERSION: u32 = 1;
/// A file up to this size takes about a millisecond to check.
pub(super) const SMALL: u64 = 4 << 20;

/// How closely an entry is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// The size of every file, and the contents of the small ones.
    Glance,
    /// Every byte.
    Whole,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    pub name: String,
    /// Each file's size, by its path in the entry.
    pub files: BTreeMap<PathBuf, u64>,
    /// Each file's checksum. An entry from release ad3e3ad has none.
    #[serde(default)]
    pub crc32: BTreeMap<PathBuf, u32>,
    /// What [`LATE_SUMS`] holds.
    #[serde(skip)]
    late_crc32: BTreeMap<PathBuf, u32>,
}

impl Manifest {
    /// Flushes the files in `folder`, so that a power cut cannot leave a manifest without its data, and lists them.
    pub fn write(folder: &Path, name: &str) -> io::Result<()> {
        let (mut files, mut crc32) = (sizes(folder)?, BTreeMap::new());
        files.remove(Path::new(FILE));
        for file in files.keys() {
            let path = folder.join(file);
            // Windows flushes only a file that is open for writing.
            File::options().read(true).write(cfg!(windows)).open(&path)?.sync_all()?;
            crc32.insert(file.clone(), checksum(&path)?);
        }
        let manifest =
            Self { version: VERSION, name: name.to_owned(), files, crc32, late_crc32: BTreeMap::new() };
        fs::write(folder.join(FILE), serde_json::to_vec_pretty(&manifest)?)
    }

    pub fn read(folder: &Path) -> Option<Self> {
        let manifest: Self = serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()?;
        let late = fs::read(folder.join(LATE_SUMS)).ok().and_then(|sums| serde_json::from_slice(&sums).ok());
        (manifest.version == VERSION).then_some(Self { late_crc32: late.unwrap_or_default(), ..manifest })
    }

    /// Notes the checksums of the files as they now are, if there are none yet.
    pub fn add_checksums(&self, folder: &Path) -> io::Result<()> {
        if !self.crc32.is_empty() || !self.late_crc32.is_empty() {
            return Ok(());
        }
        atomic::replace(&folder.join(LATE_SUMS), |out| {
            let sums = self.files.keys().map(|file| Ok((file, checksum(&folder.join(file))?)));
            out.write_all(&serde_json::to_vec(&sums.collect::<io::Result<BTreeMap<_, _>>>()?)?)
        })
    }

    /// Each listed file of `folder` that is not as it was, and how it differs.
    pub fn faults(&self, folder: &Path, depth: Depth) -> impl Iterator<Item = (&PathBuf, String)> {
        self.files.iter().filter_map(move |(file, &size)| {
            let fault = match fs::metadata(folder.join(file)) {
                Err(_) => "is missing".to_owned(),
                Ok(found) if found.len() != size => format!("has {} bytes instead of {size}", found.len()),
                Ok(_) if depth == Depth::Glance && size > SMALL => return None,
                Ok(_) => match self.is_unchanged(folder, file, depth) {
                    Ok(true) => return None,
                    Ok(false) => "has changed since it was written".to_owned(),
                    Err(cause) => format!("cannot be read ({})", cause.kind()),
                },
            };
            Some((file, format!("{} {fault}", file.display())))
        })
    }

    /// By its checksum, else by its pin, which is too slow for a glance. With neither it is taken on trust.
    fn is_unchanged(&self, folder: &Path, file: &Path, depth: Depth) -> io::Result<bool> {
        let path = folder.join(file);
        if let Some(&sum) = self.crc32.get(file).or(self.late_crc32.get(file)) {
            return Ok(checksum(&path)? == sum);
        }
        match pins::sha256(&self.name, file) {
            Some(pin) if depth == Depth::Whole => Ok(sha256_of(&path)? == pin),
            _ => Ok(true),
        }
    }
}

/// How a folder differs from its manifest. Files that were added later are no damage.
pub(super) fn damage(folder: &Path, depth: Depth) -> Option<String> {
    match Manifest::read(folder) {
        Some(manifest) => manifest.faults(folder, depth).next().map(|(_, fault)| fault),
        None => Some("its list of files is missing or unreadable".to_owned()),
    }
}

fn checksum(path: &Path) -> io::Result<u32> {
    // The buffer is small enough to stay in the processor's cache between the copy and the sum.
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, crc32fast::Hasher::new(), vec![0; 1 << 17]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize()),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// The size of every file under `folder`, by relative path.
pub(super) fn sizes(folder: &Path) -> io::Result<BTreeMap<PathBuf, u64>> {
    let mut files = BTreeMap::new();
    for child in WalkDir::new(folder) {
        let child = child.map_err(walk::reason)?;
        if child.depth() > 0 && !child.file_type().is_dir() {
            let relative = child.path().strip_prefix(folder).map_err(io::Error::other)?;
            files.insert(relative.to_owned(), fs::metadata(child.path())?.len());
        }
    }
    Ok(files)
}
