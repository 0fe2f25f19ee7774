//! One pass of the decoder: a batch of sequences that continue one past, each read at its last token.
//!
//! | Input | Shape | |
//! | --- | --- | --- |
//! | `embeddings` | `[batch, tokens, hidden]` | Padded on the right |
//! | `cosines`, `sines` | `[tokens, pairs]` | Of the positions after the past |
//! | `last` | `[batch]` | Each sequence's last token, counting through the batch |
//! | `past.N` | | Two for each layer: its keys and values, or its two states |
//! | `keep` | `[1]` | 1 to get what the first sequence adds to the past, as `new.N`; else 0 |
//! | `query_ranks`, `key_ranks` | | The mask, unless the recipe is fused |

use std::path::Path;

use super::LanguageModel;
use super::config::{Delta, Mixer};
use crate::error::Result;
use crate::nn::graph::{Element, Graph, Linear, Value};
use crate::nn::kernels::Activation;
use crate::nn::recipe::{Recipe, Scheme};

pub(in crate::semif) const FILE: &str = "decoder.onnx";

/// A few tokens get residual values in the tens of thousands, so in f16 they are computed this much smaller.
const HEADROOM: f32 = 16.0;

struct Builder<'a> {
    model: &'a LanguageModel,
    g: &'a Graph,
    angles: [Value; 2],
    mask: Option<Value>,
}

/// A mixer's output before its last projection, and what it adds to the past.
type Mixed = (Value, [Value; 2]);

impl LanguageModel {
    /// Writes the graph into `folder`. Its `logits` are `[batch, slots]`.
    pub fn convert(&self, recipe: Recipe, slots: &[u32], folder: &Path) -> Result<()> {
        let (g, hidden) = (Graph::new(folder.join(FILE), recipe), self.config.hidden);
        let input = |name: &str| g.input(name, Element::F32);
        let (last, keep) = (g.input("last", Element::I64), g.input("keep", Element::I64));
        let mask = (!recipe.fused).then(|| g.rank_mask(input("query_ranks"), input("key_ranks")));
        let builder = Builder { model: self, g: &g, angles: ["cosines", "sines"].map(input), mask };
        let (mut x, mut new) = (input("embeddings"), Vec::new());
        for (index, &mixer) in self.config.layers.iter().enumerate() {
            let name = format!("{}.layers.{index}", self.root);
            let past = [0, 1].map(|part| input(&format!("past.{}", 2 * index + part)));
            let normed = builder.norm(x, &format!("{name}.input_layernorm"))?;
            let ((mut mixed, added), projection, width) = match mixer {
                Mixer::Attention => {
                    (builder.attention(normed, &name, past)?, "self_attn.o_proj", self.config.queries())
                }
                Mixer::Delta(delta) => {
                    (builder.delta_net(normed, &name, delta, past)?, "linear_attn.out_proj", delta.values())
                }
            };
            new.extend(added);
            // Nothing reads the last layer's other positions.
            if index + 1 == self.config.layers.len() {
                let pick = |x, width: usize| g.op("Gather", &[g.reshape(x, &[-1, width as i64]), last], &[]);
                (x, mixed) = (pick(x, hidden), pick(mixed, width));
            }
            x = g.add(x, builder.residual(mixed, &format!("{name}.{projection}"), width)?);
            x = g.add(x, builder.mlp(builder.norm(x, &format!("{name}.post_attention_layernorm"))?, &name)?);
        }
        let letters = match self.config.tied {
            true => self.embeddings(slots)?,
            false => self.table_rows("lm_head.weight", slots)?,
        };
        let x = builder.norm(x, &format!("{}.norm", self.root))?;
        g.output("logits", g.linear_in(Scheme::Float, x, Linear::new(letters, vec![0.0; slots.len()])));
        // The runtime works towards the last output first. In this order, it frees each layer's states at once.
        for (index, &added) in new.iter().enumerate().rev() {
            g.output(&format!("new.{index}"), g.slice(added, 0, g.ints(&[0]), keep));
        }
        g.finish()
    }
}

