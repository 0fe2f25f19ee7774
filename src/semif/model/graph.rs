//! One pass of the decoder: a batch of sequences that continue one past, each read at its last token.
//!
//! | Input | Shape | |
//! | --- | --- | --- |
//! | `embeddings` | `[batch, tokens, hidden]` | Padded on the right |
//! | `cosines`, `sines` | `[tokens, pairs]` | Of the positions after the past |
//! | `last` | `[batch]` | Each sequence's last token, counting through the batch |
//! | `past.N` | | Two for each layer: its keys and values, or its two states |
//! | `keep` | `[1]` | 1 to get what the first sequence adds to the past, as `new.N`; else 0 |
//! | `query_places`, `key_places`, `key_ranks` | | On a GPU, what each token attends to: see [`Graph::key_map`] |
//!
//! On a GPU the keys and values of `new.N` include the past's, and both are in the 16 bits of the products.

use std::path::Path;

use kernels::Activation;

use super::config::{Delta, Mixer};
use super::{Form, LanguageModel};
use crate::error::Result;
use crate::nn::graph::{Element, Graph, KeyMap, Linear, Norm, Value};
use crate::nn::recipe::Scheme;

/// A few tokens get residual values in the tens of thousands, so in f16 they are computed this much smaller.
const HEADROOM: f32 = 16.0;

struct Builder<'a> {
    model: &'a LanguageModel,
    g: &'a Graph,
    angles: [Value; 2],
    form: Form,
    /// `None` on a CPU.
    key_map: Option<KeyMap>,
}

/// A mixer's output before its last projection, and its two outputs `new.N`.
type Mixed = (Value, [Value; 2]);

