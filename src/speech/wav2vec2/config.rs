//! A wav2vec2 folder's settings and letters.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use crate::error::{ErrorKind, Result};
use crate::weights::read_json;

/// The fields of `config.json` that shape the graph, under their own names.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Config {
    pub conv_dim: Vec<usize>,
    pub conv_kernel: Vec<usize>,
    pub conv_stride: Vec<usize>,
    pub feat_extract_norm: Norm,
    /// Norms come before each module instead of after it.
    pub do_stable_layer_norm: bool,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub layer_norm_eps: f32,
    pub num_attention_heads: usize,
    pub num_conv_pos_embedding_groups: usize,
    pub num_conv_pos_embeddings: usize,
    pub num_hidden_layers: usize,
    /// CTC's blank.
    pub pad_token_id: usize,
    pub vocab_size: usize,
    hidden_act: String,
    feat_extract_activation: String,
    #[serde(default)]
    add_adapter: bool,
    #[serde(default)]
    adapter_attn_dim: Option<usize>,
}

/// How the convolutions' outputs are normalised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Norm {
    /// Each channel of the first layer, over time.
    Group,
    /// Each frame of every layer.
    Layer,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let config: Self = read_json(&path)?;
        match config.problem() {
            Some(problem) => Err(ErrorKind::Model.error(format_args!("{}: {problem}", path.display()))),
            None => Ok(config),
        }
    }

    fn problem(&self) -> Option<&'static str> {
        let layers = self.conv_dim.len();
        let sizes = [
            self.hidden_size,
            self.intermediate_size,
            self.num_attention_heads,
            self.num_conv_pos_embedding_groups,
            self.num_conv_pos_embeddings,
            self.num_hidden_layers,
            self.vocab_size,
        ];
        let within = |(sizes, most): (&[usize], usize)| sizes.iter().all(|size| (1..=most).contains(size));
        if self.hidden_act != "gelu" || self.feat_extract_activation != "gelu" {
            Some("only the GELU activation is supported")
        } else if self.add_adapter || self.adapter_attn_dim.is_some() {
            Some("adapters are not supported")
        } else if !(1..=10).contains(&layers)
            || self.conv_kernel.len() != layers
            || self.conv_stride.len() != layers
        {
            Some("conv_dim, conv_kernel and conv_stride must describe the same 1 to 10 layers")
        } else if ![
            (&sizes[..], 1 << 16),
            (&self.conv_dim, 1 << 16),
            (&self.conv_kernel, 32),
            (&self.conv_stride, 32),
        ]
        .into_iter()
        .all(within)
        {
            Some("a size is zero or absurdly large")
        } else if !self.hidden_size.is_multiple_of(self.num_attention_heads)
            || !self.hidden_size.is_multiple_of(self.num_conv_pos_embedding_groups)
            || self.pad_token_id >= self.vocab_size
        {
            Some("its sizes do not fit together")
        } else {
            None
        }
    }

    /// How many frames each convolution gives for `samples`.
    pub fn lengths(&self, samples: usize) -> impl Iterator<Item = usize> {
        self.conv_kernel.iter().zip(&self.conv_stride).scan(samples, |length, (&kernel, &stride)| {
            *length = length.checked_sub(kernel).map_or(0, |rest| rest / stride + 1);
            Some(*length)
        })
    }

    /// Samples in one output frame.
    pub fn frame(&self) -> usize {
        self.conv_stride.iter().product()
    }
}

/// Whether the model takes audio of zero mean and unit variance, which is the default.
pub(super) fn normalizes(folder: &Path) -> Result<bool> {
    for name in ["preprocessor_config.json", "processor_config.json"] {
        if folder.join(name).exists() {
            let settings: serde_json::Value = read_json(&folder.join(name))?;
            return Ok(settings.get("feature_extractor").unwrap_or(&settings)["do_normalize"] != false);
        }
    }
    Ok(true)
}

/// The text of each token, by its number.
pub(super) fn letters(folder: &Path) -> Result<HashMap<usize, String>> {
    let ids: HashMap<String, usize> = read_json(&folder.join("vocab.json"))?;
    Ok(ids.into_iter().map(|(letter, id)| (id, letter)).collect())
}
