//! What a model family provides: graphs from weights, and words from graphs.

use std::path::Path;
use std::sync::Arc;

use super::window::Hints;
use crate::error::Result;
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::{Input, Output, Session, SessionOptions};
use crate::transcript::Word;

/// Windows that a thread should decode in step beside a GPU. With fewer, its time goes in fetching the weights.
pub(crate) const IN_STEP: usize = 8;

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
pub(crate) trait Network: Decode {
    fn encode(&self, windows: &[&[f32]], wanted: Wanted) -> Result<Vec<Encoded>>;

    /// Its decoder, if that holds none of a GPU's memory and can work while the encoder does.
    fn host_decoder(&self) -> Option<Arc<dyn Decode>> {
        None
    }
}

/// What makes words of an encoder's output.
pub(crate) trait Decode: Send + Sync {
    /// `hints` has an entry for each window. A model that cannot follow them ignores them.
    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>>;
}

/// Which parts of an [`Encoded`] are needed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Head,
    /// The hidden states too, to compare two encoders by.
    All,
}

/// How a family is best fed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Profile {
    /// Samples in one output frame.
    pub frame: usize,
    /// The default slice, in seconds.
    pub slice: f64,
    /// The most windows that gain from being run together on a CPU.
    pub batch: usize,
    /// Whether it knows more than one language.
    pub multilingual: bool,
    /// Whether its graphs for a GPU take batches, have a fused form and need no cuDNN.
    pub is_built_for_gpu: bool,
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
    /// `[frames, width]`: the encoder's output, if it was [`Wanted`].
    pub hidden: Vec<f32>,
    /// `[frames, ..]`: what the decoder reads, which is CTC logits or the joint network's input.
    pub head: Vec<f32>,
}

impl Encoded {
    /// Runs a graph whose outputs are `head` and `hidden`, as `[batch, padded frames, ..]`. `frames` has the length
    /// of each row.
    pub fn run(
        session: &Session,
        inputs: &[(&str, Input)],
        frames: &[usize],
        wanted: Wanted,
    ) -> Result<Vec<Self>> {
        let names = &["head", "hidden"][..if wanted == Wanted::All { 2 } else { 1 }];
        session.read(inputs, names, |outputs| {
            let row = |(row, &frames): (usize, &usize)| {
                let part = |Output { shape, data }: &Output| {
                    let (length, width) = (shape[1] as usize, shape[2] as usize);
                    data[row * length * width..][..frames * width].to_vec()
                };
                Self { frames, head: part(&outputs[0]), hidden: outputs.get(1).map(part).unwrap_or_default() }
            };
            frames.iter().enumerate().map(row).collect()
        })
    }

    /// One frame of `head`.
    pub fn frame(&self, index: usize) -> &[f32] {
        let width = self.head.len() / self.frames;
        &self.head[index * width..][..width]
    }

    pub fn is_finite(&self) -> bool {
        // Without an early exit, so that it is vectorised.
        [&self.hidden, &self.head]
            .iter()
            .all(|part| part.iter().fold(true, |all, value| all & value.is_finite()))
    }
}
