//! wav2vec2's graph: convolutions over the waveform, then a Transformer.

use std::path::Path;

use kernels::{Activation, transposed};

use super::config::{Config, Norm};
use crate::error::Result;
use crate::nn::graph::{self, Element, Graph, Linear, Value};
use crate::nn::recipe::{Recipe, Scheme};
use crate::weights::Weights;

pub(super) const FILE: &str = "model.onnx";
/// The convolutions' norms use PyTorch's default, not the configured one.
const CONV_EPSILON: f32 = 1e-5;

/// `samples [1, samples, 1] -> hidden [1, frames, hidden], head [1, frames, vocab]`.
pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    let model = Builder { g: Graph::new(folder.join(FILE), recipe), config, weights };
    let (g, hidden) = (&model.g, config.hidden_size);
    let (mut x, mut channels) = (g.input("samples", Element::F32), 1);
    for (index, &outputs) in config.conv_dim.iter().enumerate() {
        (x, channels) = (model.convolution(x, index, channels)?, outputs);
    }
    let x = model.norm(x, "feature_projection.layer_norm", channels)?;
    let x = g.linear_in(Scheme::Float, x, model.layer("feature_projection.projection", &[hidden, channels])?);
    let mut x = g.add(x, model.positions(x)?);
    if !config.do_stable_layer_norm {
        x = model.norm(x, "encoder.layer_norm", hidden)?;
    }
    for index in 0..config.num_hidden_layers {
        let name = format!("encoder.layers.{index}");
        x = model.residual(x, &format!("{name}.layer_norm"), |x| model.attention(x, &name))?;
        x = model.residual(x, &format!("{name}.final_layer_norm"), |x| model.feed_forward(x, &name))?;
    }
    if config.do_stable_layer_norm {
        x = model.norm(x, "encoder.layer_norm", hidden)?;
    }
    g.output("hidden", x);
    g.output(
        "head",
        g.linear_in(Scheme::Float, x, Linear::read(weights, "lm_head", &[config.vocab_size, hidden])?),
    );
    model.g.finish()
}

struct Builder<'a> {
    g: Graph,
    config: &'a Config,
    weights: &'a Weights,
}

