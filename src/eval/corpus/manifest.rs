//! The list of recordings and references, with where each comes from.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::error::{Context, ErrorKind, Result};
use crate::text;

const VERSION: u32 = 1;
const MOST_MIB: u64 = 64;

/// `ground-truth/manifest.json`, or a user's own.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Manifest {
    pub recordings: Vec<Recording>,
    /// By path within the folder. Recordings can share a file, such as a book.
    pub files: BTreeMap<String, File>,
}

/// A recording and its references, as keys of [`Manifest::files`].
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Recording {
    pub name: String,
    pub title: String,
    pub audio: String,
    pub reference: String,
    /// The book that was read, when `reference` is a closer record of the reading.
    pub book: Option<String>,
}

/// One file. The manifest's other keys, such as `source`, are for people.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct File {
    pub licence: String,
    pub url: Option<String>,
    pub sha256: Option<String>,
}

impl Recording {
    /// Its files.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.audio, &self.reference].into_iter().chain(&self.book)
    }
}

impl Manifest {
    /// The manifest at `path`, or the built-in one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        match path {
            None => Self::parse(include_bytes!("../../../ground-truth/manifest.json")),
            Some(path) => {
                Self::parse(&text::read_bytes(path, MOST_MIB)?).context(ErrorKind::Input, path.display())
            }
        }
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let (json, unfit) = (text::decode(bytes)?, "it is not a manifest");
        let refuse = |why: String| Err(ErrorKind::Input.error(why));
        let Head { version } = serde_json::from_str(&json).context(ErrorKind::Input, unfit)?;
        if version != VERSION {
            return refuse(format!("its version is {version}, and this program reads {VERSION}"));
        }
        let manifest: Self = serde_json::from_str(&json).context(ErrorKind::Input, unfit)?;
        for (path, file) in &manifest.files {
            if path.contains(['\\', ':']) || path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
                return refuse(format!("`{path}` must be a path inside the folder, written with `/`"));
            }
            if file
                .sha256
                .as_ref()
                .is_some_and(|sum| sum.len() != 64 || !sum.bytes().all(|b| b.is_ascii_hexdigit()))
            {
                return refuse(format!("the `sha256` of `{path}` must be 64 hexadecimal digits or null"));
            }
        }
        let mut named = manifest.recordings.iter().flat_map(Recording::paths);
        if let Some(path) = named.find(|path| !manifest.files.contains_key(*path)) {
            return refuse(format!("`{path}` is not among its `files`"));
        }
        drop(named);
        Ok(manifest)
    }
}
