//! Has a running `transcribe serve` transcribe a file. The server drops the work when the connection closes,
//! so killing this process cancels it.

use std::fs::File;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::ScriptOutput;
use crate::cli::connection::{Connection, Upload};
use crate::error::{Context, ErrorKind, Result};
use crate::report::Report;
use crate::transcript::Gap;

#[derive(Deserialize)]
struct Reply {
    num_chunks: Option<usize>,
    #[serde(default)]
    gaps: Vec<Gap>,
    #[serde(default)]
    notices: Vec<String>,
    #[serde(flatten)]
    keys: Map<String, Value>,
}

pub(super) fn transcribe(server: &str, audio: &Path, report: &dyn Report) -> Result<ScriptOutput> {
    let server = Connection::new(server)?;
    let unreadable = || format!("cannot read {}", audio.display());
    let file = File::open(audio).context(ErrorKind::Input, unreadable())?;
    let metadata = file.metadata().context(ErrorKind::Input, unreadable())?;
    if !metadata.is_file() {
        return Err(ErrorKind::Input.error(format_args!("{}: it is not a regular file", unreadable())));
    }
    report.notice(&format!("sending {} to {server}", audio.display()));
    let fields = &[("model", "parakeet"), ("response_format", "scriberr")];
    let upload = Upload { fields, field: "file", name: "audio", file: &file };
    let body = server.accepted(server.post("/v1/audio/transcriptions", &upload, report)?)?;
    // Scriberr would store any other object as an empty transcript.
    let reply = serde_json::from_slice::<Reply>(&body).ok();
    let reply = reply.filter(|reply| reply.keys.get("transcription").is_some_and(Value::is_string));
    let Reply { num_chunks, gaps, notices, keys } = reply.ok_or_else(|| {
        ErrorKind::Network.error(format_args!("{server} sent no transcript: it is not a `transcribe serve`"))
    })?;
    notices.iter().for_each(|line| report.notice(line));
    Ok(ScriptOutput { keys, slices: num_chunks, gaps })
}
