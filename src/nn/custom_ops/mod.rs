//! Our kernels, as custom operators of ONNX Runtime.
//!
//! Each operator takes its tensors from the runtime, checks their shapes, and gives them to a kernel as slices, with
//! the session's threads to work on. The names of the operators and of their attributes are stored in converted graphs.

mod attention;
mod context;
mod convolution;
mod linear;
mod registration;

use ort::operator::OperatorDomain;

/// The operators' ONNX domain.
pub(super) const DOMAIN: &str = "transcribe";

/// All of our operators, for one session of so many `threads` to register.
pub(crate) fn domain(threads: usize) -> ort::Result<OperatorDomain> {
    [
        linear::CHAIN,
        linear::LAYER_NORM,
        convolution::DEPTHWISE_SILU,
        convolution::SUBSAMPLING,
        attention::ATTENTION,
        attention::CAUSAL_ATTENTION,
        attention::ROUNDED_CAUSAL_ATTENTION,
    ]
    .into_iter()
    .try_fold(OperatorDomain::new(DOMAIN)?, |domain, op| domain.add(op.on_threads(threads)))
}
