//! Our own CPU operators, which ONNX Runtime calls. The runtime does the large 8-bit products; these do the
//! work around them in one pass over memory, where its standard operators would take five or six.

mod activation;
mod attention;
mod causal;
mod depthwise;
mod int16;
mod int8;
mod product;
mod rotation;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use ort::operator::{
    BoxedKernel, ComputeContext, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::{TensorElementType, ValueRef, ValueRefMut};

pub(crate) use self::activation::Activation;
pub(super) use self::int8::{ZERO, inverse, largest, round};
pub(super) use self::int16::pack as pack_int16;
pub(super) use self::rotation::Rotation;

/// The operators' ONNX domain.
pub(super) const DOMAIN: &str = "transcribe";

/// Rows in one task of a row-wise operator.
const BAND: usize = 32;

/// All of our operators, for a session to register.
pub(crate) fn domain() -> ort::Result<OperatorDomain> {
    let scratch = Arc::default();
    [
        int8::QUANTIZE,
        int8::DEQUANTIZE,
        depthwise::DEPTHWISE_SILU,
        attention::ATTENTION,
        causal::CAUSAL_ATTENTION,
        int16::LINEAR,
    ]
    .into_iter()
    .try_fold(OperatorDomain::new(DOMAIN)?, |domain, kernel| {
        domain.add(Registered(kernel, Arc::clone(&scratch)))
    })
}

/// An operator with at most one attribute, an integer.
struct Kernel {
    name: &'static str,
    attribute: Option<&'static str>,
    inputs: &'static [TensorElementType],
    /// How many of the inputs, counting from the first, must be given.
    required: usize,
    outputs: &'static [TensorElementType],
    /// Takes the attribute and the session's scratch memory.
    compute: fn(&ComputeContext, i64, &mut Vec<f32>) -> ort::Result<()>,
}

/// A kernel in one session. Its operators run one at a time, so they share one buffer.
struct Registered(Kernel, Arc<Mutex<Vec<f32>>>);

impl Operator for Registered {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        self.0.name
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        self.0.inputs.iter().enumerate().map(|(index, &element)| {
            if index < self.0.required {
                OperatorInput::required(element)
            } else {
                OperatorInput::optional(element)
            }
        })
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        self.0.outputs.iter().map(|&element| OperatorOutput::required(element))
    }

    fn create_kernel<'attr>(&self, node: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        let attribute = match self.0.attribute {
            Some(name) => {
                node.get(name).ok_or_else(|| ort::Error::new(format!("attribute `{name}` is missing")))?
            }
            None => 0,
        };
        let (compute, scratch) = (self.0.compute, self.1.clone());
        Ok(Box::new(move |context: &ComputeContext| {
            compute(context, attribute, &mut scratch.lock().unwrap_or_else(PoisonError::into_inner))
        }))
    }
}

fn input(context: &ComputeContext, index: usize) -> ort::Result<ValueRef<'_>> {
    context.input(index)?.ok_or_else(|| ort::Error::new(format!("input {index} is missing")))
}

/// An output shaped like `like` but for its last axis.
fn output<'a>(
    context: &'a ComputeContext,
    index: usize,
    like: &[i64],
    width: usize,
) -> ort::Result<ValueRefMut<'a>> {
    let shape = [&like[..like.len().saturating_sub(1)], &[width as i64]].concat();
    context.output(index, shape)?.ok_or_else(|| ort::Error::new(format!("output {index} is missing")))
}

/// The size of the last axis, which is never zero.
fn width(shape: &[i64]) -> ort::Result<usize> {
    match shape.last() {
        Some(&size) if size > 0 => Ok(size as usize),
        _ => Err(ort::Error::new("an input has no columns")),
    }
}

/// A panic cannot unwind through the runtime, so kernels check their shapes before they index.
fn require(fits: bool) -> ort::Result<()> {
    if fits { Ok(()) } else { Err(ort::Error::new("the shapes of an operator's inputs do not fit")) }
}

/// Does `work` on each part and its index, on the session's threads.
fn in_parallel<T: Send>(
    context: &ComputeContext,
    parts: impl IntoIterator<Item = T>,
    work: impl Fn(usize, T) + Send + Sync,
) -> ort::Result<()> {
    let parts: Vec<_> = parts.into_iter().map(|part| Mutex::new(Some(part))).collect();
    context.par_for(parts.len(), 0, |index| {
        let part = parts[index].lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(part) = part {
            work(index, part);
        }
    })
}

/// The elements of rows `band × BAND..` of a matrix, as many rows as `rows`.
fn band(index: usize, rows: usize, width: usize) -> Range<usize> {
    index * BAND * width..(index * BAND + rows) * width
}

/// Compiles a block once for each vector width and runs the widest that this CPU has. What the block calls
/// must be `#[inline(always)]` to gain from it.
macro_rules! vectorized {
    ($block:block) => {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || $block,
        )
    };
}
use vectorized;
