//! The models with random weights in `tests/fixtures`, and what other engines made of them.

use std::fs;
use std::path::PathBuf;

use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::Deserialize;
use tempfile::{TempDir, tempdir};

use super::model::{Model, Network};
use crate::nn::recipe::Recipe;
use crate::testing::{repository, runtime};
use crate::weights::read_json;

pub(crate) fn fixture(path: &str) -> PathBuf {
    repository("tests/fixtures").join(path)
}

/// A copy of a fixture's folder, for a test to change.
pub(crate) fn copy(folder: &str) -> TempDir {
    let dir = tempdir().unwrap();
    for file in fixture(folder).read_dir().unwrap().map(|file| file.unwrap()) {
        fs::copy(file.path(), dir.path().join(file.file_name())).unwrap();
    }
    dir
}

/// A copy of a fixture in which `change` has been shown each float tensor's name and values.
pub(crate) fn altered(folder: &str, change: impl Fn(&str, &mut [f32])) -> TempDir {
    let dir = copy(folder);
    let path = dir.path().join("model.safetensors");
    let bytes = fs::read(&path).unwrap();
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors();
    let floats = tensors.iter().filter(|(_, view)| view.dtype() == Dtype::F32);
    let mut changed: Vec<_> = floats.map(|(name, view)| (name, view.shape(), values(view))).collect();
    changed.iter_mut().for_each(|(name, _, values)| change(name, values));
    let views = changed.iter().map(|(name, shape, values)| {
        (name, TensorView::new(Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values)).unwrap())
    });
    fs::write(path, safetensors::serialize(views, None).unwrap()).unwrap();
    dir
}

/// A tensor that `transformers` computed from a fixture.
pub(crate) fn expected(folder: &str, name: &str) -> Vec<f32> {
    let bytes = fs::read(fixture(folder).join("expected.safetensors")).unwrap();
    values(&SafeTensors::deserialize(&bytes).unwrap().tensor(name).unwrap())
}

fn values(view: &TensorView) -> Vec<f32> {
    view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

/// A folder of the model's graphs.
pub(crate) fn converted(model: &dyn Model, recipe: Recipe) -> TempDir {
    runtime();
    let folder = tempdir().unwrap();
    model.convert(recipe, folder.path()).unwrap();
    folder
}

/// The model on the CPU, whichever device the recipe is for, and the folder that it reads.
pub(crate) fn loaded(model: &dyn Model, recipe: Recipe) -> (Box<dyn Network>, TempDir) {
    let folder = converted(model, recipe);
    (model.load(recipe, folder.path(), crate::testing::on_cpu(2)).unwrap(), folder)
}

/// The Kullback-Leibler divergence of the softmax of `other` from that of `reference`.
pub(crate) fn divergence(reference: &[f32], other: &[f32]) -> f64 {
    let log_softmax = |logits: &[f32]| {
        let most = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
        let total = most + logits.iter().map(|&logit| (f64::from(logit) - most).exp()).sum::<f64>().ln();
        logits.iter().map(|&logit| f64::from(logit) - total).collect::<Vec<_>>()
    };
    log_softmax(reference).iter().zip(log_softmax(other)).map(|(p, q)| p.exp() * (p - q)).sum()
}

/// One input and its results. Each engine records only some of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Case {
    pub samples: usize,
    pub feature_frames: usize,
    pub features_step: usize,
    pub encoder_frames: usize,
    pub encoder_step: usize,
    pub tokens: Vec<usize>,
    pub frames: Vec<usize>,
    pub durations: Vec<usize>,
    pub timestamps: Vec<Timestamp>,
    pub logprobs: Vec<f32>,
    pub text: String,
}

/// A token's times in seconds, as `transformers` gives them.
#[derive(Deserialize)]
pub(crate) struct Timestamp {
    pub token: String,
    pub start: f64,
    pub end: f64,
}

impl Case {
    pub fn all(path: &str) -> Vec<Case> {
        #[derive(Deserialize)]
        struct File {
            cases: Vec<Case>,
        }
        let File { cases } = read_json(&fixture(path)).unwrap();
        assert!(!cases.is_empty());
        cases
    }

    /// The start of the synthetic signal, repeated as often as it takes.
    pub fn audio(&self) -> Vec<f32> {
        let wav = hound::WavReader::open(fixture("audio.wav")).unwrap();
        let once: Vec<_> =
            wav.into_samples::<i16>().map(|sample| f32::from(sample.unwrap()) / 32_768.0).collect();
        once.into_iter().cycle().take(self.samples).collect()
    }
}
