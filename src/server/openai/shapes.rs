//! The form of reply that a request asks for, and a transcript in that form.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use flate2::write::ZlibEncoder;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::diarized;
use crate::server::asked::flag;
use crate::server::failure::{Failure, Reply};
use crate::server::upload::Upload;
use crate::transcriber::Request;
use crate::transcript::{Format, Segment, Transcript, Word, checked_name};

pub(super) const DIARIZED: &str = "diarized_json";
pub(super) const DELTA: &str = "transcript.text.delta";
const GRANULARITIES: &str = "timestamp_granularities[]";

const NOTICE: &str = "x-transcribe-notice";
/// Beside all that is not ASCII. Clients join the values of a repeated header with commas.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b',');
/// A proxy may refuse a reply whose head is over 4 KiB.
const NOTICE_BYTES: usize = 2048;

#[derive(Clone)]
pub(super) struct Wanted {
    shape: Shape,
    pub stream: bool,
    /// Those that the request gives to speakers.
    names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Json,
    Text,
    Verbose,
    Diarized,
    File(Format),
}

impl Wanted {
    /// `request` is the form's, with its voices.
    pub fn from_form(form: &Upload, request: &Request) -> Reply<Self> {
        let shape = match form.field("response_format").unwrap_or("json") {
            "json" => Shape::Json,
            "verbose_json" => Shape::Verbose,
            DIARIZED => Shape::Diarized,
            "text" if request.has_speakers() => Shape::File(Format::Txt),
            "text" => Shape::Text,
            "srt" => Shape::File(Format::Srt),
            "vtt" => Shape::File(Format::Vtt),
            "scriberr" => Shape::File(Format::Scriberr),
            _ => {
                let why = "That is not a format: response_format must be json, text, srt, vtt, verbose_json or diarized_json";
                return Err(Failure::bad(why).about("response_format"));
            }
        };
        // Both are always sent: Scriberr asks for words only of a model named `whisper-1`, and needs them.
        if form.all(GRANULARITIES).any(|name| !matches!(name, "word" | "segment")) {
            return Err(
                Failure::bad("A granularity must be word or segment").about("timestamp_granularities")
            );
        }
        let stream = flag("stream", form.field("stream"))? == Some(true);
        let names = request.names.iter().chain(request.voices.iter().map(|voice| &voice.name));
        Ok(Self { shape, stream, names: names.filter_map(|name| checked_name(name).ok()).collect() })
    }

    /// Whether a stream's text comes with its segments, and so only at the end.
    pub fn has_segments(&self) -> bool {
        self.shape == Shape::Diarized
    }

    /// The events that end a streamed reply, a line for each.
    pub fn last_events(&self, transcript: &Transcript, notices: &[String]) -> String {
        let segments =
            if self.has_segments() { diarized::segments(transcript, &self.names) } else { Vec::new() };
        let events = segments.iter().enumerate().flat_map(|(index, segment)| {
            let delta = format!("{}{}", if index == 0 { "" } else { " " }, segment.text);
            [json!({"type": DELTA, "delta": delta, "segment_id": segment.id}), json!(segment)]
        });
        let done = json!({
            "type": "transcript.text.done", "text": transcript.text, "languages": languages(transcript),
            "gaps": transcript.gaps, "notices": notices,
        });
        events.chain([done]).map(|event| format!("{event}\n")).collect()
    }

    pub fn reply(&self, transcript: &Transcript, notices: &[String]) -> Response {
        let mut response = self.body(transcript, notices);
        add_notices(response.headers_mut(), notices);
        response
    }

