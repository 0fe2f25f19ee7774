//! Waiting for another program that is reading the database, such as a backup. Nothing can be written until it ends.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::Error;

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
    waiting: AtomicUsize,
}

impl Contention {
    /// Repeats a change for as long as the database is busy. The change takes the queue's lock for itself, so that
    /// jobs are listed and read between the tries.
    pub fn outwait<T, E: MayBeBusy>(&self, mut change: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        let (mut outcome, begun) = (change(), Instant::now());
        if !outcome.as_ref().is_err_and(E::is_busy) {
            return outcome;
        }
        if self.waiting.fetch_add(1, Ordering::Relaxed) == 0 {
            tracing::warn!("another program is reading the job database, so changes wait");
        }
        while outcome.as_ref().is_err_and(E::is_busy) && begun.elapsed() < PATIENCE {
            thread::sleep(PAUSE);
            outcome = change();
        }
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        outcome
    }

    pub fn is_holding_changes(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }
}
