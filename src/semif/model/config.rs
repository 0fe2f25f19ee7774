//! The shape of a Llama or Qwen3.5 model, from its `config.json`.

use std::f32::consts::TAU;
use std::path::Path;

use serde_json::Value;

use crate::error::{Context, ErrorKind, Result};
use crate::nn::graph::Heads;
use crate::weights::read_json;

/// Larger than any size in a real model, and small enough for products of sizes not to overflow.
const LARGEST: u64 = 1 << 18;
const MOST_HEADS: u64 = 1 << 10;

#[derive(Debug, Clone)]
pub(in crate::semif) struct Config {
    /// Qwen3.5 gates its attention, normalises each head's queries and keys, and stores norms' weights less one.
    pub is_qwen: bool,
    pub vocabulary: usize,
    pub hidden: usize,
    pub inner: usize,
    pub heads: Heads,
    pub epsilon: f32,
    /// Radians a token, for each pair of turned channels.
    pub frequencies: Vec<f32>,
    /// The most tokens that it was made for.
    pub context: usize,
    pub tied: bool,
    pub layers: Vec<Mixer>,
}

/// What carries information between tokens in a layer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::semif) enum Mixer {
    Attention,
    Delta(Delta),
}

/// A gated delta net.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::semif) struct Delta {
    /// With the size of a key.
    pub heads: Heads,
    pub value_size: usize,
    pub kernel: usize,
}

impl Delta {
    pub fn keys(&self) -> usize {
        self.heads.queries * self.heads.size
    }

    pub fn values(&self) -> usize {
        self.heads.values * self.value_size
    }

    /// Of queries, keys and values together.
    pub fn channels(&self) -> usize {
        2 * self.keys() + self.values()
    }

    /// The shapes of the convolution's state and of the recurrent one.
    pub fn states(&self) -> [Vec<usize>; 2] {
        [
            vec![1, self.channels(), self.kernel - 1],
            vec![1, self.heads.values, self.heads.size, self.value_size],
        ]
    }

    /// The numbers in both states.
    pub fn state_size(&self) -> usize {
        self.states().iter().map(|shape| shape.iter().product::<usize>()).sum()
    }
}

/// Whether `folder` holds a language model, of a supported kind or not.
pub(crate) fn is_language_model(folder: &Path) -> bool {
    read_json::<Value>(&folder.join("config.json")).is_ok_and(|json| {
        is_qwen(&json).is_some()
            || json["architectures"][0].as_str().is_some_and(|name| name.ends_with("ForCausalLM"))
    })
}

/// `None` for a family that is not supported.
fn is_qwen(json: &Value) -> Option<bool> {
    match json["model_type"].as_str()? {
        "llama" => Some(false),
        "qwen3_5" | "qwen3_5_text" => Some(true),
        _ => None,
    }
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(ErrorKind::Model.error(format_args!("{what} is not supported")))
}

fn size(json: &Value, key: &str, most: u64, default: Option<usize>) -> Result<usize> {
    let given = json[key].as_u64().filter(|size| (1..=most).contains(size)).map(|size| size as usize);
    let size = given.or(default.filter(|&size| size > 0 && json[key].is_null()));
    size.ok_or_else(|| ErrorKind::Model.error(format_args!("`{key}` must be a number from 1 to {most}")))
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_json(path)?).context(ErrorKind::Model, path.display())
    }

    fn parse(whole: &Value) -> Result<Self> {
        let is_qwen = is_qwen(whole).ok_or_else(|| {
            let kind = &whole["model_type"];
            ErrorKind::Model
                .error(format_args!("decisions need a Llama or Qwen3.5 language model, not {kind}"))
        })?;
        let json = whole.get("text_config").unwrap_or(whole);
        if whole.get("quantization_config").is_some_and(|settings| !settings.is_null()) {
            return unsupported("a model that is already quantised");
        }
        if let Some(activation) = json["hidden_act"].as_str().filter(|&name| name != "silu") {
            return unsupported(format_args!("the activation {activation}"));
        }
        let hidden = size(json, "hidden_size", LARGEST, None)?;
        let queries = size(json, "num_attention_heads", MOST_HEADS, None)?;
        let heads = Heads {
            queries,
            values: size(json, "num_key_value_heads", MOST_HEADS, Some(queries))?,
            size: size(json, "head_dim", MOST_HEADS, Some(if is_qwen { 256 } else { hidden / queries }))?,
        };
        if !queries.is_multiple_of(heads.values) {
            return unsupported("a number of heads that the key heads do not divide");
        }
        let count = size(json, "num_hidden_layers", MOST_HEADS, None)?;
        let tied = [whole, json].iter().find_map(|json| json["tie_word_embeddings"].as_bool());
        Ok(Self {
            is_qwen,
            vocabulary: size(json, "vocab_size", u32::MAX.into(), None)?,
            hidden,
            inner: size(json, "intermediate_size", LARGEST, None)?,
            heads,
            epsilon: json["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32,
            frequencies: frequencies(json, heads.size, is_qwen)?,
            // Positions are counted in f32.
            context: size(json, "max_position_embeddings", 1 << 24, Some(2048))?,
            tied: tied.unwrap_or(false),
            layers: if is_qwen { mixers(json, count)? } else { vec![Mixer::Attention; count] },
        })
    }

    /// The channels of one token's keys in one layer.
    pub fn keys(&self) -> usize {
        self.heads.values * self.heads.size
    }

    pub fn queries(&self) -> usize {
        self.heads.queries * self.heads.size
    }

    /// Whether some layer sums up its past, which then cannot be shortened.
    pub fn is_recurrent(&self) -> bool {
        self.layers.iter().any(|&mixer| mixer != Mixer::Attention)
    }
}

