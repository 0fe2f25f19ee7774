//! Making room on the disk, and telling whether work can be stored.

use super::queue::{Change, Queue, Refusal};
use crate::error::Result;

/// The free pages of the database that are given back at a time. Their journal fits in the reserve.
const PAGES: u32 = 32;

impl Queue {
    /// Refuses unless `bytes` more would leave the disk's margin free. If need be, it first drops what was decoded for
    /// playing, and then shrinks the database by what has been deleted from it.
    pub fn make_room(&self, bytes: u64) -> Change<()> {
        if !self.disk.has_room(bytes) {
            self.playback.discard_all();
        }
        while !self.disk.has_room(bytes) {
            let state = self.state();
            if !state.reserve.lend(|| state.database.shrink(PAGES)).unwrap_or(false) {
                return Err(Refusal::DiskFull);
            }
        }
        Ok(())
    }

    /// Why a job that was sent now would not be stored or finished, if the disk or the database says so.
    pub fn storage_trouble(&self) -> Option<&'static str> {
        if self.contention.is_holding_changes() {
            return Some("Another program is reading the job database");
        }
        if self.make_room(0).is_err() {
            return Some("The disk is full");
        }
        if self.folder.try_writing().is_err() {
            return Some("The data folder cannot be written");
        }
        let state = self.state();
        let is_stuck = !state.is_mended || state.running.values().any(|run| run.unsaved.is_some());
        (is_stuck || state.database.try_writing().is_err()).then_some("The job database fails")
    }

    /// Runs `write`, which replaces a small file in the data folder, even on a full disk.
    pub fn even_when_full(&self, write: impl FnMut() -> Result<()>) -> Result<()> {
        self.state().reserve.lend(write)
    }
}
