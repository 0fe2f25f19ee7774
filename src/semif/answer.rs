//! What a scorer answers. Keys are written in the order of the fields.

use serde::Serialize;

use super::combined::Combined;
use super::probability::softmax;
use crate::error::{Context, ErrorKind, Result};

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Answer {
    Single(Box<Reading>),
    Averaged { id: String, option_ids: Vec<String>, orderings: Vec<Reading>, combined: Combined },
}

/// The result of one prompt.
#[derive(Debug, Serialize)]
pub(crate) struct Reading {
    pub id: String,
    /// In the prompt's order, as are the next two.
    pub option_ids: Vec<String>,
    pub probabilities: Vec<f64>,
    pub option_logits: Vec<f64>,
    pub input_tokens: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) forward_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) total_seconds: Option<f64>,
    pub prompt_sha256: String,
    pub(super) prompt_version: String,
    pub(super) model: About,
    pub(super) readout: &'static str,
    pub(super) probability_status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) calibrated: Option<Calibrated>,
}

/// The model that answered.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct About {
    pub source: String,
    pub revision: String,
    pub dtype: &'static str,
    pub device: String,
    pub engine: &'static str,
    pub engine_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serving_config: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub(super) struct Calibrated {
    workload: String,
    temperature: f64,
    probabilities: Vec<f64>,
}

/// Of one shared call. Waiting for a turn and loading the model are not counted.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Timing {
    pub total_seconds: f64,
    pub encode_seconds: f64,
    pub prefix_tokens: usize,
    pub prefill_seconds: f64,
    /// Always 0: the rows read one copy of the prefix.
    pub replicate_seconds: f64,
    pub suffix_forward_seconds: f64,
    pub batch_size: usize,
    pub true_suffix_tokens: usize,
    pub padded_suffix_tokens: usize,
}

/// An answer, with the timing of its call if that was a shared one.
#[derive(Debug, Serialize)]
pub(crate) struct Timed {
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
}

/// The answers of a shared call, in the order of its decisions.
#[derive(Debug, Serialize)]
pub(crate) struct Answers {
    pub results: Vec<Answer>,
    pub timing: Timing,
}

impl Answer {
    /// One for each order, the given one first.
    pub fn readings(&self) -> &[Reading] {
        match self {
            Self::Single(reading) => std::slice::from_ref(reading),
            Self::Averaged { orderings, .. } => orderings,
        }
    }

    /// Adds the calibrated view to each reading.
    pub(super) fn calibrate(&mut self, workload: &str, temperature: f64) {
        let readings = match self {
            Self::Single(reading) => std::slice::from_mut(&mut **reading),
            Self::Averaged { orderings, .. } => orderings,
        };
        for reading in readings {
            let probabilities = softmax(&reading.option_logits, temperature);
            reading.calibrated = Some(Calibrated { workload: workload.into(), temperature, probabilities });
        }
    }
}

/// One line of JSON.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context(ErrorKind::Runtime, "cannot write the answer")
}
