//! A file that holds room on the disk, for when something else has filled it. Even a deletion needs room: for the
//! database's journal.
//!
//! Whatever filled the disk is probably still writing, and takes any room that is freed. So the file is not removed to
//! make way for the journal. It is linked under the journal's name, and SQLite writes over it and then unlinks that.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use super::contention::MayBeBusy;
use crate::error::Result;

/// Bytes for the journal of any change that leaves transcripts alone.
const LEAST: u64 = 512 << 10;
/// Bytes that are freed for a change that needs a few new blocks.
const SPARE: u64 = 32 << 10;
/// It starts with this many zeros, which tell SQLite that a journal holds nothing to roll back.
const HEADER: u64 = 512;

pub(super) struct Reserve {
    path: PathBuf,
    journal: PathBuf,
    wanted: Cell<u64>,
}

impl Reserve {
    /// The database must be open, so that any journal that a crash left has been rolled back.
    pub fn open(path: PathBuf, journal: PathBuf) -> Self {
        let reserve = Self { path, journal, wanted: Cell::new(LEAST) };
        reserve.take_back();
        reserve
    }

    /// Makes it large enough to delete a job of this many bytes, all of which pass through the journal.
    pub fn cover(&self, job: u64) {
        self.wanted.set(self.wanted.get().max(LEAST + job + job / 64));
        self.refill();
    }

    /// Takes as much as it lacks, or as there is.
    pub fn refill(&self) {
        let _ = self.fill(self.held()..self.wanted.get());
    }

    /// Makes a change, and if that fails, tries again with more and more of the room that is held. It is for changes
    /// that leave the data hardly larger. A full disk takes too many shapes to be told from most other failures.
    pub fn lend<T>(&self, mut change: impl FnMut() -> Result<T>) -> Result<T> {
        let is_final = |outcome: &Result<T>| outcome.as_ref().err().is_none_or(MayBeBusy::is_busy);
        let mut outcome = change();
        if is_final(&outcome) {
            return outcome;
        }
        // A file system that copies on write, or has no links, needs it all to be freed.
        for freed in [0, SPARE, u64::MAX] {
            let kept = self.held().saturating_sub(freed);
            let _ = File::options().write(true).open(&self.path).and_then(|file| file.set_len(kept));
            // It never replaces a journal that is there.
            let is_linked = kept > HEADER && fs::hard_link(&self.path, &self.journal).is_ok();
            outcome = change();
            if is_linked {
                self.take_back();
            }
            if is_final(&outcome) {
                break;
            }
        }
        self.refill();
        outcome
    }

    /// Ends any service as the journal, and overwrites the text that went through it.
    fn take_back(&self) {
        let mut first = [0];
        let is_gone = match File::open(&self.journal).and_then(|mut journal| journal.read(&mut first)) {
            Ok(_) => first == [0] && fs::remove_file(&self.journal).is_ok(),
            Err(cause) => cause.kind() == io::ErrorKind::NotFound,
        };
        // A journal that SQLite has yet to roll back must stay as it is. Any other is overwritten on the disk itself:
        // were it linked again and the power cut, SQLite would roll back a change that was committed long ago.
        if !is_gone || self.fill(0..self.held()).and_then(|file| file.sync_data()).is_err() {
            let _ = fs::remove_file(&self.path);
        }
    }

    fn held(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    fn fill(&self, Range { start, end }: Range<u64>) -> io::Result<File> {
        let mut file = File::options().create(true).truncate(false).write(true).open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        // Noise, since a file system that compresses would keep zeros in no room at all.
        let noise = blake3::Hasher::new().finalize_xof();
        let bytes = io::repeat(0).take(HEADER.saturating_sub(start)).chain(noise);
        io::copy(&mut bytes.take(end.saturating_sub(start)), &mut file).map(|_| file)
    }
}
