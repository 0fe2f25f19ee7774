//! The form of reply that a request asks for, and a transcript in that form.

use std::io::Write;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use crate::server::failure::{Failure, Reply};
use crate::server::upload::Upload;
use crate::transcript::{Format, Transcript};

const GRANULARITIES: &str = "timestamp_granularities[]";

pub(super) struct Wanted {
    shape: Shape,
    pub stream: bool,
    /// Echoed in `verbose_json`. No model here tells the language.
    language: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Json,
    Text,
    Verbose,
    File(Format),
}

impl Wanted {
    pub fn from_form(form: &Upload) -> Reply<Self> {
        let shape = match form.field("response_format").unwrap_or("json") {
            "json" => Shape::Json,
            "text" => Shape::Text,
            "verbose_json" => Shape::Verbose,
            "srt" => Shape::File(Format::Srt),
            "vtt" => Shape::File(Format::Vtt),
            "scriberr" => Shape::File(Format::Scriberr),
            other => {
                let why = if other == "diarized_json" {
                    "Speakers are not labelled"
                } else {
                    "That is not a format"
                };
                let why = format!("{why}: response_format must be json, text, srt, vtt or verbose_json");
                return Err(Failure::bad(why).about("response_format"));
            }
        };
        // Both are always sent: Scriberr asks for words only of a model named `whisper-1`, and needs them.
        if form.all(GRANULARITIES).any(|name| !matches!(name, "word" | "segment")) {
            return Err(
                Failure::bad("A granularity must be word or segment").about("timestamp_granularities")
            );
        }
        let stream = match &*form.field("stream").unwrap_or("false").to_ascii_lowercase() {
            "true" | "1" => true,
            "false" | "0" => false,
            _ => return Err(Failure::bad("stream must be true or false").about("stream")),
        };
        Ok(Self { shape, stream, language: form.field("language").map(str::to_owned) })
    }

    pub fn reply(&self, transcript: &Transcript, notices: &[String]) -> Response {
        let usage = json!({"type": "duration", "seconds": transcript.duration.ceil() as u64});
        let plain =
            |text: String| ([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text).into_response();
        match self.shape {
            Shape::Json => Json(json!({"text": transcript.text, "usage": usage, "gaps": transcript.gaps}))
                .into_response(),
            Shape::Text => plain(format!("{}\n", transcript.text)),
            Shape::File(Format::Scriberr) => {
                let mut reply: Value =
                    serde_json::from_str(&transcript.render(Format::Scriberr)).expect("that format is JSON");
                // What `transcribe scriberr` would know had it done the work itself.
                reply["num_chunks"] = json!(transcript.cuts.len() + 1);
                (reply["gaps"], reply["notices"]) = (json!(transcript.gaps), json!(notices));
                Json(reply).into_response()
            }
            Shape::File(format) => plain(transcript.render(format)),
            Shape::Verbose => Json(json!({
                "task": "transcribe",
                "language": self.language.as_deref().filter(|&code| code != "en").unwrap_or("english"),
                "duration": transcript.duration, "text": transcript.text,
                "segments": segments(transcript), "words": transcript.words,
                "usage": usage, "model": transcript.model, "gaps": transcript.gaps,
            }))
            .into_response(),
        }
    }
}

/// `seek`, `tokens`, `temperature` and `no_speech_prob` are Whisper's, and are there because clients require them.
fn segments(transcript: &Transcript) -> Vec<Value> {
    let mut words = transcript.words.iter().peekable();
    let segment = |(id, segment): (usize, &crate::transcript::Segment)| {
        let own = std::iter::from_fn(|| words.next_if(|word| word.end <= segment.end));
        let logs: Vec<_> = own.map(|word| f64::from(word.confidence).max(1e-9).ln()).collect();
        json!({
            "id": id, "start": segment.start, "end": segment.end, "text": segment.text,
            "avg_logprob": logs.iter().sum::<f64>() / logs.len().max(1) as f64,
            "compression_ratio": compression_ratio(&segment.text),
            "seek": 0, "tokens": [], "temperature": 0.0, "no_speech_prob": 0.0,
        })
    };
    transcript.segments.iter().enumerate().map(segment).collect()
}

/// By which clients tell a model that repeats itself.
fn compression_ratio(text: &str) -> f64 {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    let packed = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
    packed.map_or(1.0, |packed| text.len() as f64 / packed.len() as f64)
}
