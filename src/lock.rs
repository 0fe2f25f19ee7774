//! Locks that outlive a panic, so that one failed job does not take every later one with it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for `change`, or for `patience` to run out.
pub(crate) fn waited<'a, T>(
    change: &Condvar,
    guard: MutexGuard<'a, T>,
    patience: Duration,
) -> MutexGuard<'a, T> {
    change.wait_timeout(guard, patience).unwrap_or_else(PoisonError::into_inner).0
}
