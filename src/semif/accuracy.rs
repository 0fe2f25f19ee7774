//! Predictions beside labels.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::combined::Combined;
use super::json::Object;
use super::probability::winner;
use super::row::{Decision, distinct};
use super::{excerpt, invalid, lines};
use crate::error::{Context, ErrorKind, Result};

/// A result as read back. Of an averaged one, it is the first order's with `combined`.
#[derive(Debug, Deserialize)]
pub(crate) struct Prediction {
    pub id: String,
    pub option_ids: Vec<String>,
    #[serde(default)]
    pub option_logits: Vec<f64>,
    pub input_tokens: Option<usize>,
    pub prefix_tokens: Option<usize>,
    pub prompt_sha256: Option<String>,
    #[serde(default)]
    orderings: Vec<Prediction>,
    pub combined: Option<Combined>,
}

#[derive(Debug)]
pub(crate) struct Label {
    options: BTreeSet<String>,
    /// The right option's id.
    right: String,
    family: String,
    /// Rows of one group are about the same situation.
    pub group: String,
}

/// A labelled row and its prediction.
#[derive(Debug)]
pub(crate) struct Pair {
    pub label: Label,
    /// For the options in their given order.
    pub logits: Vec<f64>,
    /// The right option's index in `logits`.
    pub truth: usize,
    combined: Option<Combined>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Accuracy {
    version: u32,
    /// With the options in their given order.
    pub one_order: Tally,
    /// Of the rows that were scored with orderings.
    pub averaged: Option<Tally>,
    /// Of those whose orderings all agreed.
    pub unanimous: Option<Tally>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tally {
    pub rows: usize,
    pub right: usize,
    pub accuracy: f64,
    /// The mean over families of the mean over right answers of the share that was found.
    pub balanced_accuracy: f64,
}

impl Prediction {
    pub fn parse(line: &str) -> Result<Self> {
        let mut read: Self =
            serde_json::from_str(line).context(ErrorKind::Input, "it is not a prediction")?;
        if let Some(first) = std::mem::take(&mut read.orderings).into_iter().next() {
            read = Self { id: read.id, combined: read.combined, ..first };
        }
        if read.option_ids.is_empty() || read.option_ids.len() != read.option_logits.len() {
            return Err(invalid("`option_logits` must have one number for each of `option_ids`"));
        }
        distinct("option", read.option_ids.iter().map(String::as_str))?;
        Ok(read)
    }
}

impl Label {
    /// A row's id, and its label unless it has none or a soft one.
    fn parse(line: &str) -> Result<(String, Option<Self>)> {
        let object = Object::parse(line)?;
        let (Some(label), None) = (object.get("label"), object.get("target_distribution")) else {
            return Ok((object.string("id")?, None));
        };
        let Decision { id, options, .. } = Decision::read(&object)?;
        let right = label.get().parse().ok().and_then(|index: usize| options.get(index));
        let right =
            right.ok_or_else(|| invalid("`label` must be the index of an option, from 0"))?.id.clone();
        let name = |key: &str| object.get(key).map(|raw| raw.get().to_owned());
        let (family, group) =
            (name("family").unwrap_or_default(), name("group_id").unwrap_or_else(|| id.clone()));
        Ok((
            id,
            Some(Self {
                options: options.into_iter().map(|option| option.id).collect(),
                right,
                family,
                group,
            }),
        ))
    }
}

impl Pair {
    /// Joins two files by id. Also counts the labelled rows that have no prediction.
    pub fn join(labels: &Path, predictions: &Path) -> Result<(Vec<Self>, usize)> {
        let (rows, predicted) =
            (lines::read(labels, Label::parse)?, lines::read(predictions, Prediction::parse)?);
        distinct("row", rows.iter().map(|(id, _)| &**id)).context(ErrorKind::Input, labels.display())?;
        distinct("row", predicted.iter().map(|row| &*row.id))
            .context(ErrorKind::Input, predictions.display())?;
        let mut rows: HashMap<_, _> = rows.into_iter().filter_map(|(id, label)| Some((id, label?))).collect();
        let mut pairs = Vec::new();
        for Prediction { id, option_ids, option_logits: logits, combined, .. } in predicted {
            let Some(label) = rows.remove(&id) else { continue };
            let truth = option_ids.iter().position(|option| *option == label.right);
            let Some(truth) = truth.filter(|_| label.options == option_ids.into_iter().collect()) else {
                return Err(invalid(format_args!("the prediction for {} has other options", excerpt(&id))));
            };
            pairs.push(Self { label, logits, truth, combined });
        }
        if pairs.is_empty() {
            let (labels, predictions) = (labels.display(), predictions.display());
            return Err(invalid(format_args!(
                "no row of {labels} has both a `label` and a line in {predictions}"
            )));
        }
        Ok((pairs, rows.len()))
    }

    pub fn is_right(&self) -> bool {
        winner(&self.logits) == self.truth
    }
}

impl Accuracy {
    pub fn new(pairs: &[Pair]) -> Self {
        let averaged = |least_agreement: f64| {
            let rows = pairs.iter().filter_map(|pair| Some((&pair.label, pair.combined.as_ref()?)));
            let rows = rows.filter(|(_, combined)| combined.agreement >= least_agreement);
            let tally = Tally::new(rows.map(|(label, combined)| (label, combined.top == label.right)));
            (tally.rows > 0).then_some(tally)
        };
        let one_order = Tally::new(pairs.iter().map(|pair| (&pair.label, pair.is_right())));
        Self { version: 1, one_order, averaged: averaged(0.0), unanimous: averaged(1.0) }
    }
}

impl Tally {
    fn new<'a>(outcomes: impl Iterator<Item = (&'a Label, bool)>) -> Self {
        let mut families = BTreeMap::<&str, BTreeMap<&str, Vec<f64>>>::new();
        let (mut rows, mut right) = (0, 0);
        for (label, is_right) in outcomes {
            families.entry(&label.family).or_default().entry(&label.right).or_default().push(is_right.into());
            (rows, right) = (rows + 1, right + usize::from(is_right));
        }
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let families = families.into_values().map(|answers| mean(answers.into_values().map(mean).collect()));
        Self {
            rows,
            right,
            accuracy: right as f64 / rows as f64,
            balanced_accuracy: mean(families.collect()),
        }
    }
}
