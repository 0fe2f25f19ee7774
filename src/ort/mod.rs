//! ONNX Runtime: finding and loading its library, and running one graph in a session.

pub(crate) mod arena;
#[cfg(test)]
pub(crate) mod cuda_kernels;
#[cfg(feature = "program")]
pub(crate) mod device_tensors;
pub(crate) mod library;
pub(crate) mod session;
