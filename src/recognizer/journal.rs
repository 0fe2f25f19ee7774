//! Checkpoints: each window's words go to disk as they are made, so that a second run need not make them again.
//!
//! A resumed run goes through the whole pipeline from the start, and only the model is spared. It therefore gives
//! what an undisturbed run gives. Words are filed under their window's digest, so they cannot be used for other
//! audio or other hints. What the diarizer makes of each stretch is kept likewise, in a second file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Limits, Recognition, Recognizer, Window};
use crate::atomic::sync_folder;
use crate::digest::{Key, digest};
use crate::error::Result;
use crate::lock::locked;
use crate::report::Report;

/// The version of the format, which ends each file's name. Each line is a checksum, a window's digest and, as JSON,
/// its [`Recognition`] or its speakers' pieces.
const EXTENSION: &str = "v2";
/// What comes before it in the name of the speakers' file.
const SPEAKERS: &str = ".speakers";
/// A checkpoint that nothing has added to for this long is removed.
const ABANDONED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The checkpoint of one recording. Its name is known once its first window is.
pub(crate) struct Journal {
    folder: PathBuf,
    label: String,
    model_key: String,
    words: Mutex<Option<JournalFile>>,
    speakers: Mutex<Option<JournalFile>>,
}

struct JournalFile {
    path: PathBuf,
    /// JSON, by digest.
    stored: HashMap<String, String>,
    /// False after a failure to write. The transcript matters more than its checkpoint.
    writable: bool,
}

impl Journal {
    /// `label` tells recordings apart that begin alike. `model_key` stands for all that words depend on
    /// beside their window.
    pub fn new(folder: &Path, label: &str, model_key: &str) -> Self {
        let (label, model_key) = (label.to_owned(), model_key.to_owned());
        Self {
            folder: folder.to_owned(),
            label,
            model_key,
            words: Mutex::default(),
            speakers: Mutex::default(),
        }
    }

    /// Call this once the transcript is safe.
    pub fn remove(self) {
        for file in [self.words, self.speakers] {
            locked(&file).iter().for_each(|open| drop(fs::remove_file(&open.path)));
        }
    }

    /// What the diarizer with these models made of the stretch with this digest. If that is not stored, `make` gives it.
    pub fn of_speakers<T: Serialize + DeserializeOwned>(
        &self,
        models_key: &str,
        stretch: &str,
        report: &dyn Report,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // The key of the speech model holds the program's version, which covers the diarizer's code too.
        let name = || Key::default().with(&self.model_key).with(models_key).with(stretch).finish() + SPEAKERS;
        let read = || JournalFile::read(self.path(&name()), "stretches of speakers", report);
        if let Some(stored) = locked(&self.speakers).get_or_insert_with(read).get(stretch) {
            return Ok(stored);
        }
        make().inspect(|made| {
            locked(&self.speakers).iter_mut().for_each(|file| file.put(stretch, made, report))
        })
    }

    /// Removes the checkpoints with this label, whatever their model and hints, and all that were abandoned.
    pub fn sweep(folder: &Path, label: Option<&str>) {
        for (own, file) in checkpoints(folder) {
            let age =
                file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if Some(&*own) == label || age > Some(ABANDONED) {
                let _ = fs::remove_file(file);
            }
        }
    }

    /// Removes only what the diarizer has stored under this label, which amounts to people's voice prints.
    pub fn forget_speakers(folder: &Path, label: &str) {
        let is_wanted = |(own, file): &(String, PathBuf)| {
            own == label && file.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with(SPEAKERS))
        };
        checkpoints(folder).filter(is_wanted).for_each(|(_, file)| drop(fs::remove_file(file)));
    }

    /// The bytes in the checkpoints with this label.
    pub fn size(folder: &Path, label: &str) -> u64 {
        let own = checkpoints(folder).filter(|(own, _)| own == label);
        own.filter_map(|(_, file)| Some(file.metadata().ok()?.len())).sum()
    }

    fn with<T>(&self, window: &str, report: &dyn Report, work: impl FnOnce(&mut JournalFile) -> T) -> T {
        let name = || Key::default().with(&self.model_key).with(window).finish();
        work(
            locked(&self.words)
                .get_or_insert_with(|| JournalFile::read(self.path(&name()), "slices", report)),
        )
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{}-{name}.{EXTENSION}", self.label))
    }
}

