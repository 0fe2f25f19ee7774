//! The commands of `transcribe decide` that work on stored predictions, and need no model.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::output::Output;
use crate::error::{Context, ErrorKind, Result};
use crate::report::Report;
use crate::semif::accuracy::{Accuracy, Pair};
use crate::semif::answer::to_json;
use crate::semif::calibration::{self, TemperatureFit};
use crate::semif::lines;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Report how often predictions match labels, in one order and averaged
    Accuracy(Labelled),
    /// Fit the temperature that calibrates predictions
    Fit(Labelled),
    /// Rewrite predictions' probabilities at a temperature
    Apply(Apply),
}

#[derive(Args)]
pub(super) struct Labelled {
    /// Rows with a `label`, the index of the right option
    #[arg(long, value_name = "FILE")]
    labels: PathBuf,
    /// What `transcribe decide` wrote for those rows
    #[arg(long, value_name = "FILE")]
    predictions: PathBuf,
    /// A new file for the report [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Apply {
    /// What `transcribe decide` wrote
    #[arg(long, value_name = "FILE")]
    predictions: PathBuf,
    /// From 0.05 to 20
    #[arg(long, value_name = "T", required_unless_present = "report", allow_negative_numbers = true)]
    temperature: Option<f64>,
    /// Take the temperature from what `transcribe decide fit` wrote
    #[arg(long, value_name = "FILE", conflicts_with = "temperature")]
    report: Option<PathBuf>,
    /// A new file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Command {
    pub fn run(&self, report: &dyn Report) -> Result<()> {
        match self {
            Self::Accuracy(files) => files.summarise(report, |pairs| to_json(&Accuracy::new(pairs))),
            Self::Fit(files) => files.summarise(report, |pairs| to_json(&TemperatureFit::new(pairs))),
            Self::Apply(apply) => apply.run(),
        }
    }
}

impl Labelled {
    fn summarise(&self, report: &dyn Report, summary: fn(&[Pair]) -> Result<String>) -> Result<()> {
        let (pairs, missing) = Pair::join(&self.labels, &self.predictions)?;
        if missing > 0 {
            report.warning(&format!("labelled rows that have no prediction, and are left out: {missing}"));
        }
        Output::create(self.output.as_deref())?.line(&summary(&pairs)?)
    }
}

impl Apply {
    fn run(&self) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Fitted {
            shipped_temperature: f64,
        }
        let temperature = match &self.report {
            Some(path) => {
                let what = format_args!("{} is not the report of a fit", path.display());
                let fitted = serde_json::from_str::<Fitted>(&lines::text(path)?);
                fitted.context(ErrorKind::Input, what)?.shipped_temperature
            }
            None => self.temperature.unwrap_or(1.0),
        };
        calibration::validate(temperature)?;
        let lines = lines::read(&self.predictions, |line| calibration::apply(line, temperature))?;
        Output::create(self.output.as_deref())?.line(&lines.join("\n"))
    }
}
