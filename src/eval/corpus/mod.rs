//! Recordings that have references: the manifest's, and any others in a folder.

mod folder;
mod manifest;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub(crate) use self::folder::{Folder, State};
pub(crate) use self::manifest::Manifest;
use crate::audio::has_recording_extension;
use crate::error::{ErrorKind, Result};
use crate::walk;

/// What may replace a recording's extension to name its reference, best first.
const REFERENCES: &[&str] = &["txt", "trans.txt", "utterances.tsv", "srt", "vtt", "pdf", "oyez.json"];

/// A recording and its reference.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pair {
    /// The recording's path within the folder, with `/` and without its extension, or the manifest's name for it.
    pub name: String,
    pub audio: PathBuf,
    pub reference: PathBuf,
    /// The book that was read, when `reference` is a closer record of the reading.
    pub book: Option<PathBuf>,
}

/// The recordings under `dir` that have a reference, by name: those of the built-in manifest that are there
/// intact, and every other one with a reference of the same name beside it.
pub(crate) fn pairs(dir: &Path) -> Result<Vec<Pair>> {
    pairs_by(dir, &Manifest::load(None)?)
}

/// Like [`pairs`], by any manifest.
pub(crate) fn pairs_by(dir: &Path, manifest: &Manifest) -> Result<Vec<Pair>> {
    let folder = Folder::open(dir, manifest)?;
    let ready = |name: &String| (folder.state(name) == State::Ready).then(|| dir.join(name));
    let listed = manifest.recordings.iter().filter_map(|recording| {
        Some(Pair {
            name: recording.name.clone(),
            audio: ready(&recording.audio)?,
            reference: ready(&recording.reference)?,
            book: recording.book.as_ref().and_then(ready),
        })
    });
    let mut pairs: Vec<Pair> = listed.collect();
    let listed = pairs.len();
    for audio in recordings(dir)? {
        let reference = REFERENCES.iter().map(|kind| audio.with_extension(kind)).find(|path| path.is_file());
        if let Some(reference) = reference.filter(|_| pairs[..listed].iter().all(|pair| pair.audio != audio))
        {
            let stem = audio.strip_prefix(dir).unwrap_or(&audio).with_extension("");
            let name = stem.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            pairs.push(Pair { name, audio, reference, book: None });
        }
    }
    pairs.sort_by(|a, b| (&a.name, &a.audio).cmp(&(&b.name, &b.audio)));
    Ok(pairs)
}

/// Every recording under `dir`, but for hidden ones. Links to folders are not followed, since they can loop.
fn recordings(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in WalkDir::new(dir).into_iter().filter_entry(walk::is_shown) {
        let entry = entry.map_err(|error| {
            let what = format!("cannot read the folder {}", error.path().unwrap_or(dir).display());
            ErrorKind::Input.because(what, walk::reason(error))
        })?;
        if entry.depth() > 0 && !entry.file_type().is_dir() && has_recording_extension(entry.path()) {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}
