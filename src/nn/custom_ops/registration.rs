//! Describing an operator to ONNX Runtime.

use std::cell::Cell;

use kernels::Cpu;
use ort::operator::{BoxedKernel, ComputeContext, KernelContext, Operator, OperatorInput, OperatorOutput};
use ort::value::TensorElementType;

use super::context::Pool;
use crate::nn;

/// An operator with one output, of floats, and at most one attribute, an integer.
pub(super) struct CustomOp {
    pub name: &'static str,
    pub attribute: Option<&'static str>,
    pub inputs: &'static [TensorElementType],
    /// How many of the inputs, counting from the first, must be given.
    pub required: usize,
    /// Takes the attribute, which is 0 if there is none.
    pub compute: fn(&ComputeContext, Cpu, i64) -> ort::Result<()>,
}

/// An operator in one session.
pub(super) struct Registered {
    op: CustomOp,
    threads: usize,
}

impl CustomOp {
    pub fn on_threads(self, threads: usize) -> Registered {
        Registered { op: self, threads: threads.max(1) }
    }
}

impl Operator for Registered {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        self.op.name
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        self.op.inputs.iter().enumerate().map(|(index, &element)| {
            if index < self.op.required {
                OperatorInput::required(element)
            } else {
                OperatorInput::optional(element)
            }
        })
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(TensorElementType::Float32)]
    }

    fn create_kernel<'attr>(&self, node: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        let attribute = match self.op.attribute {
            Some(name) => {
                node.get(name).ok_or_else(|| ort::Error::new(format!("attribute `{name}` is missing")))?
            }
            None => 0,
        };
        let (compute, threads, form) = (self.op.compute, self.threads, nn::form());
        Ok(Box::new(move |context: &ComputeContext| {
            let pool = Pool { context, threads, failure: Cell::default() };
            compute(context, Cpu::new(form, &pool), attribute)?;
            pool.failure.take().map_or(Ok(()), Err)
        }))
    }
}
