//! The Conformer encoder's graph, and the projection that follows it.

use kernels::Activation;
use ndarray::{Array2, ArrayView2};

use super::config::{Config, Head};
use crate::error::{Context, ErrorKind, Result};
use crate::nn::graph::{BiasLayout, Graph, Linear, Norm, Positions, Value};
use crate::nn::recipe::Scheme;
use crate::weights::Weights;

pub(super) const FILE: &str = "encoder.onnx";
/// The frames of the longest slice, 120 s, which is as far as the position tables reach.
pub(super) const MAX_FRAMES: usize = 1500;
/// The same in a padded graph, where it is a multiple of 8.
pub(super) const PADDED_FRAMES: usize = 1504;
const EPSILON: f32 = 1e-5;
/// Added to the scores of padding. It outweighs any real score and is far from f16's limit.
const MASKED: f32 = -10_000.0;

/// Adds the layers after `x`, `[batch, frames, hidden]`, and the outputs `hidden` and `head`. In a padded batch
/// `valid`, `[batch, frames, 1]`, has a one for each frame that is not padding.
pub(super) fn append(
    g: &Graph,
    config: &Config,
    weights: &Weights,
    mut x: Value,
    valid: Option<Value>,
) -> Result<()> {
    let (hidden, reach) = (config.encoder.hidden, if valid.is_some() { PADDED_FRAMES } else { MAX_FRAMES });
    let padding = valid.map(|valid| {
        let padded = g.sub(g.vector(valid, &[1.0]), g.transpose(valid, &[0, 2, 1]));
        g.mul(padded, g.vector(valid, &[MASKED]))
    });
    let bias = padding.filter(|_| g.recipe().fused).map(|padding| g.bias_layout(padding, reach));
    let sinusoids = sinusoids(hidden, reach);
    for index in 0..config.encoder.layers {
        let name = format!("encoder.layers.{index}");
        x = Block { g, config, weights, name, valid, padding, bias, sinusoids: sinusoids.view() }.apply(x)?;
    }
    g.output("hidden", x);
    let head = match &config.head {
        Head::Ctc => Linear::read(weights, "ctc_head", &[config.vocab, hidden, 1])?,
        Head::Transducer { joint, .. } => Linear::read(weights, "encoder_projector", &[*joint, hidden])?,
    };
    let nearly_exact = if g.recipe().has_own_kernels() { Scheme::Int16 } else { Scheme::Float };
    g.output("head", g.linear_in(nearly_exact, x, head));
    Ok(())
}

/// `[2 × reach, width]`: sines and cosines, interleaved, of how far a query is after its key, from
/// `reach - 1` down.
fn sinusoids(width: usize, reach: usize) -> Array2<f32> {
    Array2::from_shape_fn((2 * reach, width), |(row, channel)| {
        let frequency = 10_000f32.powf((channel / 2 * 2) as f32 / width as f32).recip();
        let angle = (reach as f32 - 1.0 - row as f32) * frequency;
        if channel % 2 == 0 { angle.sin() } else { angle.cos() }
    })
}

struct Block<'a> {
    g: &'a Graph,
    config: &'a Config,
    weights: &'a Weights,
    name: String,
    valid: Option<Value>,
    padding: Option<Value>,
    /// For fused attention in a padded batch.
    bias: Option<BiasLayout>,
    sinusoids: ArrayView2<'a, f32>,
}

