//! A note in the cache of each transcript that was written, by which a later run tells its own work from someone's.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::destination::identity;
use crate::recognizer::digest;
use crate::transcript::Format;

/// A file's size and time of change.
pub(super) type Stamp = (u64, Option<SystemTime>);

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.len(), file.modified().ok()))
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// Digests of the recording's name, of its folder and of the transcript.
    input: String,
    folder: String,
    output: String,
    format: String,
    stamp: Stamp,
}

/// What is at an output's path.
#[derive(Debug, PartialEq)]
pub(super) enum Found {
    Nothing,
    /// The transcript of the recording as it is.
    Done,
    /// Its transcript as we wrote it, but the recording has changed or another format is wanted.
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

fn folder(input: &Path) -> String {
    digest(identity(&input.with_file_name(".")).as_os_str().as_encoded_bytes())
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
    pub fn write(&self, input: &Path, stamp: Stamp, output: &Path, format: Format, text: &str) {
        let (input, folder, format) = (name(input), folder(input), format.name().to_owned());
        let receipt = serde_json::to_vec(&Receipt { input, folder, output: digest(text), format, stamp });
        let _ = fs::create_dir_all(&self.0).and_then(|()| fs::write(self.path(output), receipt?));
    }

    pub fn look(&self, input: &Path, output: &Path, format: Format) -> Found {
        // A folder in the way is no transcript, and fails the recording when that is to be written.
        if !output.exists() || output.is_dir() {
            return Found::Nothing;
        }
        let is_untouched =
            |receipt: &Receipt| fs::read(output).is_ok_and(|text| digest(text) == receipt.output);
        let is_unchanged = |receipt: &Receipt| Some(receipt.stamp) == stamp(input);
        // One that has moved is known by its stamp. A recorder gives the same names in each day's folder.
        let is_its_own = |receipt: &Receipt| {
            receipt.input == name(input) && (receipt.folder == folder(input) || is_unchanged(receipt))
        };
        match fs::read(self.path(output))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Receipt>(&bytes).ok())
        {
            Some(receipt) if !is_its_own(&receipt) => Found::Taken,
            Some(receipt) if !is_untouched(&receipt) => Found::Foreign,
            Some(receipt) if is_unchanged(&receipt) && receipt.format == format.name() => Found::Done,
            Some(_) => Found::Stale,
            None => Found::Foreign,
        }
    }
}
