//! OpenAI's API for transcription. A request is a job in the same queue, which lasts while its client waits.

mod shapes;

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::shapes::Wanted;
use super::App;
use super::failure::{Failure, Reply};
use super::upload::Upload;
use crate::jobs::{Blame, Event, Job, Kind, Status};
use crate::transcriber;
use crate::transcript::Transcript;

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
    /// `json` (the default), `text`, `srt`, `vtt`, `verbose_json` or `scriberr`.
    response_format: Option<String>,
    /// `word` and `segment`, for `verbose_json`.
    #[schema(rename = "timestamp_granularities[]")]
    timestamp_granularities: Option<Vec<String>>,
    stream: Option<bool>,
    /// Names and jargon, which are written with the capitals that they have here.
    #[schema(rename = "keywords[]")]
    keywords: Option<Vec<String>>,
}

/// A job that is removed when this is dropped: after the reply, or when its client has gone.
struct Awaited {
    app: App,
    id: String,
    news: UnboundedReceiver<Event>,
}

enum Step {
    Text(String),
    /// With the job's notices.
    Done(Box<Transcript>, Vec<String>),
}

impl Awaited {
    async fn next(&mut self) -> Reply<Step> {
        loop {
            let job = match self
                .news
                .recv()
                .await
                .ok_or_else(|| Failure::unavailable("The server is shutting down"))?
            {
                Event::Text(text) => return Ok(Step::Text(text)),
                Event::Ended(job) => job,
                Event::Started | Event::Progress(_) => continue,
            };
            let Job { id, failure, notices, .. } = *job;
            return match failure {
                // A 500 would have the client upload it twice more.
                Some((Blame::Recording, why)) => Err(Failure::bad(why).about("file")),
                Some((_, why)) => Err(Failure::internal(why)),
                None => (self.app.queue(move |queue| queue.transcript(&id)).await?)
                    .map(|transcript| Step::Done(Box::new(transcript), notices))
                    .ok_or_else(|| Failure::internal("The transcript was deleted")),
            };
        }
    }

    /// The events of a streamed reply, from the `first` step on.
    fn stream(self, first: Step) -> Response {
        let steps = stream::unfold((Some(self), Some(first)), async |(job, first)| {
            let mut job = job?;
            let step = match first {
                Some(step) => Ok(step),
                None => job.next().await,
            };
            let goes_on = matches!(step, Ok(Step::Text(_)));
            Some((step, (goes_on.then_some(job), None)))
        });
        let frames = steps.map(|step| {
            let frame = match step {
                Ok(Step::Text(delta)) => json!({"type": "transcript.text.delta", "delta": delta}),
                Ok(Step::Done(transcript, _)) => {
                    json!({"type": "transcript.text.done", "text": transcript.text, "gaps": transcript.gaps})
                }
                Err(failure) => failure.openai(),
            };
            Ok::<_, Infallible>(sse::Event::default().data(frame.to_string()))
        });
        Sse::new(frames).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))).into_response()
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let (queue, id) = (self.app.queue.clone(), std::mem::take(&mut self.id));
        tokio::task::spawn_blocking(move || {
            queue.abandon(&id).inspect_err(|error| tracing::error!("{error}"))
        });
    }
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
    let job = job.ok_or_else(|| Failure::bad("The form has no `file`").about("file"))?;
    let (wanted, job) = (Wanted::from_form(&form)?, Job { request: request_of(&form)?, ..job });
    let id = form.incoming.id.clone();
    let awaited = Awaited { app: app.clone(), news: app.queue.follow(&id), id };
    // The guard travels with the job, so that a client that leaves now cannot remove it before it is there.
    let mut awaited = app.queue(move |queue| queue.add(form.incoming, job).map(|_| awaited)).await?;
    loop {
        match awaited.next().await? {
            // The head waits for the first words, so that a file that is not audio still gets its 400.
            first if wanted.stream => return Ok(awaited.stream(first)),
            Step::Text(_) => {}
            Step::Done(transcript, notices) => {
                return tokio::task::spawn_blocking(move || wanted.reply(&transcript, &notices))
                    .await
                    .map_err(Failure::internal);
            }
        }
    }
}

/// What the form asks to be done with the recording.
fn request_of(form: &Upload) -> Reply<transcriber::Request> {
    let keywords = form.all("keywords[]").chain(form.all("keywords"));
    let request =
        transcriber::Request { terms: keywords.flat_map(transcriber::Request::split_terms).collect() };
    request.validate().map_err(|error| Failure::bad(error).about("keywords"))?;
    Ok(request)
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
