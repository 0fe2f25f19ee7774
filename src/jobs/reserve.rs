//! A file that holds room on the disk, for when something else has filled it. Even a deletion needs room: for the
//! database's journal.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use crate::error::Result;

/// Bytes for the journal of any change that leaves transcripts alone.
const LEAST: u64 = 512 << 10;

pub(super) struct Reserve {
    path: PathBuf,
    wanted: Cell<u64>,
}

impl Reserve {
    pub fn new(path: PathBuf) -> Self {
        Self { path, wanted: Cell::new(LEAST) }
    }

    /// Makes it large enough to delete a transcript of this many bytes, all of which pass through the journal.
    pub fn cover(&self, transcript: u64) {
        self.wanted.set(self.wanted.get().max(LEAST + transcript + transcript / 64));
        self.refill();
    }

    /// Takes as much as it lacks, or as there is.
    pub fn refill(&self) {
        let _ = File::options().create(true).append(true).open(&self.path).and_then(|mut file| {
            let (held, wanted) = (file.metadata()?.len(), self.wanted.get());
            // Noise, since a file system that compresses would keep zeros in no room at all.
            let noise = blake3::Hasher::new().finalize_xof();
            io::copy(&mut noise.take(wanted.saturating_sub(held)), &mut file)
        });
    }

    /// Makes a change, and if that fails, tries once more in the room that was held. It is for changes that leave the
    /// data no larger. A full disk takes too many shapes to be told from other failures.
    pub fn lend<T>(&self, mut change: impl FnMut() -> Result<T>) -> Result<T> {
        change().or_else(|error| {
            fs::remove_file(&self.path).map_err(|_| error)?;
            let outcome = change();
            self.refill();
            outcome
        })
    }
}
