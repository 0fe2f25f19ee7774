//! The settings that belong to a process: which model, where, and how recordings are sliced.

use std::path::PathBuf;

use crate::device::{DeviceChoice, default_threads};
use crate::error::{ErrorKind, Result};
use crate::pipeline::{CutAt, Plan};
use crate::speech::engine::Precision;

/// More threads than this is a slip of the finger.
const MOST_THREADS: usize = 1024;

/// Settings, as the command line's flags of the same names. Start from [`Options::default`].
///
/// They hold for every recording. What differs between recordings is in a [`Request`](crate::Request).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// A hub name, a folder or a `.nemo` file. Parakeet v3 if `None`.
    pub model: Option<PathBuf>,
    /// The longest slice in seconds, overlap included. If `None`, 120 for Parakeet and 20 for wav2vec2.
    pub slice: Option<f64>,
    /// The seconds that neighbouring slices share.
    pub overlap: f64,
    /// Where slices end.
    pub cut: CutAt,
    /// Whether speech that gave no words is transcribed again.
    pub retry: bool,
    /// Where to run.
    pub device: DeviceChoice,
    /// The arithmetic to run in.
    pub precision: Precision,
    /// CPU threads. If `None`, one for each core that the process may use.
    pub threads: Option<usize>,
    /// In MiB. If `None`, 5,600 on a GPU and what is free on a CPU.
    pub memory_budget: Option<u64>,
    /// A folder that holds `segmentation.onnx` and `embedding.onnx`, for labelling speakers. The hub's if `None`.
    pub speaker_models: Option<PathBuf>,
    /// Whether wav2vec2 stands in when no model is named and the hub refuses Parakeet.
    pub(crate) fall_back: bool,
}

impl Default for Options {
    fn default() -> Self {
        let Plan { overlap, cut, retry, .. } = Plan::default();
        Self {
            model: None,
            slice: None,
            overlap,
            cut,
            retry,
            device: DeviceChoice::Auto,
            precision: Precision::Auto,
            threads: None,
            memory_budget: None,
            speaker_models: None,
            fall_back: false,
        }
    }
}

impl Options {
    /// Refuses what cannot work with any model, before anything is fetched.
    pub(crate) fn validate(&self) -> Result<()> {
        if self.threads.is_some_and(|threads| !(1..=MOST_THREADS).contains(&threads)) {
            return Err(ErrorKind::Setting.error(format_args!("--threads must be from 1 to {MOST_THREADS}")));
        }
        self.plan(Plan::LONGEST_SLICE).validate()
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(default_threads)
    }

    pub(super) fn plan(&self, default_slice: f64) -> Plan {
        let Self { overlap, cut, retry, .. } = *self;
        Plan { slice: self.slice.unwrap_or(default_slice), overlap, cut, retry, ..Plan::default() }
    }
}
