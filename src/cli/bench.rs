//! `transcribe bench`

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::console::Console;
use super::{EngineArgs, print};
use crate::error::{ErrorKind, Result};
use crate::eval::benchmark::{Rig, Subject, cuts, dropouts};
use crate::eval::corpus::{self, Pair};
use crate::transcriber::{Options, Transcriber};

#[derive(Subcommand)]
pub(super) enum Bench {
    /// Compare four ways of cutting by how often the words around a cut are wrong
    Cuts {
        #[command(flatten)]
        common: Common,
        /// The slice lengths to try [default: --slice if it is given, else 20,30,60,120]
        #[arg(long, value_name = "SECONDS", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(8..=120))]
        slices: Vec<u8>,
        /// How many ways to lay the slices along each recording
        #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=30))]
        placements: u8,
    },
    /// Count the words lost with and without retry, by the model itself and behind a fault injector
    Dropouts(Common),
}

#[derive(Args)]
pub(super) struct Common {
    /// A folder of recordings with references
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only the recordings whose names hold one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// Print JSON, which holds the Markdown too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Bench {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        match self {
            Self::Cuts { common, slices, placements } => {
                let options = common.engine.options(&**console)?;
                let slices = match (&slices[..], options.slice) {
                    ([], Some(slice)) => vec![slice],
                    ([], None) => vec![20.0, 30.0, 60.0, 120.0],
                    (slices, _) => slices.iter().copied().map(f64::from).collect(),
                };
                let longest = slices.iter().copied().fold(0.0, f64::max);
                let pairs = common.pairs()?;
                let transcriber =
                    Transcriber::load(&Options { slice: Some(longest), ..options }, console.clone())?;
                if transcriber.plan.slice < longest {
                    return Err(
                        ErrorKind::Memory.error(format_args!("slices of {longest} s do not fit the budget"))
                    );
                }
                let mut rows = cuts::rows(&slices);
                each(&pairs, console, |subject| {
                    cuts::measure(rig(&transcriber), subject, usize::from(*placements), &mut rows)
                })?;
                common.report(&transcriber, &pairs, &rows, cuts::tables(&rows))
            }
            Self::Dropouts(common) => {
                let (pairs, transcriber) = (common.pairs()?, common.engine.load(console.clone())?);
                let measure = |subject: &Subject| dropouts::measure(rig(&transcriber), subject);
                let mut rows = each(&pairs, console, measure)?;
                rows.push(measure(&Subject::silence())?);
                let tables = format!("Slices of {} s. {}", transcriber.plan.slice, dropouts::tables(&rows));
                common.report(&transcriber, &pairs, &rows, tables)
            }
        }
    }
}

impl Common {
    fn pairs(&self) -> Result<Vec<Pair>> {
        let mut pairs = corpus::pairs(&self.folder)?;
        pairs.retain(|pair| self.only.is_empty() || self.only.iter().any(|text| pair.name.contains(text)));
        if pairs.is_empty() {
            let (folder, among) =
                (self.folder.display(), if self.only.is_empty() { "" } else { " that --only names" });
            return Err(ErrorKind::Input.error(format_args!(
                "{folder} has no recording{among} with a reference beside it, such as talk.mp3 and talk.txt"
            )));
        }
        Ok(pairs)
    }

    fn report(
        &self,
        transcriber: &Transcriber,
        pairs: &[Pair],
        rows: &impl Serialize,
        tables: String,
    ) -> Result<()> {
        let (model, engine) = (&transcriber.source().name, transcriber.engine()?);
        let (precision, device) = (engine.precision(), engine.device().name());
        let names: Vec<_> = pairs.iter().map(|pair| pair.name.as_str()).collect();
        let markdown =
            format!("{model} in {precision} on {device}. Recordings: {}.\n\n{tables}", names.join(", "));
        if !self.json {
            return print(&markdown);
        }
        let json = serde_json::json!({
            "version": 1, "model": model, "precision": precision, "device": device,
            "recordings": names, "rows": rows, "markdown": markdown,
        });
        print(&format!("{json:#}\n"))
    }
}

fn rig(transcriber: &Transcriber) -> Rig<'_> {
    Rig { recognizer: transcriber.recognizer(), detector: &transcriber.detector, plan: transcriber.plan }
}

/// Holds one recording in memory at a time.
fn each<T>(
    pairs: &[Pair],
    console: &Console,
    mut measure: impl FnMut(&Subject) -> Result<T>,
) -> Result<Vec<T>> {
    let measure = |(index, pair): (usize, &Pair)| {
        console.line(&format!("{} of {}: {}", index + 1, pairs.len(), pair.name));
        measure(&Subject::read(pair)?)
    };
    pairs.iter().enumerate().map(measure).collect()
}