impl Builder<'_> {
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        Ok(self.model.weights.tensor(name, shape)?.data)
    }

    /// A layer whose input is the residual stream.
    fn read(&self, name: &str, outputs: usize) -> Result<Linear> {
        Linear::read(&self.model.weights, name, &[outputs, self.model.config.hidden])
    }

    fn linear(&self, x: Value, layer: Linear) -> Value {
        self.g.cast(self.g.linear(x, layer), Element::F32)
    }

    /// A layer whose output is added to the residual stream.
    fn residual(&self, x: Value, name: &str, inputs: usize) -> Result<Value> {
        let layer = Linear::read(&self.model.weights, name, &[self.model.config.hidden, inputs])?;
        if self.g.recipe().scheme != Scheme::Half {
            return Ok(self.linear(x, layer));
        }
        let small = self.linear(x, layer.scaled(HEADROOM.recip()));
        Ok(self.g.mul(small, self.g.vector(small, &[HEADROOM])))
    }

    fn norm_weight(&self, name: &str, width: usize) -> Result<Vec<f32>> {
        let offset = f32::from(self.model.config.is_qwen);
        Ok(self.tensor(&format!("{name}.weight"), &[width])?.iter().map(|weight| weight + offset).collect())
    }

    fn norm(&self, x: Value, name: &str) -> Result<Value> {
        let config = &self.model.config;
        Ok(self.g.rms_norm(x, &self.norm_weight(name, config.hidden)?, config.epsilon))
    }

    /// Consecutive runs of the last axis.
    fn parts<const N: usize>(&self, x: Value, widths: [usize; N]) -> [Value; N] {
        let (g, mut end) = (self.g, 0);
        widths.map(|width| {
            end += width as i64;
            g.slice(x, -1, g.ints(&[end - width as i64]), g.ints(&[end]))
        })
    }

    fn mlp(&self, x: Value, layer: &str) -> Result<Value> {
        let inner = self.model.config.inner;
        let read = |name: &str| self.read(&format!("{layer}.mlp.{name}"), inner);
        let both = Linear::stacked([read("up_proj")?, read("gate_proj")?]).then(Activation::SwiGlu);
        self.residual(self.linear(x, both), &format!("{layer}.mlp.down_proj"), inner)
    }

    fn attention(&self, x: Value, layer: &str, past: [Value; 2]) -> Result<Mixed> {
        let (g, config) = (self.g, &self.model.config);
        let (heads, name) = (config.heads, |part: &str| format!("{layer}.self_attn.{part}"));
        let widths = [config.queries() * (1 + usize::from(config.is_qwen)), config.keys(), config.keys()];
        let read = |part: usize| self.read(&name(["q_proj", "k_proj", "v_proj"][part]), widths[part]);
        let all = self.linear(x, Linear::stacked([read(0)?, read(1)?, read(2)?]));
        let ([mut queries, mut keys, values], mut gate) = (self.parts(all, widths), None);
        if config.is_qwen {
            // Each head's query is followed by its gate.
            let halves = g.split::<2>(g.reshape(queries, &[0, 0, -1, 2 * heads.size as i64]));
            let [ungated, gates] = halves.map(|half| g.reshape(half, &[0, 0, -1]));
            let weight = |part: &str| self.norm_weight(&name(part), heads.size);
            queries = g.rms_norm_heads(ungated, &weight("q_norm")?, config.epsilon);
            keys = g.rms_norm_heads(keys, &weight("k_norm")?, config.epsilon);
            gate = Some(g.sigmoid(gates));
        }
        let permit = |x, heads| g.rotary(x, heads, 2 * config.frequencies.len(), self.angles);
        let (queries, keys) = (permit(queries, heads.queries), permit(keys, heads.values));
        let mixed = g.causal_attention([queries, keys, values], past, heads, self.mask);
        Ok((gate.map_or(mixed, |gate| g.mul(mixed, gate)), [keys, values]))
    }

    fn delta_net(&self, x: Value, layer: &str, delta: Delta, past: [Value; 2]) -> Result<Mixed> {
        let (g, Delta { heads, value_size, kernel }) = (self.g, delta);
        let name = |part: &str| format!("{layer}.linear_attn.{part}");
        let read = |part: &str, outputs| self.read(&name(part), outputs);
        let both =
            Linear::stacked([read("in_proj_qkv", delta.channels())?, read("in_proj_z", delta.values())?]);
        let [qkv, gate] = self.parts(self.linear(x, both), [delta.channels(), delta.values()]);

        let weight = self.tensor(&name("conv1d.weight"), &[delta.channels(), 1, kernel])?;
        let [qkv, recent] = g.causal_conv_silu(qkv, &weight, kernel, past[0]);
        let [queries, keys, values] = self.parts(qkv, [delta.keys(), delta.keys(), delta.values()]);
        // A vector of unit length is one of unit root mean square, divided by the root of its size.
        let size = heads.size as f32;
        let unit = |x, scale: f32| g.rms_norm_heads(x, &vec![scale / size.sqrt(); heads.size], 1e-6 / size);
        let qkv = [unit(queries, size.sqrt().recip()), unit(keys, 1.0), values];

        // These two layers are tiny, and their errors would add up from token to token.
        let mut step = read("in_proj_a", heads.values)?;
        step.bias = self.tensor(&name("dt_bias"), &[heads.values])?;
        let both = Linear::stacked([step, read("in_proj_b", heads.values)?]);
        let [step, rate] = g.split(g.linear_in(Scheme::Float, x, both));
        let speeds = self.tensor(&name("A_log"), &[heads.values])?;
        let speeds: Vec<_> = speeds.iter().map(|log| -log.exp()).collect();
        let decay = g.mul(g.op("Softplus", &[step], &[]), g.vector(step, &speeds));

        let [mixed, state] = g.gated_delta(qkv, [decay, g.sigmoid(rate)], heads, past[1]);
        let weight = self.tensor(&name("norm.weight"), &[value_size])?;
        let normed = g.rms_norm_heads(mixed, &weight, self.model.config.epsilon);
        Ok((g.mul(normed, g.activate(gate, Activation::Silu)), [recent, state]))
    }
}
