//! `transcribe FILE|DIR...`

mod destination;
mod path;
mod receipt;
mod run;
mod tally;
mod tree;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use self::destination::FileTask;
use self::receipt::Receipts;
use self::run::Run;
use self::tree::Trees;
use super::console::Console;
use super::request::RequestArgs;
use super::settings::EngineArgs;
use crate::error::{ErrorKind, Result};
use crate::recognizer::Journal;
use crate::store::Store;
use crate::transcriber::Options;
use crate::transcript::Format;

#[derive(Args)]
pub(super) struct Files {
    /// Audio or video files, or folders of them; - is standard input
    #[arg(value_name = "FILE|DIR", required = true)]
    files: Vec<PathBuf>,
    /// The format, or several with commas [default: by the extension of -o, else txt]
    #[arg(short, long, value_name = "txt|json|srt|vtt|tsv|scriberr", value_delimiter = ',')]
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
    #[command(flatten)]
    request: RequestArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Files {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        if let Some(command) = self.files.iter().find(|file| !file.exists() && super::is_command(file)) {
            let command = command.display();
            return Err(ErrorKind::Setting
                .error(format_args!("put the command before its flags: transcribe {command} ...")));
        }
        let (options, request) = (self.engine.options(&**console)?, self.request.request()?);
        let store = Store::open(console.clone())?;
        let (receipts, checkpoints) = (Receipts::new(store.receipts(), &request)?, store.checkpoints());
        Journal::sweep(&checkpoints, None);
        let (formats, output) = (destination::distinct(&self.format)?, self.output.as_deref());
        if self.files.iter().any(|file| file.is_dir()) {
            let trees = Trees::new(&self.files, formats, output, self.overwrite, &receipts)?;
            let run = Run::new(options, request, console, &receipts, checkpoints);
            return if self.watch { watch::forever(&trees, run) } else { run.tree(trees.survey()) };
        }
        if self.watch {
            return Err(ErrorKind::Setting.error("--watch needs a folder that exists"));
        }
        let tasks = destination::plan(&self.files, &formats, output, (!self.overwrite).then_some(&receipts))?;
        // Someone reading the screen sees the warning. A stored transcript outlives it, so it is never made with
        // another model than the one meant.
        let fall_back =
            matches!(&tasks[..], [FileTask { outputs, .. }] if matches!(outputs[..], [(_, None)]));
        Run::new(Options { fall_back, ..options }, request, console, &receipts, checkpoints).files(&tasks)
    }
}

/// Where another command's one result goes, checked as a transcript's would be. `None` is standard output.
pub(super) fn one_output(input: &Path, format: Format, output: Option<&Path>) -> Result<Option<PathBuf>> {
    let tasks = destination::plan(&[input.to_owned()], &[format], output, None)?;
    Ok(tasks.into_iter().flat_map(|task| task.outputs).find_map(|(_, path)| path))
}