impl LanguageModel {
    /// Writes the graph into `folder`, and its fallback if it has one. Its `logits` are `[batch, slots]`.
    pub fn convert(&self, form: Form, slots: &[u32], folder: &Path) -> Result<()> {
        let g = Graph::new(folder.join(form.fallback().unwrap_or(form).file()), form.recipe);
        let hidden = self.config.hidden;
        let input = |name: &str| g.input(name, Element::F32);
        let (last, keep) = (g.input("last", Element::I64), g.input("keep", Element::I64));
        let key_map = form.is_for_gpu().then(|| {
            let [queries, keys] = ["query_places", "key_places"].map(|name| g.input(name, Element::I32));
            g.key_map(queries, keys, input("key_ranks"), self.config.heads)
        });
        let builder = Builder { model: self, g: &g, angles: ["cosines", "sines"].map(input), form, key_map };
        let (mut x, mut new) = (input("embeddings"), Vec::new());
        for (index, &mixer) in self.config.layers.iter().enumerate() {
            let name = format!("{}.layers.{index}", self.root);
            let element = form.element_of_past(mixer);
            let past = [0, 1].map(|part| g.input(&format!("past.{}", 2 * index + part), element));
            let norm = builder.norm(&format!("{name}.input_layernorm"))?;
            let ((mut mixed, added), projection, width) = match mixer {
                Mixer::Attention => {
                    (builder.attention(x, norm, &name, past)?, "self_attn.o_proj", self.config.queries())
                }
                Mixer::Delta(delta) => (
                    builder.delta_net(g.norm(x, &norm), &name, delta, past)?,
                    "linear_attn.out_proj",
                    delta.values(),
                ),
            };
            new.extend(added);
            // Nothing reads the last layer's other positions.
            if index + 1 == self.config.layers.len() {
                let pick = |x, width: usize| g.op("Gather", &[g.reshape(x, &[-1, width as i64]), last], &[]);
                (x, mixed) = (pick(x, hidden), pick(mixed, width));
            }
            let projection = Linear::read(&self.weights, &format!("{name}.{projection}"), &[hidden, width])?;
            x = builder.mlp(builder.added_to(x, mixed, projection), &name)?;
        }
        let letters = match self.config.tied {
            true => self.embeddings(slots)?,
            false => self.table_rows("lm_head.weight", slots)?,
        };
        let x = g.norm(x, &builder.norm(&format!("{}.norm", self.root))?);
        g.output("logits", g.linear_in(Scheme::Float, x, Linear::new(letters, vec![0.0; slots.len()])));
        // The runtime works towards the last output first. In this order, it frees each layer's states at once.
        for (index, &added) in new.iter().enumerate().rev() {
            g.output_as_it_is(&format!("new.{index}"), g.slice(added, 0, g.ints(&[0]), keep));
        }
        if form.fallback().is_some() { g.finish_both(form.file()) } else { g.finish() }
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

    /// The residual `stream` plus what `layer` makes of `x`.
    fn added_to(&self, stream: Value, x: Value, layer: Linear) -> Value {
        let g = self.g;
        if g.recipe().scheme != Scheme::Half {
            return g.module(x, None, vec![layer], Some(stream));
        }
        let small = self.linear(x, layer.scaled(HEADROOM.recip()));
        g.add(stream, g.mul(small, g.vector(small, &[HEADROOM])))
    }

    fn norm_weight(&self, name: &str, width: usize) -> Result<Vec<f32>> {
        let offset = f32::from(self.model.config.is_qwen);
        Ok(self.tensor(&format!("{name}.weight"), &[width])?.iter().map(|weight| weight + offset).collect())
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let config = &self.model.config;
        Ok(Norm::rms(self.norm_weight(name, config.hidden)?, config.epsilon))
    }

    /// Consecutive runs of the last axis.
    fn parts<const N: usize>(&self, x: Value, widths: [usize; N]) -> [Value; N] {
        let (g, mut end) = (self.g, 0);
        widths.map(|width| {
            end += width as i64;
            g.slice(x, -1, g.ints(&[end - width as i64]), g.ints(&[end]))
        })
    }

    /// `x` plus what the MLP makes of it.
    fn mlp(&self, x: Value, layer: &str) -> Result<Value> {
        let (g, hidden, inner) = (self.g, self.model.config.hidden, self.model.config.inner);
        let norm = self.norm(&format!("{layer}.post_attention_layernorm"))?;
        let read = |name: &str| self.read(&format!("{layer}.mlp.{name}"), inner);
        let both = Linear::stacked([read("up_proj")?, read("gate_proj")?]).then(Activation::SwiGlu);
        let down = Linear::read(&self.model.weights, &format!("{layer}.mlp.down_proj"), &[hidden, inner])?;
        Ok(match g.recipe().scheme {
            Scheme::Half => self.added_to(x, self.linear(g.norm(x, &norm), both), down),
            _ => g.module(x, Some(norm), vec![both, down], Some(x)),
        })
    }

    fn attention(&self, x: Value, norm: Norm, layer: &str, past: [Value; 2]) -> Result<Mixed> {
        let (g, config) = (self.g, &self.model.config);
        let (heads, name) = (config.heads, |part: &str| format!("{layer}.self_attn.{part}"));
        let widths = [config.queries() * (1 + usize::from(config.is_qwen)), config.keys(), config.keys()];
        let read = |part: usize| self.read(&name(["q_proj", "k_proj", "v_proj"][part]), widths[part]);
        let stacked = Linear::stacked([read(0)?, read(1)?, read(2)?]);
        let all = g.cast(g.module(x, Some(norm), vec![stacked], None), Element::F32);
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
        let (mixed, new) = match self.key_map {
            None => (g.causal_attention([queries, keys, values], past, heads), [keys, values]),
            Some(map) => {
                let all = [(past[0], keys), (past[1], values)]
                    .map(|(past, own)| g.after_past(past, own, config.keys()));
                (
                    g.continued_attention([queries, all[0], all[1]], heads, map, self.form.fused_attention()),
                    all,
                )
            }
        };
        Ok((gate.map_or(mixed, |gate| g.mul(mixed, gate)), new))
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

        let (gates, sizes) = ([decay, g.sigmoid(rate)], (heads, value_size));
        let [mut mixed, mut state] = g.gated_delta(qkv, gates, sizes, past[1]);
        if self.form.is_recent {
            let chunked = g.chunked_gated_delta(qkv, gates, sizes, past[1]);
            (mixed, state) = (g.either(mixed, chunked[0]), g.either(state, chunked[1]));
        }
        let weight = self.tensor(&name("norm.weight"), &[value_size])?;
        let normed = g.rms_norm_heads(mixed, &weight, self.model.config.epsilon);
        Ok((g.mul(normed, g.activate(gate, Activation::Silu)), [recent, state]))
    }
}
