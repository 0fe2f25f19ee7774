//! What the runtime gives an operator when it runs: tensors, and the session's threads.

use ort::operator::ComputeContext;
use ort::value::{ValueRef, ValueRefMut};

use crate::nn::kernels::Threads;

impl Threads for ComputeContext {
    type Error = ort::Error;

    fn run(&self, count: usize, task: impl Fn(usize) + Send + Sync) -> ort::Result<()> {
        self.par_for(count, 0, task)
    }
}

pub(super) fn input(context: &ComputeContext, index: usize) -> ort::Result<ValueRef<'_>> {
    context.input(index)?.ok_or_else(|| ort::Error::new(format!("input {index} is missing")))
}

/// An output shaped like `like` but for its last axis, which has `width` elements.
pub(super) fn output<'a>(
    context: &'a ComputeContext,
    index: usize,
    like: &[i64],
    width: usize,
) -> ort::Result<ValueRefMut<'a>> {
    let shape = [&like[..like.len().saturating_sub(1)], &[width as i64]].concat();
    context.output(index, shape)?.ok_or_else(|| ort::Error::new(format!("output {index} is missing")))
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
    if fits { Ok(()) } else { Err(ort::Error::new("the shapes of an operator's inputs do not fit")) }
}