fn mixers(json: &Value, count: usize) -> Result<Vec<Mixer>> {
    let size = |key, default| size(json, key, MOST_HEADS, default);
    let heads = Heads {
        queries: size("linear_num_key_heads", None)?,
        values: size("linear_num_value_heads", None)?,
        size: size("linear_key_head_dim", None)?,
    };
    let (value_size, kernel) =
        (size("linear_value_head_dim", None)?, size("linear_conv_kernel_dim", Some(4))?);
    if !heads.values.is_multiple_of(heads.queries) || kernel < 2 {
        return unsupported("a delta net of these sizes");
    }
    let (delta, interval) = (Delta { heads, value_size, kernel }, size("full_attention_interval", Some(4))?);
    let mixer = |layer: usize| match json["layer_types"][layer].as_str() {
        Some("full_attention") => Ok(Mixer::Attention),
        None if (layer + 1).is_multiple_of(interval) => Ok(Mixer::Attention),
        Some("linear_attention") | None => Ok(Mixer::Delta(delta)),
        Some(other) => unsupported(format_args!("the layer type {other}")),
    };
    (0..count).map(mixer).collect()
}

/// Newer files keep the rotary settings in `rope_parameters`; older ones in `rope_scaling` and at the top.
fn frequencies(json: &Value, head: usize, is_qwen: bool) -> Result<Vec<f32>> {
    let places = [&json["rope_parameters"], &json["rope_scaling"], json];
    let number = |key: &str| places.iter().find_map(|place| place[key].as_f64()).map(|number| number as f32);
    let needed = |key: &str| {
        let number = number(key).filter(|&number| number > 0.0);
        number.ok_or_else(|| ErrorKind::Model.error(format_args!("the rotary setting `{key}` is missing")))
    };
    let share = if is_qwen { number("partial_rotary_factor").unwrap_or(0.25) } else { 1.0 };
    let channels = (head as f32 * share) as usize;
    if !(2..=head).contains(&channels) || !channels.is_multiple_of(2) {
        return unsupported(format_args!("turning {channels} of a head's {head} channels"));
    }
    let theta = number("rope_theta").unwrap_or(10_000.0);
    let plain = (0..channels).step_by(2).map(|channel| theta.powf(channel as f32 / channels as f32).recip());
    let kind = places[..2].iter().find_map(|place| place["rope_type"].as_str().or(place["type"].as_str()));
    match kind.unwrap_or("default") {
        "default" => Ok(plain.collect()),
        "linear" => needed("factor").map(|factor| plain.map(|frequency| frequency / factor).collect()),
        // Long waves are slowed by the factor, short ones are kept, and those between are blended.
        "llama3" => {
            let (factor, context) = (needed("factor")?, needed("original_max_position_embeddings")?);
            let (low, high) = (needed("low_freq_factor")?, needed("high_freq_factor")?);
            let blend = |frequency: f32| {
                let kept = ((context * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                (1.0 - kept) * frequency / factor + kept * frequency
            };
            Ok(plain.map(blend).collect())
        }
        other => unsupported(format_args!("the rotary scaling {other}")),
    }
}
