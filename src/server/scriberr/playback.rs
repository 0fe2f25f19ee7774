//! The sound that was transcribed, as a WAV file. A byte's place there gives its time, so every player seeks exactly.

use std::collections::HashMap;
use std::ops::Range;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use crate::audio::{SAMPLE_RATE, pcm};
use crate::error::ErrorKind;
use crate::jobs::{Sound, SoundReader};
use crate::server::App;
use crate::server::failure::{ErrorBody, Failure, Reply};

/// The bytes of samples in a part: 12 hours. WAV counts its bytes in 32 bits, which some players take as signed.
const PART: u64 = 12 * 3600 * SAMPLE_RATE as u64 * Sound::SAMPLE_BYTES;

/// The sound that was transcribed, as 16 kHz mono WAV
#[utoipa::path(get, path = "/{id}/playback", tag = "scriberr",
    params(("id" = String, Path), ("part" = Option<u32>, Query, description = "Which 12 hours of it, from 0")),
    responses(
        (status = 200, description = "The file"),
        (status = 206, description = "The range that was asked for"),
        (status = "default", description = "A refusal; 404 if the audio is gone, and 409 if there is no transcript", body = ErrorBody),
    ),
)]
pub(super) async fn playback(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Reply<Response> {
    let part = query.get("part").map_or(Ok(0), |part| part.parse::<u32>());
    let part = part.map_err(|_| Failure::bad("`part` must be a number from 0"))?;
    let job = app.queue(move |queue| queue.job(&id)).await?;
    if !job.has_audio {
        return Err(Failure::not_found("Audio file not found on disk"));
    }
    let sound =
        Sound::of(&job).ok_or_else(|| Failure::new(StatusCode::CONFLICT, "Nothing is transcribed yet"))?;
    let samples = samples_of(part, sound.length)
        .ok_or_else(|| Failure::not_found("The recording ends before that part"))?;
    let wav_header = wav_header(samples.end - samples.start);
    let (header_length, mut head) = (wav_header.len() as u64, Response::builder());
    let length = header_length + samples.end - samples.start;

    let tag = format!("\"{}-{}\"", job.execution.map_or(0, |run| run.completed_at), sound.length);
    let range = match asked_range(&headers, &tag, length) {
        None => 0..length,
        Some(range) if range.is_empty() => {
            let whole = [(header::CONTENT_RANGE, format!("bytes */{length}"))];
            return Ok((StatusCode::RANGE_NOT_SATISFIABLE, whole).into_response());
        }
        Some(range) => {
            let place = format!("bytes {}-{}/{length}", range.start, range.end - 1);
            head = head.status(StatusCode::PARTIAL_CONTENT).header(header::CONTENT_RANGE, place);
            range
        }
    };

    let (in_header, in_sound) = (
        |at: u64| at.min(header_length) as usize,
        |at: u64| samples.start + at.saturating_sub(header_length),
    );
    let mut first = wav_header[in_header(range.start)..in_header(range.end)].to_vec();
    let wanted = in_sound(range.start)..in_sound(range.end);
    let mut reader = app.queue(move |queue| Reply::Ok(queue.play(sound, wanted))).await?;
    // A recording that cannot be decoded fails here, while a reason can still be given.
    let opening = reader.read().await.map_err(|error| match error.kind() {
        ErrorKind::Storage => Failure::unavailable(error),
        _ => error.into(),
    });
    first.extend(opening?.unwrap_or_default());
    head.header(header::CONTENT_TYPE, "audio/wav")
        .header(header::CONTENT_LENGTH, range.end - range.start)
        .header(header::ACCEPT_RANGES, "bytes")
        .header(header::ETAG, tag)
        .header(header::CACHE_CONTROL, "no-store")
        // nginx would otherwise fetch it all into a file of its own, at every seek.
        .header("x-accel-buffering", "no")
        .body(body(first, reader))
        .map_err(Failure::internal)
}

/// Where a part is among the `length` bytes of a sound. The first exists even if there are none.
fn samples_of(part: u32, length: u64) -> Option<Range<u64>> {
    let start = u64::from(part) * PART;
    (part == 0 || start < length).then(|| start..length.min(start + PART))
}

/// For that many `bytes` of samples.
fn wav_header(bytes: u64) -> Vec<u8> {
    let mut header = pcm::WAV.into_header_for_infinite_file();
    // The lengths of the RIFF chunk, which opens it, and of the data chunk, which ends it.
    for end in [8, header.len()] {
        let following = (header.len() - end) as u32 + bytes as u32;
        header[end - 4..end].copy_from_slice(&following.to_le_bytes());
    }
    header
}

/// `None` is the whole file, which is a right answer to any request for ranges. An empty range lies beyond the end.
fn asked_range(headers: &HeaderMap, tag: &str, length: u64) -> Option<Range<u64>> {
    if headers.get(header::IF_RANGE).is_some_and(|validator| validator != tag) {
        return None;
    }
    let asked = http_range_header::parse_range_header(headers.get(header::RANGE)?.to_str().ok()?).ok()?;
    match asked.validate(length).as_deref() {
        Ok([range]) => Some(*range.start()..range.end() + 1),
        Err(http_range_header::RangeUnsatisfiableError::RangeReversed) => Some(0..0),
        _ => None,
    }
}

fn body(first: Vec<u8>, reader: SoundReader) -> Body {
    let rest = stream::try_unfold(reader, async |mut reader| {
        reader.read().await.map(|bytes| bytes.map(|bytes| (bytes, reader)))
    });
    Body::from_stream(stream::iter([Ok(first)]).chain(rest))
}
