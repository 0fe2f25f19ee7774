//! What a kernel runs with: a form, and its caller's threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::form::Form;

/// A pool of threads.
pub trait Threads {
    /// How many there are. At least one.
    fn count(&self) -> usize;

    /// Calls `task` that many times, side by side, and returns when all are done.
    fn run(&self, task: &(dyn Fn() + Sync));
}

/// So many threads, which start anew for each step. The caller's is one of them.
pub struct ScopedThreads(pub usize);

impl Threads for ScopedThreads {
    fn count(&self) -> usize {
        self.0
    }

    fn run(&self, task: &(dyn Fn() + Sync)) {
        thread::scope(|scope| {
            // A thread that cannot start leaves its share to the others.
            (1..self.0).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, task)));
            task();
        });
    }
}

/// An instruction set and the threads to use it on.
#[derive(Clone, Copy)]
pub struct Cpu<'a> {
    pub(crate) form: Form,
    pub(crate) threads: &'a dyn Threads,
}

impl<'a> Cpu<'a> {
    /// On all of `threads`.
    pub fn new(form: Form, threads: &'a dyn Threads) -> Self {
        Self { form, threads }
    }

    /// On the caller's thread.
    pub fn alone(form: Form) -> Self {
        Self::new(form, &ScopedThreads(1))
    }

    /// Does `work` on each part. A thread takes the next as soon as it is free, and has one scratch space for all of its own.
    pub(crate) fn each<T, S: Default>(
        self,
        parts: impl Iterator<Item = T> + Send,
        work: impl Fn(T, &mut S) + Sync,
    ) {
        let parts = Mutex::new(parts);
        let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
        let task = || {
            let mut scratch = S::default();
            while let Some(part) = next() {
                work(part, &mut scratch);
            }
        };
        if self.threads.count() > 1 { self.threads.run(&task) } else { task() }
    }

    /// Cuts a matrix into bands, and gives each with the numbers of its rows. They have `most` rows at first and shrink
    /// towards `least`, so that the threads finish together.
    pub(crate) fn bands<T: Send>(
        self,
        mut matrix: &mut [T],
        width: usize,
        [least, most]: [usize; 2],
    ) -> impl Iterator<Item = (Range<usize>, &mut [T])> + Send + use<'_, T> {
        let (threads, mut first) = (self.threads.count(), 0);
        std::iter::from_fn(move || {
            let left = matrix.len() / width;
            let share = if threads == 1 { most } else { left / (2 * threads) / least * least };
            let rows = share.clamp(least, most).min(left);
            first += rows;
            Some((first - rows..first, matrix.split_off_mut(..rows * width)?)).filter(|_| rows > 0)
        })
    }
}