    fn body(&self, transcript: &Transcript, notices: &[String]) -> Response {
        let usage = json!({"type": "duration", "seconds": transcript.duration.ceil() as u64});
        let plain =
            |text: String| ([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text).into_response();
        match self.shape {
            Shape::Json => Json(json!({
                "text": transcript.text, "languages": languages(transcript), "usage": usage,
                "gaps": transcript.gaps, "notices": notices,
            }))
            .into_response(),
            Shape::Text => plain(format!("{}\n", transcript.text)),
            Shape::File(Format::Scriberr) => {
                let file = transcript.render(Format::Scriberr);
                let bulk: BTreeMap<&str, &RawValue> =
                    serde_json::from_str(&file).expect("that format is JSON");
                // What `transcribe scriberr` would know had it done the work itself.
                let rest = json!({"num_chunks": transcript.cuts.len() + 1, "gaps": transcript.gaps, "notices": notices});
                Json(Joined { bulk, rest }).into_response()
            }
            Shape::File(format) => plain(transcript.render(format)),
            Shape::Diarized => Json(json!({
                "task": "transcribe", "duration": transcript.duration, "text": transcript.text,
                "segments": diarized::segments(transcript, &self.names), "usage": usage,
                "gaps": transcript.gaps, "notices": notices,
            }))
            .into_response(),
            Shape::Verbose => {
                let rest = json!({
                    "task": "transcribe",
                    // Clients require a string, so one that is unknown is empty and not null.
                    "language": transcript.known_language().map(|it| it.name().to_lowercase()).unwrap_or_default(),
                    "duration": transcript.duration, "text": transcript.text, "segments": segments(transcript),
                    "usage": usage, "model": transcript.model, "gaps": transcript.gaps, "notices": notices,
                });
                Json(Joined { bulk: BTreeMap::from([("words", &transcript.words)]), rest }).into_response()
            }
        }
    }
}

/// The keys of two objects as one. The `bulk` is kept out of a `Value`, which would take many times its size.
#[derive(Serialize)]
struct Joined<T> {
    #[serde(flatten)]
    bulk: T,
    #[serde(flatten)]
    rest: Value,
}

/// The language that prevails, and then those of any other segments.
fn languages(transcript: &Transcript) -> Vec<Value> {
    let Some(prevailing) = &transcript.language else { return Vec::new() };
    let others: BTreeSet<_> = transcript.segments.iter().flat_map(|segment| &segment.language).collect();
    let others = others.into_iter().filter(|&code| code != prevailing);
    [prevailing].into_iter().chain(others).map(|code| json!({"code": code})).collect()
}

/// A header for each notice, since text and subtitles have no other place for one. Those that do not fit are counted.
fn add_notices(headers: &mut HeaderMap, notices: &[String]) {
    let mut room = NOTICE_BYTES;
    for (index, notice) in notices.iter().enumerate() {
        let encoded = utf8_percent_encode(notice, ESCAPED).to_string();
        let left = room.checked_sub(encoded.len() + NOTICE.len());
        let text = if left.is_some() { encoded } else { format!("and {} more", notices.len() - index) };
        headers.extend(HeaderValue::try_from(text).ok().map(|text| (HeaderName::from_static(NOTICE), text)));
        let Some(left) = left else { break };
        room = left;
    }
    if !notices.is_empty() {
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(NOTICE));
    }
}

/// `seek`, `tokens`, `temperature` and `no_speech_prob` are Whisper's, and are there because clients require them.
fn segments(transcript: &Transcript) -> Vec<Value> {
    let mut words = transcript.words.iter().peekable();
    let segment = |(id, segment): (usize, &Segment)| {
        let is_own = |word: &&Word| word.end <= segment.end && word.speaker == segment.speaker;
        let own = std::iter::from_fn(|| words.next_if(is_own));
        let logs: Vec<_> = own.map(|word| f64::from(word.confidence).max(1e-9).ln()).collect();
        let mut value = json!({
            "id": id, "start": segment.start, "end": segment.end, "text": segment.text,
            "language": segment.language,
            "avg_logprob": logs.iter().sum::<f64>() / logs.len().max(1) as f64,
            "compression_ratio": compression_ratio(&segment.text),
            "seek": 0, "tokens": [], "temperature": 0.0, "no_speech_prob": 0.0,
        });
        segment.speaker.iter().for_each(|speaker| value["speaker"] = json!(speaker));
        value
    };
    transcript.segments.iter().enumerate().map(segment).collect()
}

/// By which clients tell a model that repeats itself.
fn compression_ratio(text: &str) -> f64 {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    let packed = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
    packed.map_or(1.0, |packed| text.len() as f64 / packed.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_stay_text_in_their_headers_and_do_not_swell_them() {
        let mut headers = HeaderMap::new();
        add_notices(&mut headers, &["Zoë, 5%\r\nSet-Cookie: a".into(), "é".repeat(400), "next".into()]);
        let values: Vec<_> = headers.get_all(NOTICE).iter().collect();
        assert_eq!(values, ["Zo%C3%AB%2C 5%25%0D%0ASet-Cookie: a", "and 2 more"]);
    }
}
