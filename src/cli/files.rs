//! `transcribe FILE...`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;

use super::console::Console;
use super::destination::{self, Job};
use super::{EngineArgs, print};
use crate::audio::{Recording, Samples};
use crate::error::{ErrorKind, Result};
use crate::report::Report;
use crate::transcriber::{Options, Transcriber};
use crate::transcript::{Format, Transcript, clock};

#[derive(Args)]
pub(super) struct Files {
    /// Audio or video files; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The format [default: by the extension of -o, else txt]
    #[arg(short, long, value_name = "txt|json|srt|vtt|tsv|scriberr")]
    format: Option<Format>,
    /// A file or folder to write to [default: standard output; for several files, beside each]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace files that have the names that transcripts get beside their recordings or in a folder
    #[arg(long)]
    overwrite: bool,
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
        let options = self.engine.options(&**console)?;
        let (format, jobs) =
            destination::plan(&self.files, self.format, self.output.as_deref(), self.overwrite)?;
        // Someone reading the screen sees the warning. A stored transcript outlives it, so it is never made with
        // another model than the one meant.
        let options = Options { fall_back: matches!(jobs[..], [Job { output: None, .. }]), ..options };
        let mut transcriber = None;
        let mut failures = 0;
        for job in &jobs {
            // A bad file is refused before the model is fetched or loaded.
            let outcome = match Recording::open(&job.input, console.clone()) {
                Ok(recording) => {
                    let loaded = match &mut transcriber {
                        Some(loaded) => loaded,
                        empty => empty.insert(Transcriber::load(&options, console.clone())?),
                    };
                    transcribe(loaded, recording, job, format, console)
                }
                Err(error) => Err(error),
            };
            match outcome {
                Err(error) if jobs.len() > 1 => {
                    console.line(&format!("error: {error}"));
                    failures += 1;
                }
                outcome => outcome?,
            }
        }
        match failures {
            0 => Ok(()),
            _ => Err(ErrorKind::Input.error(format_args!("{failures} of {} files failed", jobs.len()))),
        }
    }
}

fn transcribe(
    transcriber: &Transcriber,
    mut audio: Recording,
    job: &Job,
    format: Format,
    console: &Console,
) -> Result<()> {
    let started = Instant::now();
    console.progress(0.0, audio.duration_hint());
    let transcript = transcriber.run(&mut audio);
    console.clear();
    let transcript = transcript?;
    match &job.output {
        Some(path) => transcript.save(path, format)?,
        None => print(&transcript.render(format))?,
    }
    for gap in &transcript.gaps {
        console.warning(&format!("speech from {} to {} gave no words", clock(gap.start), clock(gap.end)));
    }
    console.line(&summary(job, &transcript, started.elapsed().as_secs_f64()));
    Ok(())
}

fn summary(job: &Job, transcript: &Transcript, seconds: f64) -> String {
    let count =
        |count: usize, one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
    format!(
        "{}{}: {} in {seconds:.1} s ({:.1}x real time), {}, {}, {}, {}",
        job.input.display(),
        job.output.as_ref().map_or(String::new(), |path| format!(" -> {}", path.display())),
        clock(transcript.duration),
        transcript.duration / seconds,
        count(transcript.words.len(), "word", "words"),
        count(transcript.cuts.len(), "cut", "cuts"),
        count(transcript.retries.len(), "retry", "retries"),
        count(transcript.gaps.len(), "gap", "gaps"),
    )
}
