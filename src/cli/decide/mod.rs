//! `transcribe decide`

mod labels;
mod output;
mod recording;
mod service;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgGroup, Args};
use serde::Serialize;

use self::output::Output;
pub(super) use self::service::{SemifArgs, limit, path};
use super::console::{Console, ConsoleArgs};
use crate::device::{Allowance, DeviceChoice, default_threads};
use crate::error::{ErrorKind, Result};
use crate::report::Report;
use crate::semif::answer::{Answer, Timing, to_json};
use crate::semif::row::{Row, distinct};
use crate::semif::upstream::{self, Reference, Verdict};
use crate::semif::{Dtype, MAX_TOKENS, Orderings, Prompt, Scorer, ScorerSettings, Source, lines};
use crate::store::{QWEN, Store};
use crate::transcriber::Options;
use crate::transcriber::placement::device_choice;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(group(ArgGroup::new("subject").required(true).args(["file", "input", "verify"])))]
pub(super) struct Decide {
    #[command(subcommand)]
    command: Option<labels::Command>,
    /// A recording or a transcript to ask about
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Taken only so that the mistake can be explained.
    #[arg(hide = true)]
    surplus: Vec<OsString>,
    /// Rows to score, one JSON object a line; - is standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Compare the model with SemIf's stored predictions, or with those in a folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["prompt", "orderings"])]
    verify: Option<Option<PathBuf>>,
    /// A new file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Score each row by itself, or all as one call about one state
    #[arg(long, value_parser = ["direct", "shared"], default_value = "direct", conflicts_with_all = ["file", "verify"])]
    mode: String,
    /// Average over orders of the options [default: none for rows, rotations for a recording]
    #[arg(long, value_name = "rotations|all")]
    orderings: Option<Orderings>,
    /// The language model, a hub name or a folder [default: $SEMIF_MODEL, else Qwen/Qwen3.5-4B]
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<PathBuf>,
    /// The commit of a hub model, or a label for a folder
    #[arg(long)]
    revision: Option<String>,
    /// Another system prompt: a JSON file, or `upstream` for SemIf's own
    #[arg(long, value_name = "FILE|upstream")]
    prompt: Option<PathBuf>,
    /// The most tokens in one prompt
    #[arg(long, value_name = "N", default_value_t = MAX_TOKENS)]
    max_tokens: usize,
    /// Where to run
    #[arg(long, value_name = "auto|cpu|cuda[:N]", default_value = "auto")]
    device: DeviceChoice,
    /// The arithmetic to run the language model in
    #[arg(long, alias = "precision", value_name = "auto|float32|bfloat16|float16|int16|int8|int8-blocks")]
    dtype: Option<Dtype>,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The most memory to use [default: what is free]
    #[arg(long, value_name = "MIB")]
    memory_budget: Option<u64>,
    #[command(flatten)]
    console: ConsoleArgs,
    #[command(flatten)]
    questions: recording::Questions,
}

/// A line of the output.
#[derive(Serialize)]
struct OutputRow {
    #[serde(flatten)]
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_timing: Option<Timing>,
}

