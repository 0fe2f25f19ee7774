//! OpenAI's API for transcription. A request is a job in the same queue, which lasts while its client waits.

mod diarized;
mod shapes;

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::shapes::{DELTA, DIARIZED, Wanted};
use super::asked::{Asked, NO_TRANSLATION, flag, language_notice};
use super::awaited::{Awaited, Step};
use super::failure::{Failure, Reply};
use super::upload::Upload;
use super::{App, known_speakers};
use crate::jobs::{Job, Kind, Status};
use crate::transcriber;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(transcriptions))
        .routes(routes!(list_models))
        .route("/v1/models/{*id}", axum::routing::get(model))
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form, which is read as a stream")]
struct TranscriptionForm {
    #[schema(format = Binary)]
    file: String,
    /// Any name. The server's own model is used. One that ends in `-diarize` asks for speakers.
    model: Option<String>,
    /// `json` (the default), `text`, `srt`, `vtt`, `verbose_json`, `scriberr`, or `diarized_json`, which asks for speakers.
    response_format: Option<String>,
    /// `word` and `segment`, for `verbose_json`.
    #[schema(rename = "timestamp_granularities[]")]
    timestamp_granularities: Option<Vec<String>>,
    stream: Option<bool>,
    /// Names and jargon, which the decoder favours. They are spelled as they are here.
    #[schema(rename = "keywords[]")]
    keywords: Option<Vec<String>>,
    /// A glossary or any text. Its names become keywords.
    prompt: Option<String>,
    /// The language that is spoken, such as `de`.
    language: Option<String>,
    /// `mix` (the default), `split`, or one channel's number, from 1.
    channels: Option<String>,
    /// `auto` (the default), `all`, or one audio track's number, from 1.
    track: Option<String>,
    /// Whether speakers are labelled. Each of the next four implies it.
    diarize: Option<bool>,
    /// How many people speak: a number, or a range such as `2-5`.
    speakers: Option<String>,
    /// Names for the speakers in the order of their first words, with commas between.
    names: Option<String>,
    /// People to find by their voices: at most 100.
    #[schema(rename = "known_speaker_names[]")]
    known_speaker_names: Option<Vec<String>>,
    /// A sample of each, as a data URL or a file of at most 16 MiB. Its first 30 s are used.
    #[schema(rename = "known_speaker_references[]")]
    known_speaker_references: Option<Vec<String>>,
    /// Has no effect: a recording of any length is heard whole.
    chunking_strategy: Option<String>,
}

/// The events of a streamed reply, from the `first` step on.
fn streamed(awaited: Awaited, first: Step, wanted: Wanted) -> Response {
    let steps = stream::unfold((Some((awaited, wanted)), Some(first)), async |(state, first)| {
        let (mut job, wanted) = state?;
        let step = match first {
            Some(step) => Ok(step),
            None => job.next().await,
        };
        let goes_on = matches!(step, Ok(Step::Text(_) | Step::Progress));
        let frames = match step {
            Ok(Step::Text(delta)) if !wanted.has_segments() => {
                Ok(vec![json!({"type": DELTA, "delta": delta}).to_string()])
            }
            Ok(Step::Text(_) | Step::Progress) => Ok(Vec::new()),
            Ok(Step::Done(notices)) => last_frames(&job, wanted.clone(), notices).await,
            Err(failure) => Err(failure),
        };
        let frames = frames.unwrap_or_else(|failure| vec![failure.openai().to_string()]);
        Some((stream::iter(frames), (goes_on.then_some((job, wanted)), None)))
    });
    let frames = steps.flatten().map(|frame| Ok::<_, Infallible>(sse::Event::default().data(frame)));
    Sse::new(frames).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))).into_response()
}

async fn last_frames(job: &Awaited, wanted: Wanted, notices: Vec<String>) -> Reply<Vec<String>> {
    let events =
        job.reply(move |transcript| Ok(wanted.last_events(transcript, &notices).into_response())).await?;
    let bytes = to_bytes(events.into_body(), usize::MAX).await.map_err(Failure::internal)?;
    Ok(str::from_utf8(&bytes).map_err(Failure::internal)?.lines().map(str::to_owned).collect())
}

/// Transcribe a recording and wait for the result
#[utoipa::path(post, path = "/v1/audio/transcriptions", tag = "openai",
    request_body(content = TranscriptionForm, content_type = "multipart/form-data"),
    responses(
        (status = 200, description = "The transcript in the format asked for, or a stream of events", body = Object),
        (status = "default", description = "`error`, with its `message`, `type`, `param` and `code`", body = Object),
    ),
)]
async fn transcriptions(State(app): State<App>, request: Request) -> Reply<Response> {
    let mut form = Upload::receive(&app, request, "file", true).await?;
    let job = form.job(Kind::Awaited, Status::Pending);
    let job = job.ok_or_else(|| Failure::bad(form.absence("file")).about("file"))?;
    let job =
        Job { request: asked(&form)?, ..job }.with_voices(known_speakers::voices(&app, &mut form).await?);
    let has_speakers = job.request.has_speakers();
    let wanted = Wanted::from_form(&form, &job.request)?;
    // Servers that run Whisper take one or the other.
    let translates = form.field("task") == Some("translate") || form.field("translate") == Some("true");
    let notice = translates.then(|| NO_TRANSLATION.to_owned()).or(language_notice(language(&form)));
    let mut awaited = Awaited::add(&app, form.incoming, job, notice).await?;
    loop {
        match awaited.next().await? {
            // The head waits for the first words, so that a file that is not audio still gets its 400. Those of
            // several speakers come only at the end, which a client would not wait for.
            Step::Progress if !(wanted.stream && has_speakers) => {}
            first if wanted.stream => return Ok(streamed(awaited, first, wanted)),
            Step::Text(_) | Step::Progress => {}
            Step::Done(notices) => {
                return awaited.reply(move |transcript| Ok(wanted.reply(transcript, &notices))).await;
            }
        }
    }
}

/// What the form asks to be done with the recording, but for its voices.
fn asked(form: &Upload) -> Reply<transcriber::Request> {
    let is_diarizer = form.field("model").is_some_and(|model| model.ends_with("-diarize"));
    let asked = Asked {
        terms: form.all("keywords[]").chain(form.all("keywords")).collect(),
        prompt: form.field("prompt"),
        language: language(form),
        channels: form.field("channels"),
        track: form.field("track"),
        diarize: flag("diarize", form.field("diarize"))? == Some(true),
        speakers: form.field("speakers"),
        names: form.list("names").flat_map(transcriber::Request::split_names).collect(),
        ..Asked::default()
    };
    let mut request = asked.request()?;
    // These ask for speakers of any kind, which channels and tracks are too.
    if is_diarizer || form.field("response_format") == Some(DIARIZED) {
        request.diarize |= !request.has_speakers();
    }
    Ok(request)
}

fn language(form: &Upload) -> Option<&str> {
    let mut languages = form.all("languages[]");
    // A list of several says only that the language is not known.
    let listed = languages.next().filter(|_| languages.next().is_none());
    form.field("language").or(listed)
}

fn described(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "transcribe"})
}

/// The one model that every request is given
#[utoipa::path(get, path = "/v1/models", tag = "openai", responses((status = 200, description = "A list of one", body = Object)))]
async fn list_models(State(app): State<App>) -> Json<Value> {
    Json(json!({"object": "list", "data": [described(&app.queue.transcriber.model_name())]}))
}

/// Any name will do in a request, and means ours.
async fn model(State(app): State<App>, Path(_): Path<String>) -> Json<Value> {
    Json(described(&app.queue.transcriber.model_name()))
}
