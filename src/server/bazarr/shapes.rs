//! A transcript, and its language, as whisper-asr-webservice words them.

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::server::scriberr::to_scriberr;
use crate::transcript::{Format, Segment, Transcript, Word};

pub(super) fn reply(transcript: &Transcript, format: Format, has_words: bool) -> Response {
    if format != Format::Json {
        let kind = [(header::CONTENT_TYPE, "text/plain; charset=utf-8")];
        return (kind, transcript.render(format)).into_response();
    }
    let word = |Word { word, start, end, confidence, speaker }: &Word| {
        said_by(speaker, json!({"word": word, "start": start, "end": end, "probability": confidence}))
    };
    let mut words = transcript.words.iter();
    let segment = |(id, segment): (usize, &Segment)| {
        let mut value = json!({"id": id, "start": segment.start, "end": segment.end, "text": segment.text});
        if has_words {
            value["words"] = words.by_ref().take(length(segment)).map(word).collect();
        }
        said_by(&segment.speaker, value)
    };
    let segments: Vec<_> = transcript.segments.iter().enumerate().map(segment).collect();
    let language = transcript.language.as_deref().unwrap_or_default();
    Json(json!({"text": transcript.text, "language": language, "segments": segments})).into_response()
}

/// That service's labels are WhisperX's, as Scriberr's are.
fn said_by(speaker: &Option<String>, mut entry: Value) -> Value {
    speaker.iter().for_each(|speaker| entry["speaker"] = json!(to_scriberr(speaker)));
    entry
}

/// The confidence is the share of the words that are in that language. Where none can be told there are no keys, which
/// every version of Bazarr takes for that: an empty or null code would raise an exception in some.
pub(super) fn language(transcript: &Transcript) -> Value {
    let Some(language) = transcript.known_language() else { return json!({}) };
    let own = transcript.segments.iter().filter(|segment| segment.language == transcript.language);
    let share = own.map(length).sum::<usize>() as f64 / transcript.words.len().max(1) as f64;
    json!({
        "detected_language": language.name().to_lowercase(), "language_code": language.code(), "confidence": share,
    })
}

fn length(segment: &Segment) -> usize {
    segment.text.split_whitespace().count()
}
