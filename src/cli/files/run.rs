//! Transcribing one recording or many, with one model that is loaded when the first good file needs it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Instant;

use super::destination::{FileTask, check_writable};
use super::receipt::{Receipts, Stamp, stamp};
use super::tally::{Share, Tally};
use super::tree::Survey;
use crate::cli::console::Console;
use crate::cli::print;
use crate::error::{Error, ErrorKind, Result, cannot_write};
use crate::lock::locked;
use crate::report::Report;
use crate::transcriber::{Options, Parts, Request, Transcriber};
use crate::transcript::{Transcript, clock};

pub(super) struct Run<'a> {
    pub console: &'a Arc<Console>,
    options: Options,
    request: Request,
    receipts: &'a Receipts,
    checkpoints: PathBuf,
    loaded: OnceLock<Transcriber>,
}

/// A recording that can be decoded.
struct Opened<'a> {
    task: &'a FileTask,
    stamp: Option<Stamp>,
    audio: Parts,
}

fn count(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl<'a> Run<'a> {
    pub fn new(
        options: Options,
        request: Request,
        console: &'a Arc<Console>,
        receipts: &'a Receipts,
        checkpoints: PathBuf,
    ) -> Self {
        Self { console, options, request, receipts, checkpoints, loaded: OnceLock::new() }
    }

    /// Gives the model's memory back until it is next needed.
    pub fn unload(&mut self) {
        self.loaded.take();
    }

    /// Recordings that were named one by one.
    pub fn files(&self, tasks: &[FileTask]) -> Result<()> {
        for task in tasks.iter().filter(|task| task.outputs.is_empty()) {
            self.console
                .line(&format!("{} is done already; add --overwrite to do it again", task.input.display()));
        }
        match tasks {
            [task] if !task.outputs.is_empty() => {
                // A bad file is refused before the model is fetched or loaded.
                let opened = self.open(task)?;
                self.load()?;
                self.console.progress(0.0, opened.audio.duration_hint());
                self.transcribe(opened, &**self.console).map(|summary| self.console.line(&summary))
            }
            _ => verdict(self.many(tasks)?.len(), tasks.len()),
        }
    }

    pub fn tree(&self, Survey { tasks, foreign, others, faults }: Survey) -> Result<()> {
        if tasks.is_empty() && faults.is_empty() {
            return Err(ErrorKind::Input
                .error(format_args!("there are no recordings among {}", count(others, "file", "files"))));
        }
        let (total, done) =
            (tasks.len() + faults.len(), tasks.iter().filter(|task| task.outputs.is_empty()).count());
        let failures: Vec<_> = faults.into_iter().chain(self.many(&tasks)?).collect();
        self.console.line(&format!(
            "{}: {} transcribed, {done} done already, {} failed; {} passed over",
            count(total, "recording", "recordings"),
            total - done - failures.len(),
            failures.len(),
            count(others, "other file", "other files"),
        ));
        if foreign > 0 {
            let files = count(foreign, "existing file was", "existing files were");
            self.console.line(&format!("{files} kept as transcripts though not written by transcribe, or edited since; --overwrite replaces them"));
        }
        failures.iter().for_each(|error| self.console.line(&format!("failed: {error}")));
        verdict(failures.len(), total)
    }

    /// Gives the failures of single recordings. Only the model's failure to load ends it early.
    pub fn many(&self, tasks: &[FileTask]) -> Result<Vec<Error>> {
        let tasks: Vec<_> = tasks.iter().filter(|task| !task.outputs.is_empty()).collect();
        let (tally, next, failures) =
            (Tally::new(self.console, &tasks), AtomicUsize::new(0), Mutex::new(Vec::new()));
        let end = |index: usize, outcome: Result<String>| {
            let label = tally.end(index);
            match outcome {
                Ok(summary) => self.console.line(&format!("{label} {summary}")),
                Err(error) => {
                    let error = naming(error, &tasks[index].input);
                    self.console.line(&format!("{label} error: {error}"));
                    locked(&failures).push(error);
                }
            }
        };
        let next_good = || loop {
            let index = next.fetch_add(1, Ordering::SeqCst);
            match self.open(tasks.get(index)?) {
                Ok(opened) => return Some((index, opened)),
                Err(error) => end(index, Err(error)),
            }
        };
        if let Some(first) = next_good() {
            let transcriber = self.load()?;
            let long = Mutex::new(());
            let work = |(index, opened): (usize, Opened)| {
                // A long recording fills its own batches, and holds the audio for them, so they go one at a time.
                let is_short =
                    opened.audio.duration_hint().is_some_and(|seconds| seconds <= transcriber.plan.slice);
                let _alone = (!is_short).then(|| locked(&long));
                let share = Share { tally: &tally, index, task: opened.task };
                end(index, self.transcribe(opened, &share));
            };
            // With a thread for each place in a batch, short files share the model's batches.
            thread::scope(|scope| {
                for _ in 0..transcriber.recognizer().limits().batch {
                    scope.spawn(|| std::iter::from_fn(next_good).for_each(work));
                }
                std::iter::once(first).chain(std::iter::from_fn(next_good)).for_each(work);
            });
        }
        self.console.clear();
        Ok(std::mem::take(&mut locked(&failures)))
    }

    fn open<'j>(&self, task: &'j FileTask) -> Result<Opened<'j>> {
        let stamp = stamp(&task.input);
        Ok(Opened { task, stamp, audio: Parts::open(&task.input, &self.request, self.console.clone())? })
    }

    fn load(&self) -> Result<&Transcriber> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let transcriber = Transcriber::load(&self.options, self.console.clone())?;
        Ok(self.loaded.get_or_init(|| transcriber))
    }

    /// Writes the recording's transcripts, and gives a line about it.
    fn transcribe(&self, opened: Opened, report: &dyn Report) -> Result<String> {
        let Opened { task, stamp, audio } = opened;
        let (transcriber, started) = (self.load()?, Instant::now());
        for path in task.outputs.iter().filter_map(|(_, path)| path.as_ref()) {
            path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(cannot_write(path))?;
            check_writable(path)?;
        }
        let journal = transcriber.journal(&self.checkpoints, &stamp.map_or(0, |(size, _)| size).to_string());
        let transcript =
            transcriber.transcription(&self.request, report).resuming(&journal).run_parts(audio)?;
        for (format, output) in &task.outputs {
            let text = transcript.render(*format);
            let Some(path) = output else {
                print(&text)?;
                continue;
            };
            transcript.save(path, *format)?;
            stamp.into_iter().for_each(|stamp| self.receipts.write(&task.input, stamp, path, *format, &text));
        }
        journal.remove();
        for gap in &transcript.gaps {
            report.warning(&format!("speech from {} to {} gave no words", clock(gap.start), clock(gap.end)));
        }
        Ok(summary(task, &transcript, started.elapsed().as_secs_f64()))
    }
}

/// Among many, an error must say whose it is.
fn naming(error: Error, input: &Path) -> Error {
    let name = input.display().to_string();
    if error.to_string().contains(&name) { error } else { error.within(name) }
}

fn verdict(failures: usize, total: usize) -> Result<()> {
    match failures {
        0 => Ok(()),
        _ => Err(ErrorKind::Input.error(format_args!("{failures} of {total} files failed"))),
    }
}

fn summary(task: &FileTask, transcript: &Transcript, seconds: f64) -> String {
    let outputs = task.outputs.iter().filter_map(|(_, path)| Some(path.as_ref()?.display().to_string()));
    let outputs = outputs.collect::<Vec<_>>().join(", ");
    format!(
        "{}{}{outputs}: {} in {seconds:.1} s ({:.1}x real time), {}, {}, {}, {}",
        task.input.display(),
        if outputs.is_empty() { "" } else { " -> " },
        clock(transcript.duration),
        transcript.duration / seconds,
        count(transcript.words.len(), "word", "words"),
        count(transcript.cuts.len(), "cut", "cuts"),
        count(transcript.retries.len(), "retry", "retries"),
        count(transcript.gaps.len(), "gap", "gaps"),
    )
}
