//! A note in the cache of each transcript that was written, by which a later run tells its own work from someone's.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::destination::identity;
use crate::jobs::digest;

/// A file's size and time of change.
pub(super) type Stamp = (u64, Option<SystemTime>);

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.len(), file.modified().ok()))
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// Digests of the recording's name and of the transcript.
    input: String,
    output: String,
    stamp: Stamp,
}

/// What is at an output's path.
#[derive(Debug, PartialEq)]
pub(super) enum Found {
    Nothing,
    /// The transcript of the recording as it is.
    Done,
    /// Its transcript as we wrote it, but the recording has changed.
    Stale,
    /// The transcript of another recording.
    Taken,
    /// Someone's own file, or one that they have corrected.
    Foreign,
}

pub(super) struct Receipts(PathBuf);

fn name(input: &Path) -> String {
    digest(input.file_name().unwrap_or_default().as_encoded_bytes())
}

impl Receipts {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    fn path(&self, output: &Path) -> PathBuf {
        self.0.join(digest(identity(output).as_os_str().as_encoded_bytes()))
    }

    /// `stamp` is the recording's from before it was read. A receipt that cannot be written only costs a refusal to
    /// replace the transcript.
    pub fn write(&self, input: &Path, stamp: Stamp, output: &Path, text: &str) {
        let receipt = serde_json::to_vec(&Receipt { input: name(input), output: digest(text), stamp });
        let _ = fs::create_dir_all(&self.0).and_then(|()| fs::write(self.path(output), receipt?));
    }

    pub fn look(&self, input: &Path, output: &Path) -> Found {
        if !output.exists() {
            return Found::Nothing;
        }
        let is_untouched =
            |receipt: &Receipt| fs::read(output).is_ok_and(|text| digest(text) == receipt.output);
        match fs::read(self.path(output))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Receipt>(&bytes).ok())
        {
            Some(receipt) if receipt.input != name(input) => Found::Taken,
            Some(receipt) if !is_untouched(&receipt) => Found::Foreign,
            Some(receipt) if Some(receipt.stamp) == stamp(input) => Found::Done,
            Some(_) => Found::Stale,
            None => Found::Foreign,
        }
    }
}