impl Decide {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        self.console.apply(console);
        self.check_subject()?;
        self.options().validate()?;
        if self.max_tokens == 0 {
            return Err(ErrorKind::Setting.error("--max-tokens must be 1 or more"));
        }
        match (&self.command, &self.file, &self.input) {
            (Some(command), ..) => command.run(&**console),
            (_, Some(file), _) => self.questions.run(file, self, console),
            (.., Some(input)) => self.score(input, console),
            _ => self.verify(console),
        }
    }

    /// `transcribe` takes many files and whole folders, so people expect that here too.
    fn check_subject(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let (name, one) = (file.display(), "decide asks about one recording or transcript at a time");
        let mistake = match self.surplus.first().map(Path::new) {
            _ if file.is_dir() => format!("{name} is a folder, and {one}"),
            Some(other) if other.exists() => {
                format!("{one}: run it for {name}, and then for {}", other.display())
            }
            Some(_) => format!(
                "{one}, and takes the question after --ask: transcribe decide {name} --ask \"QUESTION\""
            ),
            None => return Ok(()),
        };
        Err(ErrorKind::Setting.error(mistake))
    }

    fn score(&self, input: &Path, console: &Arc<Console>) -> Result<()> {
        let rows = lines::read(input, |line| {
            let Row { state, decision } = Row::parse(line)?;
            Ok(Row { state, decision: decision.or_ordered(self.orderings)? })
        })?;
        let shares = self.mode == "shared";
        if shares {
            distinct("row", rows.iter().map(|row| &*row.decision.id))?;
            if let Some(other) = rows.iter().position(|row| row.state != rows[0].state) {
                let why = format_args!("--mode shared needs one state, but row {} has another", other + 1);
                return Err(ErrorKind::Input.error(why));
            }
        }
        let mut output = Output::create(self.output.as_deref())?;
        let scorer = self.scorer(None, console)?;
        let mut write = |answer, shared_timing| output.line(&to_json(&OutputRow { answer, shared_timing })?);
        if shares {
            let decisions: Vec<_> = rows.iter().map(|row| row.decision.clone()).collect();
            let answers = scorer.shared(&rows[0].state, &decisions)?;
            return answers.results.into_iter().try_for_each(|answer| write(answer, Some(answers.timing)));
        }
        rows.iter().try_for_each(|row| scorer.direct(row).and_then(|timed| write(timed.answer, timed.timing)))
    }

    fn verify(&self, console: &Arc<Console>) -> Result<()> {
        let mut output = Output::create(self.output.as_deref())?;
        let folder = match self.verify.clone().flatten() {
            Some(folder) => folder,
            None => upstream::fetch(&Store::open(console.clone())?)?,
        };
        let reference = Reference::read(&folder)?;
        let scorer = self.scorer(Some(&folder.join(upstream::PROMPT)), console)?;
        let verdict @ Verdict { rows, hashes, token_counts, clear, winners } = reference.compare(&scorer)?;
        output.line(&format!(
            "prompt hashes: {hashes} of {rows}\ntoken counts: {token_counts} of {rows}\nclear winners: {winners} of {clear}"
        ))?;
        let (name, dtype) = (&scorer.about().source, scorer.about().dtype);
        match verdict.passes() {
            true => Ok(()),
            false => {
                Err(ErrorKind::Model.error(format_args!("{name} in {dtype} differs from the reference")))
            }
        }
    }

    /// The settings that the two models have in common.
    fn options(&self) -> Options {
        let Self { device, threads, memory_budget, .. } = *self;
        Options { device, threads, memory_budget, ..Options::default() }
    }

    fn scorer(&self, prompt: Option<&Path>, console: &Arc<Console>) -> Result<Scorer> {
        let store = Store::open(console.clone())?;
        let prompt = match prompt.or(self.prompt.as_deref()) {
            Some(name) => Prompt::read(&upstream::prompt_file(name, || upstream::fetch(&store))?)?,
            None => Prompt::default(),
        };
        let variable = std::env::var_os("SEMIF_MODEL").filter(|value| !value.is_empty());
        let model = self.model.clone().or(variable.map(PathBuf::from)).unwrap_or_else(|| QWEN.into());
        let source = Source::fetch(&model, self.revision.as_deref(), &store)?;
        let setup = ScorerSettings {
            prompt,
            max_tokens: self.max_tokens,
            ..setup(source, self.dtype.unwrap_or_default())
        };
        open(setup, &self.options(), &store, &**console)
    }
}

/// With the default prompt and limits.
pub(super) fn setup(source: Source, precision: Dtype) -> ScorerSettings {
    ScorerSettings {
        source,
        precision,
        prompt: Prompt::default(),
        max_tokens: MAX_TOKENS,
        threads: default_threads(),
    }
}

/// A scorer that has the device and the budget of `options` to itself.
pub(super) fn open(
    setup: ScorerSettings,
    options: &Options,
    store: &Store,
    report: &dyn Report,
) -> Result<Scorer> {
    let chosen = device_choice::choose(store, options.device)?;
    if options.device == DeviceChoice::Auto {
        report.notice(&format!("deciding on {chosen}"));
    }
    let runtime = chosen.runtime;
    runtime.device.enter()?;
    let allowance = Allowance { gpu_default: u64::MAX, ..Allowance::new(options.memory_budget) };
    let tenant = allowance.ledger(&runtime.device).interactive_tenant("decisions", u64::MAX);
    Scorer::new(
        ScorerSettings { threads: options.threads.unwrap_or(setup.threads), ..setup },
        &runtime,
        store,
        tenant,
    )
}
