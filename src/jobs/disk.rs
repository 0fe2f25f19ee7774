//! The room that is left on the data folder's disk.

use std::error::Error;
use std::io;
use std::path::PathBuf;

use crate::budget::MIB;

/// By default a tenth of the disk is kept free, up to this.
const USUAL_MARGIN: u64 = 128 * MIB;

#[derive(Clone)]
pub(crate) struct Disk {
    /// A folder of ours on it, whose files are not kept.
    folder: PathBuf,
    /// Bytes that uploads must leave free, for the transcripts of the jobs that were accepted.
    margin: Option<u64>,
}

impl Disk {
    pub(super) fn new(folder: PathBuf, margin: Option<u64>) -> Self {
        Self { folder, margin }
    }

    /// Whether `bytes` more would leave the margin free. A file system that tells no size is taken to have room.
    pub fn has_room(&self, bytes: u64) -> bool {
        let sizes = fs4::statvfs(&self.folder).ok().filter(|sizes| sizes.total_space() > 0);
        sizes.is_none_or(|sizes| {
            let margin = self.margin.unwrap_or(USUAL_MARGIN.min(sizes.total_space() / 10));
            sizes.available_space() > margin.saturating_add(bytes)
        })
    }

    /// A file with no name, which vanishes when it is closed.
    pub fn scratch(&self) -> io::Result<std::fs::File> {
        tempfile::tempfile_in(&self.folder)
    }
}

/// Whether a failure, or any of its causes, is a full disk or quota.
pub(crate) fn is_disk_full(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |&error| error.source()).any(|cause| {
        let of_file = cause.downcast_ref().map(io::Error::kind);
        let of_database = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        matches!(of_file, Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
            || of_database == Some(rusqlite::ErrorCode::DiskFull)
    })
}
