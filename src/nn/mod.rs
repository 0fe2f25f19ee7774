//! What a neural network is built from.
//!
//! `graph` writes a model as ONNX graphs, by a `recipe`, with weights that `quantize` may round. Beside the standard
//! operators, a graph may use those of `custom_ops`, through which ONNX Runtime calls our own CPU `kernels`.

pub(crate) mod custom_ops;
pub(crate) mod graph;
pub(crate) mod kernels;
pub(crate) mod quantize;
pub(crate) mod recipe;
