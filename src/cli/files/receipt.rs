//! A note in the cache of each transcript that was written, by which a later run tells its own work from someone's.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::path::identity;
use crate::digest::digest;
use crate::error::Result;
use crate::transcriber::Request;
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
    /// The digest of what was asked for, unless that was the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request: Option<String>,
}

/// What is at an output's path.
#[derive(Debug, PartialEq)]
pub(super) enum Found {
    Nothing,
    /// The transcript of the recording as it is.
    Done,
    /// Its transcript as we wrote it, but the recording has changed, or another format or request is wanted.
    Stale,
    /// The transcript of another recording.
    Taken,
    /// Someone's own file, or one that they have corrected.
    Foreign,
}

/// The receipts, as a run with one request reads and writes them.
pub(super) struct Receipts {
    folder: PathBuf,
    request: Option<String>,
}

fn name(input: &Path) -> String {
    digest(input.file_name().unwrap_or_default().as_encoded_bytes())
}

fn folder(input: &Path) -> String {
    digest(identity(&input.with_file_name(".")).as_os_str().as_encoded_bytes())
}

impl Receipts {
    pub fn new(folder: PathBuf, request: &Request) -> Result<Self> {
        Ok(Self { folder, request: request.digest()? })
    }

    fn path(&self, output: &Path) -> PathBuf {
        self.folder.join(digest(identity(output).as_os_str().as_encoded_bytes()))
    }

    /// `stamp` is the recording's from before it was read. A receipt that cannot be written only costs a refusal to
    /// replace the transcript.
    pub fn write(&self, input: &Path, stamp: Stamp, output: &Path, format: Format, text: &str) {
        let (input, folder, format) = (name(input), folder(input), format.name().to_owned());
        let receipt = serde_json::to_vec(&Receipt {
            input,
            folder,
            output: digest(text),
            format,
            stamp,
            request: self.request.clone(),
        });
        let _ = fs::create_dir_all(&self.folder).and_then(|()| fs::write(self.path(output), receipt?));
    }

    pub fn look(&self, input: &Path, output: &Path, format: Format) -> Found {
        // A folder in the way is no transcript, and fails the recording when that is to be written.
        if !output.exists() || output.is_dir() {
            return Found::Nothing;
        }
        let is_untouched =
            |receipt: &Receipt| fs::read(output).is_ok_and(|text| digest(text) == receipt.output);
        let is_unchanged = |receipt: &Receipt| Some(receipt.stamp) == stamp(input);
        let is_as_asked =
            |receipt: &Receipt| receipt.format == format.name() && receipt.request == self.request;
        // A name alone does not tell whose transcript it is, since a recorder gives the same names in each day's
        // folder. So the folder must match too, or, for a recording that has been moved, its size and time.
        let is_its_own = |receipt: &Receipt| {
            receipt.input == name(input) && (receipt.folder == folder(input) || is_unchanged(receipt))
        };
        match fs::read(self.path(output))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Receipt>(&bytes).ok())
        {
            Some(receipt) if !is_its_own(&receipt) => Found::Taken,
            Some(receipt) if !is_untouched(&receipt) => Found::Foreign,
            Some(receipt) if is_unchanged(&receipt) && is_as_asked(&receipt) => Found::Done,
            Some(_) => Found::Stale,
            None => Found::Foreign,
        }
    }
}
