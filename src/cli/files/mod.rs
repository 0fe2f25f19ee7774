//! `transcribe FILE|DIR...`

mod backend;
mod destination;
mod inputs;
mod local;
mod path;
mod receipt;
mod remote;
mod run;
mod survey;
mod tally;
mod ticket;
mod tree;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use self::backend::Backend;
use self::destination::FileTask;
use self::local::Local;
use self::receipt::Receipts;
use self::remote::Remote;
use self::run::Run;
use self::survey::Survey;
use self::tree::Trees;
use super::console::{Console, ConsoleArgs};
use super::request::RequestArgs;
use super::settings::EngineArgs;
use crate::error::{ErrorKind, Result};
use crate::recognizer::Journal;
use crate::report::Report;
use crate::store::Store;
use crate::transcriber::Options;
use crate::transcript::Format;

#[derive(Args)]
pub(super) struct Files {
    /// Audio or video files, or folders of them; - is standard input
    #[arg(value_name = "FILE|DIR", required = true)]
    files: Vec<PathBuf>,
    /// The format, or several with commas [default: by the extension of -o, else txt]
    #[arg(short, long, value_name = "txt|json|srt|vtt|tsv|scriberr|rttm", value_delimiter = ',')]
    format: Vec<Format>,
    /// A file or folder to write to [default: standard output; for several files or formats, beside each]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace files that have the names that transcripts get beside their recordings or in a folder
    #[arg(long)]
    overwrite: bool,
    /// Keep watching the folders, and take each new recording once it has stopped growing
    #[arg(long)]
    watch: bool,
    /// Have this `transcribe serve` do the work, with the key in $TRANSCRIBE_API_KEY
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    console: ConsoleArgs,
    #[command(flatten)]
    request: RequestArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

/// What the arguments come to.
enum Work<'a> {
    List(Survey),
    Folders(Trees<'a>),
}

impl Files {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        self.console.apply(console);
        if let Some(command) = self.files.iter().find(|file| !file.exists() && super::is_command(file)) {
            let command = command.display();
            return Err(ErrorKind::Setting
                .error(format_args!("put the command before its flags: transcribe {command} ...")));
        }
        let (mut request, store) = (self.request.request()?, Store::open(console.clone())?);
        request.diarize |= self.writes_rttm() && !request.has_speakers();
        let receipts = &Receipts::new(&store, &request)?;
        if let Some(address) = &self.server {
            if let Some(flag) = self.engine.first_given() {
                return Err(ErrorKind::Setting.error(format_args!(
                    "{flag} has no effect with --server: give it to `transcribe serve` instead"
                )));
            }
            let backend = Remote::new(address, &request, console.clone(), store.receipts())?;
            return self.finish(self.work(receipts, console)?, Run { console, receipts, backend });
        }
        let (options, work) = (self.engine.options(&**console)?, self.work(receipts, console)?);
        Journal::sweep(&store.checkpoints(), None);
        // Someone reading the screen sees the warning. A stored transcript outlives it, so it is never made with
        // another model than the one meant.
        let options = Options { fall_back: work.is_only_printed(), ..options };
        let needs_labels = request.wants_labels() && self.writes_rttm() && self.format.len() <= 1;
        let mut backend = Local::new(options, request, console.clone(), store.checkpoints());
        backend.needs_labels = needs_labels;
        self.finish(work, Run { console, receipts, backend })
    }

    /// RTTM holds nothing but speakers, so to ask for it is to ask for them.
    fn writes_rttm(&self) -> bool {
        let file =
            self.output.as_deref().filter(|path| self.format.is_empty() && !destination::is_folder(path));
        self.format.contains(&Format::Rttm) || file.and_then(Format::from_path) == Some(Format::Rttm)
    }

    fn work<'a>(&self, receipts: &'a Receipts, console: &Console) -> Result<Work<'a>> {
        let (formats, output) = (destination::distinct(&self.format)?, self.output.as_deref());
        let has_folders = self.files.iter().any(|file| file.is_dir());
        // A file that is named by -o is always replaced.
        let names_a_file = !has_folders && output.is_some_and(|output| !destination::is_folder(output));
        let replaces = self.overwrite || names_a_file;
        let inputs = inputs::without_transcripts(&self.files, receipts, replaces);
        if inputs.len() < self.files.len() {
            let transcripts = run::count(self.files.len() - inputs.len(), "transcript", "transcripts");
            console.notice(&format!("passing over {transcripts} among the inputs"));
        }
        if has_folders {
            return Trees::new(&inputs, formats, output, self.overwrite, receipts).map(Work::Folders);
        }
        if self.watch {
            return Err(ErrorKind::Setting.error("--watch needs a folder that exists"));
        }
        let tasks = destination::plan(&inputs, &formats, output)?;
        let survey =
            if replaces { Survey { tasks, ..Survey::default() } } else { Survey::of_list(tasks, receipts)? };
        destination::check_all_writable(&survey.tasks)?;
        Ok(Work::List(survey))
    }

    fn finish(&self, work: Work, run: Run<impl Backend>) -> Result<()> {
        let is_only_printed = work.is_only_printed();
        let outcome = match work {
            Work::Folders(trees) if self.watch => return watch::forever(&trees, run),
            Work::Folders(trees) => run.tree(trees.survey()),
            Work::List(survey) => run.files(survey),
        };
        if !is_only_printed {
            run.receipts.sweep();
        }
        outcome
    }
}

impl Work<'_> {
    /// Whether it is one transcript for standard output.
    fn is_only_printed(&self) -> bool {
        let Self::List(Survey { tasks, .. }) = self else { return false };
        matches!(&tasks[..], [FileTask { outputs, .. }] if matches!(outputs[..], [(_, None)]))
    }
}

/// Where another command's one result goes, checked as a transcript's would be. `None` is standard output.
pub(super) fn one_output(input: &Path, format: Format, output: Option<&Path>) -> Result<Option<PathBuf>> {
    let tasks = destination::plan(&[input.to_owned()], &[format], output)?;
    destination::check_all_writable(&tasks)?;
    Ok(tasks.into_iter().flat_map(|task| task.outputs).find_map(|(_, path)| path))
}
