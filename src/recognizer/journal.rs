//! Checkpoints: each window's words go to disk as they are made, so that a second run need not make them again.
//!
//! A resumed run goes through the whole pipeline from the start, and only the model is spared. It therefore gives
//! what an undisturbed run gives. Words are filed under their window's samples, so they cannot be used for others.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::Halving;
use super::recognition::{Recognition, digest, window_digest};
use super::{Limits, Recognizer};
use crate::audio::Samples;
use crate::error::Result;
use crate::lock::locked;
use crate::report::Report;
use crate::transcriber::Transcriber;
use crate::transcript::{Transcript, Word};

/// The version of the format, which ends each file's name. Each line is a checksum, a window's name and [`Recognition`].
const EXTENSION: &str = "v1";
/// A checkpoint that nothing has added to for this long is removed.
const ABANDONED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The checkpoint of one recording. Its name is known once its first window is.
pub(crate) struct Journal {
    folder: PathBuf,
    label: String,
    settings: String,
    open: Mutex<Option<Open>>,
}

struct Open {
    path: PathBuf,
    stored: HashMap<String, Recognition>,
    /// False after a failure to write. The transcript matters more than its checkpoint.
    writable: bool,
}

impl Journal {
    /// `label` tells recordings apart that begin alike. `settings` is from [`crate::transcriber::settings_key`].
    pub fn new(folder: &Path, label: &str, settings: &str) -> Self {
        let (label, settings) = (label.to_owned(), settings.to_owned());
        Self { folder: folder.to_owned(), label, settings, open: Mutex::default() }
    }

    /// Transcribes in this process, from where an earlier run stopped. `recognizer` is the transcriber's engine, or
    /// a pool around it.
    pub fn transcribe(
        &self,
        transcriber: &Transcriber,
        audio: &mut dyn Samples,
        recognizer: &dyn Recognizer,
        report: &dyn Report,
    ) -> Result<Transcript> {
        let resumed = Journaled { recognizer: &Halving::new(recognizer, report), journal: self, report };
        transcriber.run_with(audio, &resumed, report)
    }

    /// Call this once the transcript is safe.
    pub fn remove(self) {
        locked(&self.open).iter().for_each(|open| drop(fs::remove_file(&open.path)));
    }

    /// Removes the checkpoints with this label, whatever their settings, and all that were abandoned.
    pub fn sweep(folder: &Path, label: Option<&str>) {
        for (own, file) in checkpoints(folder) {
            let age =
                file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if Some(&*own) == label || age > Some(ABANDONED) {
                let _ = fs::remove_file(file);
            }
        }
    }

    /// The bytes in the checkpoints with this label.
    pub fn size(folder: &Path, label: &str) -> u64 {
        let own = checkpoints(folder).filter(|(own, _)| own == label);
        own.filter_map(|(_, file)| Some(file.metadata().ok()?.len())).sum()
    }

    fn with<T>(&self, window: &str, report: &dyn Report, work: impl FnOnce(&mut Open) -> T) -> T {
        work(locked(&self.open).get_or_insert_with(|| {
            let key = digest(format!("{} {window}", self.settings));
            Open::read(self.folder.join(format!("{}-{key}.{EXTENSION}", self.label)), report)
        }))
    }
}

/// The label and path of each checkpoint of any version. The folder may hold other people's files too.
fn checkpoints(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let (stem, version) = name.rsplit_once(".v")?;
        let (label, key) = stem.rsplit_once('-')?;
        let is_digest = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_digest && version.parse::<u8>().is_ok()).then(|| (label.to_owned(), entry.path()))
    })
}

impl Open {
    fn read(path: PathBuf, report: &dyn Report) -> Self {
        let parse = |line: &str| {
            let (sum, entry) = line.split_once(' ')?;
            let (window, heard) = entry.split_once(' ').filter(|_| digest(entry) == sum)?;
            Some((window.to_owned(), serde_json::from_str(heard).ok()?))
        };
        let bytes = fs::read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let entries: Vec<_> = text.lines().filter(|line| !line.is_empty()).map(parse).collect();
        if entries.iter().any(Option::is_none) {
            report.notice("a checkpoint is damaged, so some slices are done again");
        }
        let stored: HashMap<_, _> = entries.into_iter().flatten().collect();
        if !stored.is_empty() {
            report.notice(&format!("resuming from a checkpoint of {} slices", stored.len()));
        }
        Self { path, stored, writable: true }
    }

    fn append(&self, window: &str, words: &[Word]) -> io::Result<()> {
        let entry = format!("{window} {}", serde_json::to_string(&Recognition::from(words))?);
        let folder = self.path.parent().unwrap_or(&self.path);
        let is_new = !self.path.exists();
        fs::create_dir_all(folder)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.create(true).append(true).open(&self.path)?;
        // The line break comes first, to end whatever half of a line a crash left.
        file.write_all(format!("\n{} {entry}", digest(&entry)).as_bytes())?;
        file.sync_data()?;
        if is_new {
            crate::jobs::sync(folder);
        }
        Ok(())
    }
}

/// A recognizer that asks its journal first, and tells it what it did not know.
pub(crate) struct Journaled<'a> {
    pub recognizer: &'a dyn Recognizer,
    pub journal: &'a Journal,
    pub report: &'a dyn Report,
}

impl Recognizer for Journaled<'_> {
    fn limits(&self) -> Limits {
        self.recognizer.limits()
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        let names: Vec<_> = windows.iter().map(|window| window_digest(window)).collect();
        let stored =
            |name: &String| self.journal.with(name, self.report, |open| open.stored.get(name).cloned());
        let mut words: Vec<Option<Vec<Word>>> = names.iter().map(|name| Some(stored(name)?.into())).collect();
        let missing: Vec<_> = (0..windows.len()).filter(|&index| words[index].is_none()).collect();
        if !missing.is_empty() {
            let audio: Vec<_> = missing.iter().map(|&index| windows[index]).collect();
            for (&index, heard) in missing.iter().zip(self.recognizer.recognize(&audio)?) {
                self.journal.with(&names[index], self.report, |open| {
                    if let Some(Err(cause)) = open.writable.then(|| open.append(&names[index], &heard)) {
                        open.writable = false;
                        let path = open.path.display();
                        self.report
                            .notice(&format!("this run cannot be resumed: cannot write {path}: {cause}"));
                    }
                });
                words[index] = Some(heard);
            }
        }
        Ok(words.into_iter().flatten().collect())
    }

    fn lookahead(&self) -> usize {
        self.recognizer.lookahead()
    }

    fn expect(&self, window: &[f32]) -> Result<()> {
        let name = window_digest(window);
        match self.journal.with(&name, self.report, |open| open.stored.contains_key(&name)) {
            true => Ok(()),
            false => self.recognizer.expect(window),
        }
    }
}