/// The label and path of each checkpoint of any version. The folder may hold other people's files too.
fn checkpoints(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let (stem, version) = name.rsplit_once(".v")?;
        let (label, key) = stem.trim_end_matches(SPEAKERS).rsplit_once('-')?;
        let is_digest = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_digest && version.parse::<u8>().is_ok()).then(|| (label.to_owned(), entry.path()))
    })
}

impl JournalFile {
    fn read(path: PathBuf, units: &str, report: &dyn Report) -> Self {
        let parse = |line: &str| {
            let (sum, entry) = line.split_once(' ')?;
            let (window, heard) = entry.split_once(' ').filter(|_| digest(entry) == sum)?;
            Some((window.to_owned(), heard.to_owned()))
        };
        let bytes = fs::read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let entries: Vec<_> = text.lines().filter(|line| !line.is_empty()).map(parse).collect();
        if entries.iter().any(Option::is_none) {
            report.notice(&format!("a checkpoint is damaged, so some {units} are done again"));
        }
        let stored: HashMap<_, _> = entries.into_iter().flatten().collect();
        if !stored.is_empty() {
            report.notice(&format!("resuming from a checkpoint of {} {units}", stored.len()));
        }
        Self { path, stored, writable: true }
    }

    fn get<T: DeserializeOwned>(&self, window: &str) -> Option<T> {
        serde_json::from_str(self.stored.get(window)?).ok()
    }

    fn put(&mut self, window: &str, value: &impl Serialize, report: &dyn Report) {
        if self.writable
            && let Err(cause) = self.append(window, value)
        {
            self.writable = false;
            let path = self.path.display();
            report.notice(&format!("this run cannot be resumed: cannot write {path}: {cause}"));
        }
    }

    fn append(&self, window: &str, value: &impl Serialize) -> io::Result<()> {
        let entry = format!("{window} {}", serde_json::to_string(value)?);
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
            sync_folder(folder);
        }
        Ok(())
    }
}

/// A recognizer that asks its journal first, and tells it what it did not know.
pub(crate) struct Journaled<'a> {
    pub inner: &'a dyn Recognizer,
    pub journal: &'a Journal,
    pub report: &'a dyn Report,
}

impl Journaled<'_> {
    fn stored(&self, window: &str) -> Option<Recognition> {
        self.journal.with(window, self.report, |file| file.get(window))
    }

    fn store(&self, window: &str, recognition: &Recognition) {
        self.journal.with(window, self.report, |file| file.put(window, recognition, self.report));
    }
}

impl Recognizer for Journaled<'_> {
    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let digests: Vec<_> = windows.iter().map(Window::digest).collect();
        let mut known: Vec<_> = digests.iter().map(|window| self.stored(window)).collect();
        let missing: Vec<_> = (0..windows.len()).filter(|&index| known[index].is_none()).collect();
        if !missing.is_empty() {
            let unheard: Vec<_> = missing.iter().map(|&index| windows[index]).collect();
            for (index, recognition) in missing.into_iter().zip(self.inner.recognize(&unheard)?) {
                self.store(&digests[index], &recognition);
                known[index] = Some(recognition);
            }
        }
        Ok(known.into_iter().flatten().collect())
    }

    fn lookahead(&self) -> usize {
        self.inner.lookahead()
    }

    fn announce(&self, window: Window) -> Result<()> {
        match self.stored(&window.digest()) {
            Some(_) => Ok(()),
            None => self.inner.announce(window),
        }
    }
}
