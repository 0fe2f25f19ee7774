//! What a neural network is built from: the graph builder, our own CPU kernels, and the ways to quantize.

pub(crate) mod graph;
pub(crate) mod kernels;
pub(crate) mod quantize;
pub(crate) mod recipe;