impl Builder<'_> {
    /// A strided convolution, as a linear layer over the frames that each output sees, side by side.
    fn convolution(&self, x: Value, index: usize, channels: usize) -> Result<Value> {
        let (g, name) = (&self.g, format!("feature_extractor.conv_layers.{index}"));
        let (outputs, kernel) = (self.config.conv_dim[index], self.config.conv_kernel[index]);
        let stride = self.config.conv_stride[index];
        let taps: Vec<_> = (0..kernel).map(|tap| g.every(x, 1, tap, kernel - 1 - tap, stride)).collect();
        let x = g.concat(&taps, -1);
        let mut layer = self.layer(&format!("{name}.conv"), &[outputs, channels, kernel])?;
        layer.weight =
            layer.weight.chunks(channels * kernel).flat_map(|row| transposed(row, kernel)).collect();
        // The first layer reads the waveform, for which 8 or 11 bits are too few.
        let scheme = if index == 0 { Scheme::Float } else { g.recipe().scheme };
        let norm = format!("wav2vec2.{name}.layer_norm");
        let x = match self.config.feat_extract_norm {
            Norm::Layer => g.norm(
                g.linear_in(scheme, x, layer),
                &graph::Norm::layer(self.weights, &norm, outputs, CONV_EPSILON)?,
            ),
            Norm::Group if index == 0 => {
                self.normalized_over_time(x, &layer, &Linear::read(self.weights, &norm, &[outputs])?)
            }
            Norm::Group => return Ok(g.linear(x, layer.then(Activation::Gelu))),
        };
        Ok(g.activate(x, Activation::Gelu))
    }

    /// The layer's outputs, each normalised over time. Their variances follow from the inputs' covariance, which
    /// is tiny, so the norm folds into the weights and the model's largest tensor is written only once.
    fn normalized_over_time(&self, x: Value, layer: &Linear, norm: &Linear) -> Value {
        let g = &self.g;
        let weight = g.floats(
            Element::F32,
            &[layer.inputs(), layer.outputs()],
            &transposed(&layer.weight, layer.inputs()),
        );
        let x = g.sub(x, g.mean(x, 1));
        let covariance = g.div(g.matmul(g.transpose(x, &[0, 2, 1]), x), g.size(x, 1));
        let variance =
            g.matmul(g.vector(x, &vec![1.0; layer.inputs()]), g.mul(g.matmul(covariance, weight), weight));
        let deviation = g.op("Sqrt", &[g.add(g.relu(variance), g.vector(x, &[CONV_EPSILON]))], &[]);
        let weight = g.mul(weight, g.div(g.vector(x, &norm.weight), deviation));
        g.add(g.matmul(x, weight), g.vector(x, &norm.bias))
    }

    /// A wide grouped convolution. Its weights are stored as a direction and a length for each tap.
    fn positions(&self, x: Value) -> Result<Value> {
        let Config {
            hidden_size: hidden,
            num_conv_pos_embeddings: kernel,
            num_conv_pos_embedding_groups: groups,
            ..
        } = *self.config;
        let name = "wav2vec2.encoder.pos_conv_embed.conv";
        let read = |part: &str, shape: &[usize]| self.weights.tensor(&format!("{name}.{part}"), shape);
        let (lengths, direction) = match self.weights.has(&format!("{name}.weight_g")) {
            true => ("weight_g", "weight_v"),
            false => ("parametrizations.weight.original0", "parametrizations.weight.original1"),
        };
        let mut weight = read(direction, &[hidden, hidden / groups, kernel])?.data;
        let mut squares = vec![0.0; kernel];
        for (index, &value) in weight.iter().enumerate() {
            squares[index % kernel] += f64::from(value).powi(2);
        }
        let lengths = read(lengths, &[1, 1, kernel])?.data;
        for (index, value) in weight.iter_mut().enumerate() {
            *value *= lengths[index % kernel] / squares[index % kernel].sqrt() as f32;
        }
        let x = self.g.conv_in_time(x, &Linear::new(weight, read("bias", &[hidden])?.data), groups);
        // An even kernel gives one frame too many.
        Ok(self.g.activate(self.g.every(x, 1, 0, 1 - kernel % 2, 1), Activation::Gelu))
    }

    fn residual(&self, x: Value, norm: &str, module: impl Fn(Value) -> Result<Value>) -> Result<Value> {
        let norm = |x| self.norm(x, norm, self.config.hidden_size);
        if self.config.do_stable_layer_norm {
            Ok(self.g.add(x, module(norm(x)?)?))
        } else {
            norm(self.g.add(x, module(x)?))
        }
    }

    fn attention(&self, x: Value, name: &str) -> Result<Value> {
        let (hidden, heads) = (self.config.hidden_size, self.config.num_attention_heads);
        let projection = |part: &str| self.layer(&format!("{name}.attention.{part}_proj"), &[hidden, hidden]);
        let query = projection("q")?.scaled(((hidden / heads) as f32).sqrt().recip());
        let qkv = self.g.linear(x, Linear::stacked([query, projection("k")?, projection("v")?]));
        Ok(self.g.linear(self.g.attention(qkv, heads, hidden, None, None), projection("out")?))
    }

    fn feed_forward(&self, x: Value, name: &str) -> Result<Value> {
        let (hidden, inner) = (self.config.hidden_size, self.config.intermediate_size);
        let up = self.layer(&format!("{name}.feed_forward.intermediate_dense"), &[inner, hidden])?;
        let down = self.layer(&format!("{name}.feed_forward.output_dense"), &[hidden, inner])?;
        Ok(self.g.module(x, None, vec![up.then(Activation::Gelu), down], None))
    }

    fn norm(&self, x: Value, name: &str, width: usize) -> Result<Value> {
        let epsilon = self.config.layer_norm_eps;
        Ok(self.g.norm(x, &graph::Norm::layer(self.weights, &format!("wav2vec2.{name}"), width, epsilon)?))
    }

    fn layer(&self, name: &str, shape: &[usize]) -> Result<Linear> {
        Linear::read(self.weights, &format!("wav2vec2.{name}"), shape)
    }
}
