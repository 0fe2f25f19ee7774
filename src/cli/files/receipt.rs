//! A note in the cache of each transcript that was written, by which a later run tells its own work from someone's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::path::identity;
use crate::atomic;
use crate::digest::digest;
use crate::error::Result;
use crate::transcriber::Request;
use crate::transcript::Format;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// A receipt that no run has asked for in this long is removed.
const LIFE: Duration = DAY.saturating_mul(90);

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
    /// The digest of the transcript of ours that was to be replaced, and is still there if the run was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced: Option<String>,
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
    /// Its transcript, which someone has changed.
    Edited,
    /// Someone's own file.
    Foreign,
}

impl Found {
    /// If the file at `output` must be kept, the line that says why `input` gets no transcript there.
    ///
    /// It does not advise `--overwrite`, which would replace the file, and redo every other recording too.
    pub fn why_kept(&self, input: &Path, output: &Path) -> Option<String> {
        const CURE: &str = "move it away, or name another folder with -o";
        let (input, output) = (input.display(), output.display());
        match self {
            Self::Nothing | Self::Done | Self::Stale => None,
            Self::Edited => Some(format!(
                "{output} is kept, since it has been edited; remove it to have {input} done again"
            )),
            Self::Taken => Some(format!(
                "{output} is kept, since it is another recording's transcript; for that of {input}, {CURE}"
            )),
            Self::Foreign => Some(format!(
                "{output} is kept, since transcribe has no note of writing it; for a transcript of {input}, {CURE}"
            )),
        }
    }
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

    /// Call this before `text` is written to `output`, so that a run can be stopped at no moment that leaves a
    /// transcript without its receipt. `stamp` is the recording's from before it was read.
    pub fn write(
        &self,
        input: &Path,
        stamp: Stamp,
        output: &Path,
        format: Format,
        text: &str,
    ) -> io::Result<()> {
        let is_ours = matches!(self.look(input, output, format), Found::Done | Found::Stale);
        let receipt = serde_json::to_vec(&Receipt {
            input: name(input),
            folder: folder(input),
            output: digest(text),
            format: format.name().to_owned(),
            stamp,
            request: self.request.clone(),
            replaced: is_ours.then(|| fs::read(output).ok().map(digest)).flatten(),
        })?;
        fs::create_dir_all(&self.folder)?;
        atomic::replace(&self.path(output), |file| file.write_all(&receipt))
    }

    pub fn look(&self, input: &Path, output: &Path, format: Format) -> Found {
        // A folder in the way is no transcript, and fails the recording when that is to be written.
        if !output.exists() || output.is_dir() {
            return Found::Nothing;
        }
        // A pipe or a device must not be read.
        let Some(receipt) = output.is_file().then(|| self.read(output)).flatten() else {
            return Found::Foreign;
        };
        let is_unchanged = Some(receipt.stamp) == stamp(input);
        // A name alone does not tell whose transcript it is, since a recorder gives the same names in each day's
        // folder. So the folder must match too, or, for a recording that has been moved, its size and time.
        if receipt.input != name(input) || (receipt.folder != folder(input) && !is_unchanged) {
            return Found::Taken;
        }
        let is_as_asked = receipt.format == format.name() && receipt.request == self.request;
        match fs::read(output).map(digest) {
            Ok(text) if text == receipt.output && is_unchanged && is_as_asked => Found::Done,
            Ok(text) if text == receipt.output || Some(&text) == receipt.replaced.as_ref() => Found::Stale,
            _ => Found::Edited,
        }
    }

    /// Removes the receipts that have expired. Call it after looking, so that those of this run's files have not.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let is_digest =
                entry.file_name().len() == 32 && hex::decode(entry.file_name().as_encoded_bytes()).is_ok();
            if is_digest && age(&entry.path()) > LIFE {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Reading a receipt starts its life anew.
    fn read(&self, output: &Path) -> Option<Receipt> {
        let path = self.path(output);
        if age(&path) > DAY {
            let _ =
                File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
}

fn age(file: &Path) -> Duration {
    stamp(file).and_then(|(_, modified)| modified?.elapsed().ok()).unwrap_or_default()
}
