//! Has a running `transcribe serve` transcribe a file. The server drops the work when the connection closes,
//! so killing this process cancels it.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use ureq::Body;
use ureq::http::Response;
use ureq::unversioned::multipart::{Form, Part};
use url::Url;

use super::ScriptOutput;
use crate::error::{Context, ErrorKind, Result};
use crate::http::{self, Client};
use crate::report::Report;
use crate::transcript::Gap;

/// How often a server that is busy is asked. Scriberr never tries a job again.
const TRIES: u32 = 30;
const LONGEST_PAUSE: u64 = 60;
/// Far more than the words of the longest upload.
const LONGEST_REPLY: u64 = 1 << 30;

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
    let url = endpoint(server)?;
    // Without any `user:password@`, which does not belong in a log.
    let server = format!("the server at {}", url.origin().ascii_serialization());
    let unreadable = || format!("cannot read {}", audio.display());
    let mut file = File::open(audio).context(ErrorKind::Input, unreadable())?;
    let metadata = file.metadata().context(ErrorKind::Input, unreadable())?;
    if !metadata.is_file() {
        return Err(ErrorKind::Input.error(format_args!("{}: it is not a regular file", unreadable())));
    }
    report.notice(&format!("sending {} to {server}", audio.display()));
    let mut tries = 0;
    let mut response = loop {
        file.rewind().context(ErrorKind::Input, unreadable())?;
        let response =
            post(&url, &file, metadata.len()).context(ErrorKind::Network, format_args!("{server} failed"))?;
        tries += 1;
        let Some(seconds) = pause(&response).filter(|_| tries < TRIES) else { break response };
        report.notice(&format!("{server} is busy; trying again in {seconds} s"));
        std::thread::sleep(Duration::from_secs(seconds));
    };
    let body = response.body_mut().with_config().limit(LONGEST_REPLY).read_to_vec();
    let body = body.context(ErrorKind::Network, format_args!("{server} failed"))?;
    let status = response.status();
    if status != 200 {
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let cause = match said["error"]["message"].as_str().or(said["error"].as_str()) {
            _ if status == 401 => "set TRANSCRIBE_API_KEY to its key",
            Some(cause) => cause,
            None => "it may not be a `transcribe serve`",
        };
        return Err(ErrorKind::Network.error(format_args!("{server} answered {status}: {cause}")));
    }
    // Scriberr would store any other object as an empty transcript.
    let reply = serde_json::from_slice::<Reply>(&body).ok();
    let reply = reply.filter(|reply| reply.keys.get("transcription").is_some_and(Value::is_string));
    let Reply { num_chunks, gaps, notices, keys } = reply.ok_or_else(|| {
        ErrorKind::Network.error(format_args!("{server} sent no transcript: it is not a `transcribe serve`"))
    })?;
    notices.iter().for_each(|line| report.notice(line));
    Ok(ScriptOutput { keys, slices: num_chunks, gaps })
}

/// People give the address with a final slash, and with the `/v1` that OpenAI's clients want.
fn endpoint(server: &str) -> Result<Url> {
    let base = server.trim_end_matches('/').trim_end_matches("/v1");
    let url = Url::parse(&format!("{base}/v1/audio/transcriptions")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        ErrorKind::Setting
            .error("--server or TRANSCRIBE_SERVER must be an address such as http://127.0.0.1:8080")
    })
}

/// The seconds after which a server that is full or restarting asks to be tried again.
fn pause(response: &Response<Body>) -> Option<u64> {
    let asked = response.headers().get("retry-after")?.to_str().ok()?.parse::<u64>().ok()?;
    matches!(response.status().as_u16(), 429 | 503).then_some(asked.clamp(1, LONGEST_PAUSE))
}

/// Streams `length` bytes of the file as a form.
fn post(url: &Url, file: &File, length: u64) -> std::result::Result<Response<Body>, ureq::Error> {
    // The reply has no time limit: it comes when the queue and the whole recording are done.
    let config = http::direct()
        .timeout_await_100(Some(Duration::from_secs(10)))
        .timeout_per_write(Some(Duration::from_secs(120)));
    // A form cannot measure a reader, and `Part::file` would send past the stated length of a file that grows.
    let framing = form(Part::bytes(&[])).content_length().expect("every part is in memory");
    let mut request = Client::new(config)
        .post(url.as_str())
        .header("content-length", framing + length)
        // A refusal then comes before the upload, and not as a broken pipe in the middle of it.
        .header("expect", "100-continue");
    if let Some(key) = std::env::var("TRANSCRIBE_API_KEY").ok().filter(|key| !key.trim().is_empty()) {
        request = request.header("authorization", format!("Bearer {}", key.trim()));
    }
    request.send(form(Part::reader(&mut file.take(length))))
}

fn form(audio: Part<'_>) -> Form<'_> {
    Form::new()
        .text("model", "parakeet")
        .text("response_format", "scriberr")
        .part("file", audio.file_name("audio"))
}
