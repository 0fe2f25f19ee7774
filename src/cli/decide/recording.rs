//! `transcribe decide FILE --ask ...`: criteria asked of a recording or a transcript.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde::Serialize;

use super::Decide;
use super::output::Output;
use crate::audio::Recording;
use crate::cli::console::Console;
use crate::error::{ErrorKind, Result};
use crate::recognizer::Journal;
use crate::report::Report;
use crate::semif::answer::{About, to_json};
use crate::semif::passage::{Finding, Passage};
use crate::semif::row::{Decision, distinct};
use crate::semif::{Orderings, lines};
use crate::store::Store;
use crate::transcriber::{Options, Request, Transcriber};
use crate::transcript::read::read_transcript;
use crate::transcript::{Transcript, clock};

#[derive(Args)]
#[command(next_help_heading = "About a recording")]
pub(super) struct Questions {
    /// A question to be answered yes or no; may be repeated
    #[arg(long, value_name = "QUESTION", conflicts_with_all = ["input", "verify"])]
    ask: Vec<String>,
    /// Questions with options of their own: rows without a state, one a line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "verify"])]
    criteria: Option<PathBuf>,
    /// Ask about each passage of at most this length [default: the whole]
    #[arg(long, value_name = "SECONDS", conflicts_with_all = ["input", "verify"], allow_negative_numbers = true)]
    window: Option<f64>,
    /// The format [default: json if --output ends in .json, else txt]
    #[arg(short, long, value_parser = ["txt", "json"], conflicts_with_all = ["input", "verify"])]
    format: Option<String>,
    /// The model that transcribes [default: $PARAKEET_MODEL_PATH, else nvidia/parakeet-tdt-0.6b-v3]
    #[arg(long, value_name = "NAME|DIR|FILE.nemo", conflicts_with_all = ["input", "verify"])]
    speech_model: Option<PathBuf>,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    model: &'a About,
    passages: Vec<Answered>,
}

#[derive(Serialize)]
struct Answered {
    #[serde(flatten)]
    passage: Passage,
    answers: Vec<Finding>,
}

impl Questions {
    pub fn run(&self, file: &Path, decide: &Decide, console: &Arc<Console>) -> Result<()> {
        if self.window.is_some_and(|window| window.is_nan() || window < 1.0) {
            return Err(ErrorKind::Setting.error("--window must be 1 or more seconds"));
        }
        let criteria = self.criteria(decide.orderings.unwrap_or(Orderings::Rotations))?;
        let mut output = Output::create(decide.output.as_deref())?;
        let extension = decide.output.as_ref().and_then(|path| path.extension()?.to_str());
        let is_json =
            self.format.as_deref().or(extension).is_some_and(|name| name.eq_ignore_ascii_case("json"));

        // A bad file, configuration or tokenizer shows before the long work.
        let written = read_transcript(file)?;
        let audio = written.is_none().then(|| Recording::open(file, console.clone())).transpose()?;
        let scorer = decide.scorer(None, console)?;
        let (transcript, journal) = match audio {
            Some(audio) => {
                scorer.inspect()?;
                let (transcript, journal) = self.transcribe(audio, decide, console)?;
                (transcript, Some(journal))
            }
            None => (written.unwrap_or_default(), None),
        };
        let cure = if self.window.is_some() { "try a shorter --window" } else { "try --window" };
        let mut passages = Vec::new();
        for passage in Passage::split(&transcript, self.window)? {
            console.progress(passage.start, Some(transcript.duration));
            let answers = passage.ask(&scorer, &criteria).map_err(|error| match error.kind() {
                ErrorKind::Input => error.advising(cure),
                _ => error,
            })?;
            console.clear();
            if !is_json {
                answers.iter().try_for_each(|finding| output.line(&line(&passage, finding)))?;
            }
            passages.push(Answered { passage, answers });
        }
        if is_json {
            output.line(&to_json(&Document { version: 1, model: scorer.about(), passages })?)?;
        }
        journal.into_iter().for_each(Journal::remove);
        Ok(())
    }

    fn criteria(&self, orderings: Orderings) -> Result<Vec<Decision>> {
        let mut criteria: Vec<_> =
            self.ask.iter().map(|question| Decision::yes_or_no(question, question)).collect();
        if let Some(file) = &self.criteria {
            criteria.extend(lines::read(file, |line| Decision::parse(line)?.or_ordered(Some(orderings)))?);
        }
        if criteria.is_empty() || self.ask.iter().any(String::is_empty) {
            return Err(ErrorKind::Setting.error("say what to ask, with --ask QUESTION or --criteria FILE"));
        }
        distinct("criterion", criteria.iter().map(|criterion| &*criterion.id))?;
        criteria.into_iter().map(|criterion| criterion.or_ordered(Some(orderings))).collect()
    }

    /// The speech model is gone again before the language model loads. The checkpoint is for the caller to remove,
    /// so that a question that fails does not cost the transcription.
    fn transcribe(
        &self,
        mut audio: Recording,
        decide: &Decide,
        console: &Arc<Console>,
    ) -> Result<(Transcript, Journal)> {
        let variable = std::env::var_os("PARAKEET_MODEL_PATH").filter(|value| !value.is_empty());
        let model = self.speech_model.clone().or(variable.map(PathBuf::from));
        let options = Options { model, ..decide.options() };
        let transcriber = Transcriber::load(&options, console.clone())?;
        let journal = transcriber.journal(&Store::open(console.clone())?.checkpoints(), "decide");
        let transcript =
            transcriber.transcription(&Request::default(), &**console).resuming(&journal).run(&mut audio)?;
        console.clear();
        for gap in &transcript.gaps {
            console.warning(&format!("speech from {} to {} gave no words", clock(gap.start), clock(gap.end)));
        }
        Ok((transcript, journal))
    }
}

fn line(passage: &Passage, finding: &Finding) -> String {
    let Finding { id, answer, probability, agreement, .. } = finding;
    let (start, end, agreement) = (clock(passage.start), clock(passage.end), 100.0 * agreement);
    let line = format!("{start}-{end}  {answer}  p={probability:.2}  agreement={agreement:.0}%  {id}");
    line.replace(char::is_control, " ")
}
