//! Taking one recording or many through a backend, writing their transcripts, and saying how it went.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::backend::Backend;
use super::destination::{FileTask, check_writable};
use super::receipt::{Receipts, Stamp, stamp};
use super::survey::Survey;
use super::tally::{Share, Tally};
use crate::atomic;
use crate::cli::console::Console;
use crate::cli::print;
use crate::error::{Error, ErrorKind, Result, cannot_write};
use crate::lock::locked;
use crate::report::Report;
use crate::transcript::{Format, Transcript, clock};

/// How many of the files that are kept are named. A tree may hold thousands.
const MOST_NAMED: usize = 20;

pub(super) struct Run<'a, B> {
    pub console: &'a Console,
    pub receipts: &'a Receipts,
    pub backend: B,
}

/// A recording that the backend has accepted.
struct Opened<'a, Audio> {
    task: &'a FileTask,
    stamp: Option<Stamp>,
    audio: Audio,
}

pub(super) fn count(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl<B: Backend> Run<'_, B> {
    /// Recordings that were named one by one.
    pub fn files(&self, Survey { tasks, kept, faults, .. }: Survey) -> Result<()> {
        for task in tasks.iter().filter(|task| task.outputs.is_empty()) {
            self.console.notice(&format!("{} is done already", task.input.display()));
        }
        self.name_kept(&kept);
        faults.iter().for_each(|error| self.console.line(&format!("error: {error}")));
        match &tasks[..] {
            [task] if !task.outputs.is_empty() && faults.is_empty() => {
                // A bad file is refused before the model is fetched or loaded.
                let opened = self.open(task)?;
                self.backend.start()?;
                self.transcribe(opened, self.console).map(|summary| self.console.notice(&summary))
            }
            _ => verdict(self.many(&tasks)?.len() + faults.len(), tasks.len() + faults.len()),
        }
    }

    pub fn tree(&self, Survey { tasks, skipped, kept, others, faults }: Survey) -> Result<()> {
        if tasks.is_empty() && faults.is_empty() {
            return Err(ErrorKind::Input
                .error(format_args!("there are no recordings among {}", count(others, "file", "files"))));
        }
        let (total, idle) =
            (tasks.len() + faults.len(), tasks.iter().filter(|task| task.outputs.is_empty()).count());
        let failures = self.many(&tasks)?;
        let failed = faults.len() + failures.len();
        let done = idle - skipped;
        let skipped =
            if skipped > 0 { format!("{skipped} skipped for a file in the way, ") } else { String::new() };
        self.console.notice(&format!(
            "{}: {} transcribed, {done} done already, {skipped}{failed} failed; {} passed over",
            count(total, "recording", "recordings"),
            total - idle - failed,
            count(others, "other file", "other files"),
        ));
        self.name_kept(&kept);
        faults.iter().for_each(|error| self.console.line(&format!("failed: {error}")));
        // These have been told once, and may have scrolled away.
        failures.iter().for_each(|(_, error)| self.console.notice(&format!("failed: {error}")));
        verdict(failed, total)
    }

    pub fn name_kept(&self, kept: &[String]) {
        kept.iter().take(MOST_NAMED).for_each(|line| self.console.warning(line));
        if kept.len() > MOST_NAMED {
            self.console.warning(&format!(
                "{} kept likewise",
                count(kept.len() - MOST_NAMED, "more file is", "more files are")
            ));
        }
    }

    /// Gives the failures of single recordings. Only the backend's failure to start ends it early.
    pub fn many<'t>(&self, tasks: &'t [FileTask]) -> Result<Vec<(&'t Path, Error)>> {
        let tasks: Vec<_> = tasks.iter().filter(|task| !task.outputs.is_empty()).collect();
        let (tally, next, failures) =
            (Tally::new(self.console, &tasks), AtomicUsize::new(0), Mutex::new(Vec::new()));
        let end = |index: usize, outcome: Result<String>| {
            let (label, input) = (tally.end(index), tasks[index].input.as_path());
            match outcome {
                Ok(summary) => self.console.notice(&format!("{label} {summary}")),
                Err(error) => {
                    let error = naming(error, input);
                    self.console.line(&format!("{label} error: {error}"));
                    locked(&failures).push((input, error));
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
            let at_once = self.backend.start()?;
            let work = |(index, opened): (usize, Opened<B::Audio>)| {
                let share = Share { tally: &tally, index, task: opened.task };
                end(index, self.transcribe(opened, &share));
            };
            thread::scope(|scope| {
                for _ in 1..at_once {
                    scope.spawn(|| std::iter::from_fn(next_good).for_each(work));
                }
                std::iter::once(first).chain(std::iter::from_fn(next_good)).for_each(work);
            });
        }
        self.console.clear();
        Ok(std::mem::take(&mut locked(&failures)))
    }

    fn open<'t>(&self, task: &'t FileTask) -> Result<Opened<'t, B::Audio>> {
        let stamp = stamp(&task.input);
        Ok(Opened { task, stamp, audio: self.backend.open(&task.input)? })
    }

    /// Writes the recording's transcripts, and gives a line about it.
    fn transcribe(&self, opened: Opened<B::Audio>, report: &dyn Report) -> Result<String> {
        let Opened { task, stamp, audio } = opened;
        for path in task.outputs.iter().filter_map(|(_, path)| path.as_ref()) {
            path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(cannot_write(path))?;
            check_writable(path)?;
        }
        let mut line = String::new();
        self.backend.transcribe(audio, stamp, report, |transcript, time| {
            let written = self.save(task, stamp, transcript, report)?;
            for gap in &transcript.gaps {
                report.warning(&format!(
                    "speech from {} to {} gave no words",
                    clock(gap.start),
                    clock(gap.end)
                ));
            }
            line = summary(task, &written, transcript, time.as_secs_f64());
            Ok(())
        })?;
        Ok(line)
    }

    /// Gives the files that it wrote.
    fn save<'t>(
        &self,
        task: &'t FileTask,
        stamp: Option<Stamp>,
        transcript: &Transcript,
        report: &dyn Report,
    ) -> Result<Vec<&'t Path>> {
        let lacks_labels = self.receipts.lacks_labels(transcript);
        // An RTTM would say that nobody spoke.
        let outputs: Vec<_> =
            task.outputs.iter().filter(|(format, _)| !lacks_labels || *format != Format::Rttm).collect();
        if outputs.is_empty() {
            return Err(ErrorKind::Model.error("there is no RTTM, since the speakers could not be labelled"));
        }
        for (format, output) in &outputs {
            let text = transcript.render_named(*format, &task.name());
            let Some(path) = output else {
                print(&text)?;
                continue;
            };
            let noted = stamp.map_or(Ok(()), |stamp| {
                self.receipts.write(&task.input, stamp, path, *format, &text, lacks_labels)
            });
            atomic::replace(path, |file| file.write_all(text.as_bytes())).map_err(cannot_write(path))?;
            if let Err(cause) = noted {
                let (path, cause) = (path.display(), cause.kind());
                report.warning(&format!(
                    "the cache cannot be written ({cause}), so a later run will not know {path} as done"
                ));
            }
        }
        Ok(outputs.iter().filter_map(|(_, path)| path.as_deref()).collect())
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

fn summary(task: &FileTask, written: &[&Path], transcript: &Transcript, seconds: f64) -> String {
    let outputs = written.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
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
