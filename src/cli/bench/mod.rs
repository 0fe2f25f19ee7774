//! `transcribe bench`

mod accuracy;
mod common;
mod encoder;

use std::sync::Arc;

use clap::Subcommand;

use self::accuracy::Accuracy;
use self::common::Common;
use self::encoder::Encoder;
use super::console::Console;
use crate::error::{ErrorKind, Result};
use crate::eval::benchmark::{Rig, Subject, cuts, dropouts};
use crate::eval::corpus::Pair;
use crate::transcriber::{Options, Transcriber};

#[derive(Subcommand)]
pub(super) enum Bench {
    /// Measure word errors, lost and invented words, and time for each kind of speech
    Accuracy(Box<Accuracy>),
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
    /// Time the encoder alone, and write its output
    #[command(hide = true)]
    Encoder(Encoder),
}

impl Bench {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        match self {
            Self::Accuracy(accuracy) => accuracy.run(console),
            Self::Encoder(encoder) => encoder.run(console),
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
