//! Describing an operator to ONNX Runtime.

use std::sync::{Arc, Mutex};

use ort::operator::{BoxedKernel, ComputeContext, KernelContext, Operator, OperatorInput, OperatorOutput};
use ort::value::TensorElementType;

use crate::lock::locked;

/// An operator with at most one attribute, an integer.
pub(super) struct CustomOp {
    pub name: &'static str,
    pub attribute: Option<&'static str>,
    pub inputs: &'static [TensorElementType],
    /// How many of the inputs, counting from the first, must be given.
    pub required: usize,
    pub outputs: &'static [TensorElementType],
    /// Takes the attribute, which is 0 if there is none, and the session's scratch memory.
    pub compute: fn(&ComputeContext, i64, &mut Vec<f32>) -> ort::Result<()>,
}

/// An operator in one session.
pub(super) struct Registered {
    op: CustomOp,
    /// A session runs its operators one at a time, so they share one buffer.
    scratch: Arc<Mutex<Vec<f32>>>,
}

impl CustomOp {
    pub fn in_session(self, scratch: &Arc<Mutex<Vec<f32>>>) -> Registered {
        Registered { op: self, scratch: Arc::clone(scratch) }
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
        self.op.outputs.iter().map(|&element| OperatorOutput::required(element))
    }

    fn create_kernel<'attr>(&self, node: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        let attribute = match self.op.attribute {
            Some(name) => {
                node.get(name).ok_or_else(|| ort::Error::new(format!("attribute `{name}` is missing")))?
            }
            None => 0,
        };
        let (compute, scratch) = (self.op.compute, self.scratch.clone());
        Ok(Box::new(move |context: &ComputeContext| compute(context, attribute, &mut locked(&scratch))))
    }
}
