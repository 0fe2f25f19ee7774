//! The threads that a kernel works on, which are its caller's.

use std::sync::Mutex;

use crate::lock::locked;

/// A pool of threads.
pub(crate) trait Threads {
    /// The pool's own failure. A kernel has none.
    type Error;

    /// Calls `task` once with each number below `count`, in any order, and returns when all are done.
    fn run(&self, count: usize, task: impl Fn(usize) + Send + Sync) -> Result<(), Self::Error>;
}

/// Does `work` on each part and its index.
///
/// A part is usually a mutable piece of the output. A pool hands out only numbers, so each part waits in a mutex of
/// its own for the one task that takes it.
pub(super) fn in_parallel<P: Threads, T: Send>(
    threads: &P,
    parts: impl IntoIterator<Item = T>,
    work: impl Fn(usize, T) + Send + Sync,
) -> Result<(), P::Error> {
    let parts: Vec<_> = parts.into_iter().map(|part| Mutex::new(Some(part))).collect();
    threads.run(parts.len(), |index| {
        let part = locked(&parts[index]).take();
        if let Some(part) = part {
            work(index, part);
        }
    })
}
