//! What a model family provides: graphs from weights, and words from graphs.

use std::path::Path;

use super::window::Hints;
use crate::error::Result;
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::SessionOptions;
use crate::transcript::Word;
use crate::weights::Tensor;

/// A model on disk. Opening one reads its configuration and none of its weights.
pub(crate) trait Model: Send + Sync {
    fn profile(&self) -> Profile;

    /// Changes whenever converting would give something else. `None` for graphs that run as they are.
    fn fingerprint(&self) -> Option<String>;

    /// The name of the arithmetic that it runs in when asked for `scheme`.
    fn precision(&self, scheme: Scheme) -> &'static str {
        scheme.name()
    }

    /// The memory to load it, and to run `batch` windows of `samples` each.
    fn cost(&self, recipe: Recipe, samples: usize, batch: usize) -> Cost;

    /// Writes its graphs into `folder`.
    fn convert(&self, recipe: Recipe, folder: &Path) -> Result<()>;

    /// Loads what [`Model::convert`] wrote.
    fn load(&self, recipe: Recipe, folder: &Path, options: SessionOptions) -> Result<Box<dyn Network>>;
}

/// A loaded model.
pub(crate) trait Network: Send + Sync {
    fn encode(&self, windows: &[&[f32]]) -> Result<Vec<Encoded>>;

    /// `hints` has an entry for each window. A model that cannot follow them ignores them.
    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>>;
}

/// How a family is best fed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Profile {
    /// Samples in one output frame.
    pub frame: usize,
    /// The default slice, in seconds.
    pub slice: f64,
    /// The most windows that gain from being run together.
    pub batch: usize,
    /// Whether it knows more than one language.
    pub multilingual: bool,
}

/// Bytes on the device that the model runs on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cost {
    /// Held while it is loaded.
    pub resident: u64,
    /// Held during a run.
    pub working: u64,
}

impl Cost {
    pub fn total(self) -> u64 {
        self.resident + self.working
    }
}

/// One window after the encoder. A window too short to encode has no frames.
#[derive(Debug, Clone, Default)]
pub(crate) struct Encoded {
    pub frames: usize,
    /// `[frames, width]`: the encoder's output.
    pub hidden: Vec<f32>,
    /// `[frames, ..]`: what the decoder reads, which is CTC logits or the joint network's input.
    pub head: Vec<f32>,
}

impl Encoded {
    /// The first `frames` of row `row` of two `[batch, padded frames, ..]` outputs.
    pub fn from_batch(hidden: &Tensor, head: &Tensor, row: usize, frames: usize) -> Self {
        let part = |tensor: &Tensor| {
            let (length, width) = (tensor.shape[1], tensor.shape[2]);
            tensor.data[row * length * width..][..frames * width].to_vec()
        };
        Self { frames, hidden: part(hidden), head: part(head) }
    }

    /// One frame of `head`.
    pub fn frame(&self, index: usize) -> &[f32] {
        let width = self.head.len() / self.frames;
        &self.head[index * width..][..width]
    }

    pub fn is_finite(&self) -> bool {
        self.hidden.iter().chain(&self.head).all(|value| value.is_finite())
    }
}
