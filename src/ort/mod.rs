//! ONNX Runtime: finding and loading its library, and running one graph in a session.

pub(crate) mod arena;
#[cfg(test)]
pub(crate) mod cuda_kernels;
pub(crate) mod library;
pub(crate) mod session;
