//! Calibration: a sample of typical input goes through each of our own operators as it is added to the graph, so that
//! every layer is rounded for the values that it will meet.

use std::collections::VecDeque;
use std::rc::Rc;

use kernels::Cpu;

use super::{Element, Graph, Value};
use crate::nn;

/// Only the latest values keep their samples. That is enough for a residual connection round a module.
const KEPT: usize = 4;

#[derive(Default)]
pub(super) struct Samples(VecDeque<(usize, Rc<[f32]>)>);

impl Graph {
    /// An f32 input whose rows will be like those of `sample`.
    pub fn input_like(&self, name: &str, sample: Vec<f32>) -> Value {
        let value = self.input(name, Element::F32);
        self.keep_sample(value, sample);
        value
    }

    /// Typical rows of `value`. There are none unless it comes from such an input through our own operators alone.
    pub(super) fn sample(&self, value: Value) -> Rc<[f32]> {
        let samples = &self.state.borrow().samples.0;
        samples.iter().find(|(id, _)| *id == value.id).map(|(_, sample)| sample.clone()).unwrap_or_default()
    }

    pub(super) fn keep_sample(&self, value: Value, sample: Vec<f32>) {
        let samples = &mut self.state.borrow_mut().samples.0;
        samples.push_front((value.id, sample.into()));
        samples.truncate(KEPT);
    }

    /// If `x` has a sample, `kernel` makes that of `y` from it, with a length that `length` gives for that of `x`'s.
    pub(super) fn follow_sample(
        &self,
        [x, y]: [Value; 2],
        length: impl FnOnce(usize) -> usize,
        kernel: impl FnOnce(Cpu, &[f32], &mut [f32]),
    ) -> Value {
        let sample = self.sample(x);
        if !sample.is_empty() {
            let mut next = vec![0.0; length(sample.len())];
            kernel(Cpu::alone(nn::form()), &sample, &mut next);
            self.keep_sample(y, next);
        }
        y
    }
}
