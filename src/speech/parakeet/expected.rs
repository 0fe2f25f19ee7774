//! The checkpoints with random weights in `tests/fixtures`, and what other engines made of them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::{TempDir, tempdir};

use crate::runtime::checkpoint::read_json;

pub(super) fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// A copy of a fixture's folder, for a test to change.
pub(super) fn copy(folder: &str) -> TempDir {
    let dir = tempdir().unwrap();
    for file in fixture(folder).read_dir().unwrap().map(|file| file.unwrap()) {
        fs::copy(file.path(), dir.path().join(file.file_name())).unwrap();
    }
    dir
}

/// One input and its results. Each engine records only some of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Case {
    pub samples: usize,
    pub feature_frames: usize,
    pub features_step: usize,
    pub tokens: Vec<usize>,
    pub frames: Vec<usize>,
    pub logprobs: Vec<f32>,
    pub text: String,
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
