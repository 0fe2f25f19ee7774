//! The temperature that makes probabilities honest.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use serde::Serialize;
use serde_json::value::to_raw_value;

use super::accuracy::{Pair, Prediction};
use super::json::{Object, quoted};
use super::probability::{softmax, winner};
use super::{excerpt, invalid, lines};
use crate::error::{Context, ErrorKind, Result};

const TEMPERATURES: RangeInclusive<f64> = 0.05..=20.0;
const BINS: usize = 10;
const FOLDS: usize = 5;

pub(crate) fn validate(temperature: f64) -> Result<f64> {
    let refusal =
        || ErrorKind::Setting.error(format_args!("a temperature must be from 0.05 to 20, not {temperature}"));
    Some(temperature).filter(|temperature| TEMPERATURES.contains(temperature)).ok_or_else(refusal)
}

/// Each workload's temperature.
#[derive(Debug, Clone, Default)]
pub(crate) struct Workloads(BTreeMap<String, f64>);

impl Workloads {
    pub fn read(path: &Path) -> Result<Self> {
        let (text, name) =
            (lines::text(path).map_err(|error| error.blaming(ErrorKind::Setting))?, path.display());
        let what = format_args!("{name} must be a JSON object of workloads and their temperatures");
        let workloads: BTreeMap<String, f64> =
            serde_json::from_str(&text).context(ErrorKind::Setting, what)?;
        for (workload, &temperature) in &workloads {
            validate(temperature)
                .context(ErrorKind::Setting, format_args!("{name}, {}", excerpt(workload)))?;
        }
        Ok(Self(workloads))
    }

    pub(super) fn temperature(&self, workload: &str) -> Result<f64> {
        self.0.get(workload).copied().ok_or_else(|| {
            let known: Vec<_> = self.0.keys().collect();
            invalid(format_args!(
                "the workload {} is not among those calibrated, {known:?}",
                excerpt(workload)
            ))
        })
    }
}

/// A fitted temperature, and what it does to the expected calibration error.
#[derive(Debug, Serialize)]
pub(crate) struct TemperatureFit {
    version: u32,
    pub rows: usize,
    pub shipped_temperature: f64,
    pub ece_raw: f64,
    /// Each row calibrated by a temperature that was fitted without its group. `None` if there is one group.
    pub ece_held_out: Option<f64>,
}

impl TemperatureFit {
    pub fn new(pairs: &[Pair]) -> Self {
        let groups: BTreeSet<_> = pairs.iter().map(|pair| &pair.label.group).collect();
        let folds: BTreeMap<_, _> = groups.into_iter().zip((0..FOLDS).cycle()).collect();
        let fold = |pair: &Pair| folds[&pair.label.group];
        let held_out = (folds.len() > 1).then(|| {
            let without =
                |left| temperature(&pairs.iter().filter(|pair| fold(pair) != left).collect::<Vec<_>>());
            let temperatures: Vec<_> = (0..FOLDS).map(without).collect();
            calibration_error(pairs, |pair| temperatures[fold(pair)])
        });
        Self {
            version: 1,
            rows: pairs.len(),
            shipped_temperature: temperature(&pairs.iter().collect::<Vec<_>>()),
            ece_raw: calibration_error(pairs, |_| 1.0),
            ece_held_out: held_out,
        }
    }
}

/// The one under which the labels are likeliest, by golden-section search.
fn temperature(pairs: &[&Pair]) -> f64 {
    let loss = |temperature: f64| -> f64 {
        pairs.iter().map(|pair| -softmax(&pair.logits, temperature)[pair.truth].max(1e-12).ln()).sum()
    };
    let (mut low, mut high) = TEMPERATURES.into_inner();
    for _ in 0..60 {
        let step = (high - low) * (5_f64.sqrt() - 1.0) / 2.0;
        if loss(high - step) < loss(low + step) {
            high = low + step;
        } else {
            low = high - step;
        }
    }
    low.midpoint(high)
}

/// How far the top probability is from how often it is right, over bins of equal width.
fn calibration_error(pairs: &[Pair], temperature: impl Fn(&Pair) -> f64) -> f64 {
    let mut excess = [0.0; BINS];
    for pair in pairs {
        let confidence = softmax(&pair.logits, temperature(pair))[winner(&pair.logits)];
        excess[((confidence * BINS as f64) as usize).min(BINS - 1)] +=
            confidence - f64::from(pair.is_right());
    }
    excess.iter().map(|excess| excess.abs()).sum::<f64>() / pairs.len() as f64
}

/// A line of predictions with its probabilities at `temperature`, and all else as it was.
pub(crate) fn apply(line: &str, temperature: f64) -> Result<String> {
    let (prediction, mut object) = (Prediction::parse(line)?, Object::parse(line)?);
    if prediction.combined.is_some() {
        return Err(invalid("a temperature applies to one order's result, and this one is averaged"));
    }
    let note = serde_json::json!({"method": "temperature_scaling", "temperature": temperature});
    let what = "cannot write the prediction";
    let note = to_raw_value(&note).context(ErrorKind::Runtime, what)?;
    let probabilities = softmax(&prediction.option_logits, temperature);
    let probabilities = to_raw_value(&probabilities).context(ErrorKind::Runtime, what)?;
    object.0.extend([("probabilities".to_owned(), &*probabilities), ("calibration".to_owned(), &*note)]);
    let members: Vec<_> = object.0.iter().map(|(key, value)| format!("{}:{value}", quoted(key))).collect();
    Ok(format!("{{{}}}", members.join(",")))
}
