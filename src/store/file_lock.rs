//! Locks on files, by which processes that share a folder take turns. The system releases one when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use crate::report::Report;

/// Takes the lock at `path`, waiting for whoever is busy with `name`. Dropping the file releases it.
pub(super) fn take(path: &Path, name: &str, report: &dyn Report) -> io::Result<File> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    let file = open(path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            report.notice(&format!("waiting for another process that is preparing {name}"));
            file.lock()?;
        }
        Err(TryLockError::Error(cause)) => return Err(cause),
    }
    Ok(file)
}

/// Takes the lock at `path` if that needs no waiting.
pub(super) fn take_if_free(path: &Path) -> Option<File> {
    open(path).ok().filter(|file| file.try_lock().is_ok())
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).open(path)
}
