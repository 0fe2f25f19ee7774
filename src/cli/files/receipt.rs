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
use crate::store::Store;
use crate::transcriber::Request;
use crate::transcript::{Format, Transcript};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How long a receipt outlasts the last sight of its transcript, which may be on a disk that is only unplugged.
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
    /// Where the transcript is. Release ad3e3ad did not say, and a path that is not Unicode is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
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
    /// Where to look for those that `folder` lacks.
    read_only_folder: Option<PathBuf>,
    request: Option<String>,
    wants_labels: bool,
}

fn name(input: &Path) -> String {
    digest(input.file_name().unwrap_or_default().as_encoded_bytes())
}

fn folder(input: &Path) -> String {
    digest(identity(&input.with_file_name(".")).as_os_str().as_encoded_bytes())
}

/// The name of the receipt for `output`.
fn key(output: &Path) -> String {
    digest(identity(output).as_os_str().as_encoded_bytes())
}

impl Receipts {
    pub fn new(store: &Store, request: &Request) -> Result<Self> {
        Ok(Self {
            folder: store.receipts(),
            read_only_folder: store.read_only_receipts(),
            request: request.digest()?,
            wants_labels: request.wants_labels(),
        })
    }

    /// Whether speakers were asked for, and labelling failed.
    pub fn lacks_labels(&self, transcript: &Transcript) -> bool {
        self.wants_labels && transcript.words.iter().any(|word| word.speaker.is_none())
    }

    /// Whether we wrote a transcript at `output`.
    pub fn knows(&self, output: &Path) -> bool {
        self.read(output).is_some()
    }

    /// Call this before `text` is written to `output`, so that a run can be stopped at no moment that leaves a
    /// transcript without its receipt. `stamp` is the recording's from before it was read. One that
    /// [lacks labels](Self::lacks_labels) is not noted as done, so the next run tries again.
    pub fn write(
        &self,
        input: &Path,
        stamp: Stamp,
        output: &Path,
        format: Format,
        text: &str,
        lacks_labels: bool,
    ) -> io::Result<()> {
        let is_ours = matches!(self.look(input, output, format), Found::Done | Found::Stale);
        let receipt = serde_json::to_vec(&Receipt {
            input: name(input),
            folder: folder(input),
            output: digest(text),
            format: format.name().to_owned(),
            stamp,
            request: if lacks_labels { Some("unlabelled".to_owned()) } else { self.request.clone() },
            replaced: is_ours.then(|| fs::read(output).ok().map(digest)).flatten(),
            path: identity(output).to_str().map(str::to_owned),
        })?;
        fs::create_dir_all(&self.folder)?;
        atomic::replace(&self.folder.join(key(output)), |file| file.write_all(&receipt))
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

    /// Removes the receipts whose transcripts are long gone, and the old tickets that share their folder.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            let is_digest = name.len() == 32 && hex::decode(name.as_encoded_bytes()).is_ok();
            if !is_digest || age(&path) <= LIFE {
                continue;
            }
            let Ok(bytes) = fs::read(&path) else { continue };
            let is_gone = |output: String| Path::new(&output).try_exists().is_ok_and(|exists| !exists);
            match serde_json::from_slice::<Receipt>(&bytes).map(|receipt| receipt.path.is_some_and(is_gone)) {
                Ok(false) => renew(&path),
                Ok(true) | Err(_) => drop(fs::remove_file(path)),
            }
        }
    }

    /// Reading a receipt starts its life anew.
    fn read(&self, output: &Path) -> Option<Receipt> {
        let key = key(output);
        std::iter::once(&self.folder).chain(&self.read_only_folder).find_map(|folder| {
            let path = folder.join(&key);
            if age(&path) > DAY {
                renew(&path);
            }
            serde_json::from_slice(&fs::read(path).ok()?).ok()
        })
    }
}

fn renew(receipt: &Path) {
    let _ = File::options().write(true).open(receipt).and_then(|file| file.set_modified(SystemTime::now()));
}

fn age(file: &Path) -> Duration {
    stamp(file).and_then(|(_, modified)| modified?.elapsed().ok()).unwrap_or_default()
}
