//! What a scorer answers. Keys are written in the order of the fields.

use serde::Serialize;

use super::calibration::softmax;
use super::ordering::Combined;
use super::row::{Decision, Row, State};
use super::scorer::{Mode, Scores};
use super::{Scorer, invalid};
use crate::error::{Context, ErrorKind, Result};

// The values that SemIf's result format fixes, which clients may match on.
const READOUT_DIRECT: &str =
    "native full-vocabulary last-position logits restricted to declared answer slots";
const READOUT_SHARED: &str = "native selected suffix-position logits";
const PROBABILITY_STATUS: &str = "conditional option score; uncalibrated as decision confidence";
const SERVING_CONFIG: &str = "native-state-prefix-parallel-v1";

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
    forward_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_seconds: Option<f64>,
    pub prompt_sha256: String,
    prompt_version: String,
    model: About,
    readout: &'static str,
    probability_status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    calibrated: Option<Calibrated>,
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
struct Calibrated {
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

impl Scorer {
    /// Answers one row. Its orderings, if it has any, are one shared call.
    pub fn direct(&self, row: &Row) -> Result<Timed> {
        let (decisions, shares) = (std::slice::from_ref(&row.decision), row.decision.orderings.is_some());
        let mode = if shares { Mode::Shared } else { Mode::Direct };
        let Answers { mut results, timing } =
            self.answers(decisions, self.score(&row.state, decisions, mode)?);
        let mut answer = results.swap_remove(0);
        if let Answer::Single(reading) = &mut answer {
            reading.forward_seconds = Some(timing.prefill_seconds + timing.suffix_forward_seconds);
            reading.total_seconds = Some(timing.total_seconds);
            (reading.readout, reading.model.serving_config) = (READOUT_DIRECT, None);
        }
        Ok(Timed { answer, timing: shares.then_some(timing) })
    }

    /// Answers decisions about one state, which is read once.
    pub fn shared(&self, state: &State, decisions: &[Decision]) -> Result<Answers> {
        if decisions.is_empty() {
            return Err(invalid("there must be at least one decision"));
        }
        super::row::distinct("decision", decisions.iter().map(|decision| &*decision.id))?;
        Ok(self.answers(decisions, self.score(state, decisions, Mode::Shared)?))
    }

    fn answers(&self, decisions: &[Decision], scores: Scores) -> Answers {
        let mut rows = scores.rows.into_iter();
        let answer = |decision: &Decision| {
            let (orders, id) = (decision.orders(), &decision.id);
            let ids =
                |order: &[usize]| order.iter().map(|&index| decision.options[index].id.clone()).collect();
            let mut readings = Vec::new();
            for (number, (order, (prompt, logits))) in orders.iter().zip(&mut rows).enumerate() {
                let option_logits: Vec<_> = logits[..order.len()].iter().map(|&logit| logit.into()).collect();
                readings.push(Reading {
                    id: if decision.orderings.is_some() { format!("{id}#{number}") } else { id.clone() },
                    option_ids: ids(order),
                    probabilities: softmax(&option_logits, 1.0),
                    option_logits,
                    input_tokens: prompt.tokens.len(),
                    forward_seconds: None,
                    total_seconds: None,
                    prompt_sha256: prompt.sha256,
                    prompt_version: self.prompt().version.clone(),
                    model: About { serving_config: Some(SERVING_CONFIG), ..self.about().clone() },
                    readout: READOUT_SHARED,
                    probability_status: PROBABILITY_STATUS,
                    calibrated: None,
                });
            }
            if decision.orderings.is_none() {
                return Answer::Single(Box::new(readings.swap_remove(0)));
            }
            let runs =
                orders.iter().zip(&readings).map(|(order, reading)| (&order[..], &reading.option_logits[..]));
            let combined = Combined::new(&decision.options, &runs.collect::<Vec<_>>());
            Answer::Averaged { id: id.clone(), option_ids: ids(&orders[0]), orderings: readings, combined }
        };
        Answers { results: decisions.iter().map(answer).collect(), timing: scores.timing }
    }
}

/// One line of JSON.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context(ErrorKind::Runtime, "cannot write the answer")
}
