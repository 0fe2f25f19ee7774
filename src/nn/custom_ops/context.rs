//! What the runtime gives an operator when it runs: tensors, and the session's threads.

use std::cell::Cell;

use kernels::Threads;
use ort::operator::ComputeContext;
use ort::value::{ValueRef, ValueRefMut};

/// A session's threads.
pub(super) struct Pool<'a> {
    pub context: &'a ComputeContext,
    pub threads: usize,
    /// Why the runtime refused some work, if it has.
    pub failure: Cell<Option<ort::Error>>,
}

impl Threads for Pool<'_> {
    fn count(&self) -> usize {
        self.threads
    }

    fn run(&self, task: &(dyn Fn() + Sync)) {
        if let Err(failure) = self.context.par_for(self.threads, 0, |_| task()) {
            self.failure.set(Some(failure));
            // The kernel's next step counts on this one.
            task();
        }
    }
}

pub(super) fn input(context: &ComputeContext, index: usize) -> ort::Result<ValueRef<'_>> {
    context.input(index)?.ok_or_else(|| ort::Error::new(format!("input {index} is missing")))
}

/// The output, shaped like `like` but for its last axis, which has `width` elements.
pub(super) fn output<'a>(
    context: &'a ComputeContext,
    like: &[i64],
    width: usize,
) -> ort::Result<ValueRefMut<'a>> {
    let shape = [&like[..like.len().saturating_sub(1)], &[width as i64]].concat();
    context.output(0, shape)?.ok_or_else(|| ort::Error::new("the output is missing"))
}

/// The size of the last axis, which is never zero.
pub(super) fn width(shape: &[i64]) -> ort::Result<usize> {
    match shape.last() {
        Some(&size) if size > 0 => Ok(size as usize),
        _ => Err(ort::Error::new("an input has no columns")),
    }
}

/// Fails unless the shapes fit. A kernel panics on slices of the wrong lengths, and a panic cannot unwind through
/// the runtime, so every operator checks first.
pub(super) fn require(fits: bool) -> ort::Result<()> {
    if fits { Ok(()) } else { Err(misfit()) }
}

pub(super) fn misfit() -> ort::Error {
    ort::Error::new("the shapes of an operator's inputs do not fit")
}
