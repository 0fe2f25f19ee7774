//! The graphs that are made of the ResNet. Unlike its own, they embed many pieces of speech in one run.
//!
//! The pieces' features are joined, and a matrix says which of the last layer's columns each embedding pools.

use std::path::Path;

use kernels::transposed;

use super::fbank::BANDS;
use super::resnet::{Layer, ResNet, Step};
use crate::error::Result;
use crate::nn::graph::{Attribute, Element, Graph, Value};
use crate::nn::recipe::{Recipe, Scheme};

/// `[frames, BANDS]`, each band less its mean.
pub(super) const FEATURES: &str = "features";
/// `[embeddings, frames / STRIDE]`. Each row averages some columns.
pub(super) const POOLING: &str = "pooling";
/// `[embeddings, 1]`: Bessel's correction for each one's variance.
pub(super) const CORRECTION: &str = "correction";
/// `[embeddings, dimensions]`
pub(super) const EMBEDDINGS: &str = "embeddings";
/// The least and the greatest value of each layer in turn.
pub(super) const RANGES: &str = "ranges";

/// Frames for each column of the last layer.
pub(super) const STRIDE: usize = 8;

/// The range of the features in 8 bits. Only digital silence beside speech lies outside it.
const FEATURE_RANGE: [f32; 2] = [-14.0, 14.0];

impl ResNet {
    /// In f32, for a GPU.
    pub fn write_float(&self, path: &Path) -> Result<()> {
        let g = Graph::new(path.to_owned(), Recipe::cuda(Scheme::Float));
        let last = self.in_floats(&g)[self.layers.len()];
        self.pool(&g, g.reshape(g.transpose(last, &[0, 2, 1]), &[0, -1]));
        g.finish()
    }

    /// The graph that gives [`RANGES`].
    pub fn write_gauge(&self, path: &Path) -> Result<()> {
        let g = Graph::new(path.to_owned(), Recipe::cpu(Scheme::Float));
        let results = self.in_floats(&g);
        let ends =
            results[1..].iter().flat_map(|&x| ["ReduceMin", "ReduceMax"].map(|op| g.op(op, &[x], &[])));
        g.output(RANGES, g.concat(&ends.collect::<Vec<_>>(), 0));
        g.finish()
    }

    /// In 8 bits, for a CPU.
    pub fn write_int8(&self, path: &Path, ranges: &[[f32; 2]]) -> Result<()> {
        let g = Graph::new(path.to_owned(), Recipe::cpu(Scheme::Float));
        let planes =
            g.reshape(g.transpose(g.input(FEATURES, Element::F32), &[1, 0]), &[1, 1, BANDS as i64, -1]);
        let mut results = vec![g.quantize(planes, FEATURE_RANGE)];
        for (Layer { step, .. }, [low, high]) in self.layers.iter().zip(ranges) {
            let range = [low.min(0.0), high.max(0.0)];
            results.push(match step {
                Step::Conv(x, layer) => g.conv_in_bytes(results[*x], layer, range),
                Step::Add(a, b) => g.add_in_bytes(results[*a], results[*b], range),
            });
        }
        let rows =
            g.op("Flatten", &[g.dequantize(results[self.layers.len()])], &[Attribute::of_int("axis", 3)]);
        self.pool(&g, g.transpose(rows, &[1, 0]));
        g.finish()
    }

    /// The features and then each layer's result, as `[frames, bands, channels]`.
    fn in_floats(&self, g: &Graph) -> Vec<Value> {
        let mut results = vec![g.reshape(g.input(FEATURES, Element::F32), &[0, 0, 1])];
        for Layer { step, has_relu } in &self.layers {
            let result = match step {
                Step::Conv(x, layer) => g.conv_by_taps(results[*x], layer),
                Step::Add(a, b) => g.add(results[*a], results[*b]),
            };
            results.push(if *has_relu { g.relu(result) } else { result });
        }
        results
    }

    /// From `[columns, channels × bands]` to the embeddings.
    fn pool(&self, g: &Graph, x: Value) {
        let pooling = g.input(POOLING, Element::F32);
        let mean = g.matmul(pooling, x);
        let variance = g.relu(g.sub(g.matmul(pooling, g.mul(x, x)), g.mul(mean, mean)));
        let variance = g.add(g.mul(variance, g.input(CORRECTION, Element::F32)), g.vector(x, &[1e-7]));
        let statistics = g.concat(&[mean, g.op("Sqrt", &[variance], &[])], 1);
        let shape = [self.projection.len() / self.bias.len(), self.bias.len()];
        let projection = g.floats(Element::F32, &shape, &transposed(&self.projection, shape[0]));
        g.output(EMBEDDINGS, g.add(g.matmul(statistics, projection), g.vector(x, &self.bias)));
    }
}
