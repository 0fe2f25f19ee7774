//! OpenAI's API for transcription. A request is a job in the same queue, which lasts while its client waits.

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

use self::shapes::{Wanted, last_event};
use super::App;
use super::asked::{Asked, NO_TRANSLATION, language_notice};
use super::awaited::{Awaited, Step};
use super::failure::{Failure, Reply};
use super::upload::Upload;
use crate::jobs::{Job, Kind, Status};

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
    /// Any name. The server's own model is used.
    model: Option<String>,
    /// `json` (the default), `text`, `srt`, `vtt`, `verbose_json`, `scriberr`, or with speakers `diarized_json`.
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
}

/// The events of a streamed reply, from the `first` step on.
fn streamed(awaited: Awaited, first: Step) -> Response {
    let frames = stream::unfold((Some(awaited), Some(first)), async |(job, first)| {
        let mut job = job?;
        let step = match first {
            Some(step) => Ok(step),
            None => job.next().await,
        };
        let goes_on = matches!(step, Ok(Step::Text(_) | Step::Progress));
        let frame = match step {
            Ok(Step::Progress) => None,
            Ok(Step::Text(delta)) => {
                Some(Ok(json!({"type": "transcript.text.delta", "delta": delta}).to_string()))
            }
            Ok(Step::Done(notices)) => Some(last_frame(&job, notices).await),
            Err(failure) => Some(Err(failure)),
        };
        Some((frame, (goes_on.then_some(job), None)))
    });
    let frames = frames.filter_map(async |frame| {
        let frame = frame?.unwrap_or_else(|failure| failure.openai().to_string());
        Some(Ok::<_, Infallible>(sse::Event::default().data(frame)))
    });
    Sse::new(frames).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))).into_response()
}

async fn last_frame(job: &Awaited, notices: Vec<String>) -> Reply<String> {
    let event =
        job.reply(move |transcript| Ok(Json(last_event(transcript, &notices)).into_response())).await?;
    let bytes = to_bytes(event.into_body(), usize::MAX).await.map_err(Failure::internal)?;
    String::from_utf8(bytes.into()).map_err(Failure::internal)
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
    let form = Upload::receive(&app, request, "file", true).await?;
    let job = form.job(Kind::Awaited, Status::Pending);
    let job = job.ok_or_else(|| Failure::bad(form.absence("file")).about("file"))?;
    let job = Job { request: asked(&form).request()?, ..job };
    let has_speakers = job.request.has_speakers();
    let wanted = Wanted::from_form(&form, has_speakers)?;
    // Servers that run Whisper take one or the other.
    let translates = form.field("task") == Some("translate") || form.field("translate") == Some("true");
    let notice = translates.then(|| NO_TRANSLATION.to_owned()).or(language_notice(asked(&form).language));
    let mut awaited = Awaited::add(&app, form.incoming, job, notice).await?;
    loop {
        match awaited.next().await? {
            // The head waits for the first words, so that a file that is not audio still gets its 400. Those of
            // several speakers come only at the end, which a client would not wait for.
            Step::Progress if !(wanted.stream && has_speakers) => {}
            first if wanted.stream => return Ok(streamed(awaited, first)),
            Step::Text(_) | Step::Progress => {}
            Step::Done(notices) => {
                return awaited.reply(move |transcript| Ok(wanted.reply(transcript, &notices))).await;
            }
        }
    }
}

/// What the form asks to be done with the recording.
fn asked(form: &Upload) -> Asked<'_> {
    let mut languages = form.all("languages[]");
    // A list of several says only that the language is not known.
    let listed = languages.next().filter(|_| languages.next().is_none());
    Asked {
        terms: form.all("keywords[]").chain(form.all("keywords")).collect(),
        prompt: form.field("prompt"),
        language: form.field("language").or(listed),
        channels: form.field("channels"),
        track: form.field("track"),
    }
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