impl Block<'_> {
    fn apply(&self, x: Value) -> Result<Value> {
        let x = self.attention(self.feed_forward(x, "feed_forward1")?)?;
        let x = self.feed_forward(self.convolution(x)?, "feed_forward2")?;
        Ok(self.g.norm(x, &self.norm("norm_out")?))
    }

    /// Each of the two feed-forward modules counts half. Like the other modules, it adds its output to `x`.
    fn feed_forward(&self, x: Value, name: &str) -> Result<Value> {
        let (hidden, inner) = (self.config.encoder.hidden, self.config.encoder.feed_forward);
        let up = self.layer(&format!("{name}.linear1"), &[inner, hidden])?.then(Activation::Silu);
        let down = self.layer(&format!("{name}.linear2"), &[hidden, inner])?.scaled(0.5);
        Ok(self.g.module(x, Some(self.norm(&format!("norm_{name}"))?), vec![up, down], Some(x)))
    }

    /// Scores are `((q + u) · k + (q + v) · p) / √size`, where `p` depends only on the distance.
    fn attention(&self, x: Value) -> Result<Value> {
        let (hidden, heads) = (self.config.encoder.hidden, self.config.encoder.heads);
        let projection = |name: &str| self.layer(&format!("self_attn.{name}_proj"), &[hidden, hidden]);
        let scale = ((hidden / heads) as f32).sqrt().recip();
        let u = self.tensor("self_attn.bias_u", &[heads, hidden / heads])?;
        let v = self.tensor("self_attn.bias_v", &[heads, hidden / heads])?;
        let mut query = projection("q")?;
        query.bias.iter_mut().zip(&u).for_each(|(bias, u)| *bias += u);
        let all = Linear::stacked([query.scaled(scale), projection("k")?, projection("v")?]);
        let qkv = self.g.module(x, Some(self.norm("norm_self_att")?), vec![all], None);

        let relative = Array2::from_shape_vec((hidden, hidden), projection("relative_k")?.weight)
            .context(ErrorKind::Model, "the position projection is not square")?;
        let positions = Positions {
            bias: v.iter().zip(&u).map(|(v, u)| (v - u) * scale).collect(),
            table: relative.dot(&self.sinusoids.t()).iter().copied().collect(),
        };
        let mixed = match self.bias {
            Some(layout) => self.g.biased_attention(qkv, heads, &positions, layout),
            None => self.g.attention(qkv, heads, hidden, Some(&positions), self.padding),
        };
        Ok(self.g.module(mixed, None, vec![projection("o")?], Some(x)))
    }

    /// The pointwise convolutions are linear layers, and the batch norm folds into the depthwise one.
    fn convolution(&self, x: Value) -> Result<Value> {
        let (g, hidden) = (self.g, self.config.encoder.hidden);
        let gate = self.layer("conv.pointwise_conv1", &[2 * hidden, hidden, 1])?.then(Activation::Glu);
        let gated = g.module(x, Some(self.norm("norm_conv")?), vec![gate], None);
        let gated = self.valid.map_or(gated, |valid| g.mul(gated, valid));

        let kernel = self.config.encoder.conv_kernel;
        let mut depthwise = self.layer("conv.depthwise_conv", &[hidden, 1, kernel])?;
        let norm = self.layer("conv.norm", &[hidden])?;
        let mean = self.tensor("conv.norm.running_mean", &[hidden])?;
        let variance = self.tensor("conv.norm.running_var", &[hidden])?;
        for (channel, (taps, bias)) in
            depthwise.weight.chunks_mut(kernel).zip(&mut depthwise.bias).enumerate()
        {
            let gain = norm.weight[channel] / (variance[channel] + EPSILON).sqrt();
            taps.iter_mut().for_each(|tap| *tap *= gain);
            *bias = (*bias - mean[channel]) * gain + norm.bias[channel];
        }
        let last = self.layer("conv.pointwise_conv2", &[hidden, hidden, 1])?;
        Ok(g.module(g.depthwise_silu(gated, &depthwise), None, vec![last], Some(x)))
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        Norm::layer(self.weights, &format!("{}.{name}", self.name), self.config.encoder.hidden, EPSILON)
    }

    fn layer(&self, name: &str, shape: &[usize]) -> Result<Linear> {
        Linear::read(self.weights, &format!("{}.{name}", self.name), shape)
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        Ok(self.weights.tensor(&format!("{}.{name}", self.name), shape)?.data)
    }
}
