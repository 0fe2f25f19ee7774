//! A lock that is had in order of arrival, and that an interrupted thread stops waiting for.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::error::Result;
use crate::interrupt;
use crate::lock::{locked, waited};

#[derive(Default)]
pub(crate) struct FifoLock {
    threads: Mutex<VecDeque<ThreadId>>,
    moved: Condvar,
}

/// A thread's place in the queue, which it leaves when this is dropped.
pub(crate) struct FifoGuard<'a>(&'a FifoLock, ThreadId);

impl FifoLock {
    /// Waits until this thread is first.
    pub fn lock(&self) -> Result<FifoGuard<'_>> {
        self.lock_among(1)
    }

    /// Waits until this thread is one of the first `holders`, who have the lock together.
    pub fn lock_among(&self, holders: usize) -> Result<FifoGuard<'_>> {
        let guard = FifoGuard(self, thread::current().id());
        let mut threads = locked(&self.threads);
        threads.push_back(guard.1);
        while !threads.iter().take(holders).any(|&thread| thread == guard.1) {
            interrupt::check()?;
            threads = waited(&self.moved, threads, Duration::from_millis(100));
        }
        Ok(guard)
    }

    /// The threads behind the one that has it.
    #[cfg(test)]
    pub fn waiting(&self) -> usize {
        locked(&self.threads).len().saturating_sub(1)
    }

    /// The same, if that takes no wait.
    pub fn try_lock_among(&self, holders: usize) -> Option<FifoGuard<'_>> {
        let (mut threads, own) = (locked(&self.threads), thread::current().id());
        (threads.len() < holders).then(|| {
            threads.push_back(own);
            FifoGuard(self, own)
        })
    }
}

impl Drop for FifoGuard<'_> {
    fn drop(&mut self) {
        locked(&self.0.threads).retain(|&thread| thread != self.1);
        self.0.moved.notify_all();
    }
}
