//! ONNX Runtime: its library, devices and sessions, the graph builder and the model store.

pub(crate) mod checkpoint;
#[cfg(test)]
pub(crate) mod cuda_kernels;
pub(crate) mod device;
pub(crate) mod graph;
pub(crate) mod kernels;
pub(crate) mod library;
pub(crate) mod quantize;
pub(crate) mod recipe;
pub(crate) mod session;
pub(crate) mod store;
