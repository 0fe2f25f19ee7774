//! `transcribe scriberr`: the arguments and the JSON of Scriberr's two Parakeet scripts.

mod remote;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde_json::{Map, Value, json};

use super::console::Console;
use super::{EngineArgs, files, print};
use crate::atomic::replace;
use crate::audio::Recording;
use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::pipeline::Plan;
use crate::report::Report;
use crate::transcriber::{Options, Request, Transcriber};
use crate::transcript::{Format, Gap, clock};

/// Scriberr keeps the model under this name in its environment's folder.
const MODEL_FILE: &str = "parakeet-tdt-0.6b-v3.nemo";
/// The attention context that, on both sides, tells the plain script to keep full attention.
const FULL_CONTEXT: i64 = 256;

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Scriberr {
    /// The recording
    audio_file: PathBuf,
    /// The file to write the JSON to [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The folder that holds parakeet-tdt-0.6b-v3.nemo, unless a model is named [default: above $VIRTUAL_ENV]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Have this `transcribe serve` do the work, with the key in $TRANSCRIBE_API_KEY
    #[arg(long, value_name = "URL", env = "TRANSCRIBE_SERVER", hide_env_values = true)]
    server: Option<String>,
    /// Write the buffered script's keys, and make no slice longer than this
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    chunk_len: Option<f64>,
    /// Write the times of words and segments [default]
    #[arg(long, overrides_with = "no_timestamps")]
    timestamps: bool,
    /// Write the text alone
    #[arg(long)]
    no_timestamps: bool,
    /// Only repeated in the JSON: attention always spans the slice
    #[arg(long, value_name = "FRAMES", default_value_t = FULL_CONTEXT, allow_negative_numbers = true)]
    context_left: i64,
    /// The same
    #[arg(long, value_name = "FRAMES", default_value_t = FULL_CONTEXT, allow_negative_numbers = true)]
    context_right: i64,
    /// Has no effect; nor has --no-confidence
    #[arg(long, alias = "no-confidence")]
    include_confidence: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

/// What was heard, here or by a server.
struct ScriptOutput {
    /// As [`Format::Scriberr`] has them.
    keys: Map<String, Value>,
    slices: Option<usize>,
    gaps: Vec<Gap>,
}

impl Scriberr {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        if let Some(seconds) = self.chunk_len.filter(|it| !(Plan::SHORTEST_SLICE..f64::INFINITY).contains(it))
        {
            return Err(ErrorKind::Setting
                .error(format_args!("--chunk-len must be 1 or more seconds, not {seconds}")));
        }
        let output = files::one_output(&self.audio_file, Format::Scriberr, self.output.as_deref())?;
        if (self.context_left, self.context_right) != (FULL_CONTEXT, FULL_CONTEXT) {
            console.notice("the attention contexts are not applied: attention spans each whole slice");
        }
        let heard = match self.server.as_deref().map(str::trim).filter(|url| !url.is_empty()) {
            Some(url) => remote::transcribe(url, &self.audio_file, &**console)?,
            None => self.transcribe(Arc::new(Log(console.clone())))?,
        };
        for gap in &heard.gaps {
            console.warning(&format!("speech from {} to {} gave no words", clock(gap.start), clock(gap.end)));
        }
        // Scriberr records its own name for the model, whichever ran, so the log is where that shows.
        let model = heard.keys.get("model").and_then(Value::as_str).unwrap_or("an unnamed model");
        console.notice(&format!("transcribed by transcribe {} with {model}", env!("CARGO_PKG_VERSION")));
        let text = format!("{:#}\n", self.script_json(heard));
        match &output {
            Some(path) => replace(path, |file| file.write_all(text.as_bytes())).map_err(cannot_write(path)),
            None => print(&text),
        }
    }

    fn transcribe(&self, report: Arc<dyn Report>) -> Result<ScriptOutput> {
        let options = self.engine.options(&*report)?;
        let shorter = self.chunk_len.filter(|&it| it < options.slice.unwrap_or(Plan::LONGEST_SLICE));
        let model = options.model.clone().map_or_else(|| self.held_model(), Ok)?;
        let options = Options { model: Some(model), slice: shorter.or(options.slice), ..options };
        // A bad file is refused before the model is loaded.
        let mut audio = Recording::open(&self.audio_file, report.clone())?;
        let transcript = Transcriber::load(&options, report.clone())?
            .transcription(&Request::default(), &*report)
            .run(&mut audio)?;
        let keys = serde_json::from_str(&transcript.render(Format::Scriberr))
            .context(ErrorKind::Runtime, "cannot read back the transcript")?;
        Ok(ScriptOutput { keys, slices: Some(transcript.cuts.len() + 1), gaps: transcript.gaps })
    }

    /// The archive that Scriberr has fetched. No other model stands in for it.
    fn held_model(&self) -> Result<PathBuf> {
        let above_venv = || Some(Path::new(&std::env::var_os("VIRTUAL_ENV")?).parent()?.to_owned());
        let folder = self.project.clone().or_else(above_venv).ok_or_else(|| {
            ErrorKind::Setting.error(format_args!("name the folder that holds {MODEL_FILE} with --project"))
        })?;
        let model = folder.join(MODEL_FILE);
        if !model.is_file() {
            return Err(ErrorKind::Model.error(format_args!(
                "there is no {}: restart Scriberr, which fetches it, or set PARAKEET_MODEL_PATH",
                model.display()
            )));
        }
        Ok(model)
    }

    /// Adds and removes the keys by which the two scripts differ.
    fn script_json(&self, ScriptOutput { mut keys, slices, .. }: ScriptOutput) -> Value {
        keys.insert("audio_file".into(), json!(self.audio_file.to_string_lossy()));
        if let Some(Value::String(model)) = keys.get_mut("model")
            && model.ends_with(".nemo")
            && let Some(stem) = Path::new(model).file_stem()
        {
            *model = stem.to_string_lossy().into_owned();
        }
        if self.no_timestamps {
            keys.retain(|key, _| !key.ends_with("_timestamps"));
        }
        if let Some(seconds) = self.chunk_len {
            keys.insert("buffered".into(), json!(true));
            keys.insert("chunk_duration_secs".into(), json!(seconds));
            keys.extend(slices.map(|slices| ("num_chunks".into(), json!(slices))));
        } else if !self.no_timestamps {
            keys.insert("context".into(), json!({"left": self.context_left, "right": self.context_right}));
        }
        Value::Object(keys)
    }
}

/// Scriberr shows a job's output as its log and has no other sign of progress, so progress goes there as lines.
struct Log(Arc<Console>);

impl Report for Log {
    fn notice(&self, line: &str) {
        self.0.notice(line);
    }

    fn warning(&self, line: &str) {
        self.0.warning(line);
    }

    fn progress(&self, done: f64, total: Option<f64>) {
        let total = total.map_or(String::new(), |total| format!(" of {}", clock(total)));
        self.0.line(&format!("transcribed {}{total}", clock(done)));
    }
}
