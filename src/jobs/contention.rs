//! Waiting for another program that is reading the database, such as a backup. Nothing can be written until it ends.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::lock::locked;

/// How long SQLite itself waits, which it does under the queue's lock.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(400);
const PATIENCE: Duration = Duration::from_secs(600);

/// A failure that may be only that the database is busy.
pub(super) trait MayBeBusy {
    fn is_busy(&self) -> bool;
}

impl MayBeBusy for Error {
    fn is_busy(&self) -> bool {
        let cause = std::error::Error::source(self).and_then(|cause| cause.downcast_ref());
        cause.and_then(rusqlite::Error::sqlite_error_code) == Some(rusqlite::ErrorCode::DatabaseBusy)
    }
}

#[derive(Default)]
pub(super) struct Contention {
    /// When a change last found the database busy, unless one that waited has since been made.
    last_busy: Mutex<Option<Instant>>,
    /// Changes pause one at a time, so that their tries leave the queue's lock mostly free however many they are.
    pausing: Mutex<()>,
}

impl Contention {
    /// Repeats a change for as long as the database is busy. The change takes the queue's lock for itself, so that
    /// jobs are listed and read between the tries.
    pub fn outwait<T, E: MayBeBusy>(&self, mut change: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        let mut since = None;
        loop {
            let outcome = change();
            if !outcome.as_ref().is_err_and(E::is_busy) {
                if since.is_some() {
                    *locked(&self.last_busy) = None;
                }
                return outcome;
            }
            if since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return outcome;
            }
            self.pause();
        }
    }

    pub fn is_holding_changes(&self) -> bool {
        locked(&self.last_busy).is_some_and(|last| last.elapsed() < 5 * PAUSE)
    }

    fn pause(&self) {
        if !self.is_holding_changes() {
            tracing::warn!("another program is reading the job database, so changes wait");
        }
        *locked(&self.last_busy) = Some(Instant::now());
        let _turn = locked(&self.pausing);
        if self.is_holding_changes() {
            thread::sleep(PAUSE);
        }
    }
}
