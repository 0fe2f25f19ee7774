//! A note in the cache of the job that a server has for a recording, by which a later run collects it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use crate::atomic::folder_of;

/// It is locked, so that two runs at once do not share a job, which the first to end would delete.
pub(super) struct Ticket {
    path: PathBuf,
    file: File,
    /// The job's id. A ticket with none is removed when it is dropped.
    pub job: Option<String>,
}

impl Ticket {
    /// `None` if another run has it, or the cache cannot be written. A run that is stopped then has to send the
    /// recording again.
    pub fn take(path: PathBuf) -> Option<Self> {
        fs::create_dir_all(folder_of(&path)).ok()?;
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(&path).ok()?;
        if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return None;
        }
        let mut id = String::new();
        let job = file.read_to_string(&mut id).is_ok_and(|length| length > 0).then_some(id);
        Some(Self { path, file, job })
    }

    pub fn note(&mut self, id: &str) -> io::Result<()> {
        self.job = Some(id.to_owned());
        self.file.set_len(0)?;
        self.file.rewind()?;
        self.file.write_all(id.as_bytes())
    }

    /// Removes it, since its job has gone.
    pub fn tear_up(mut self) {
        self.job = None;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.job.is_none() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
