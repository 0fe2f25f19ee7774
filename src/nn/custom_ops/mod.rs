//! Our kernels, as custom operators of ONNX Runtime.
//!
//! Each operator takes its tensors from the runtime, checks their shapes, and gives them to a kernel as slices, with
//! the session's threads to work on. The names of the operators and of their attributes are stored in converted graphs.

mod attention;
mod context;
mod convolution;
mod linear;
mod registration;

use std::sync::Arc;

use ort::operator::OperatorDomain;

/// The operators' ONNX domain.
pub(super) const DOMAIN: &str = "transcribe";

/// All of our operators, for one session to register.
pub(crate) fn domain() -> ort::Result<OperatorDomain> {
    let scratch = Arc::default();
    [
        linear::QUANTIZE,
        linear::DEQUANTIZE,
        convolution::DEPTHWISE_SILU,
        attention::ATTENTION,
        attention::CAUSAL_ATTENTION,
        linear::LINEAR_16,
    ]
    .into_iter()
    .try_fold(OperatorDomain::new(DOMAIN)?, |domain, op| domain.add(op.in_session(&scratch)))
}
