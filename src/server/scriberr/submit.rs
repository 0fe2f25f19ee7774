//! The four ways of handing in a recording.

use axum::extract::{Request, State};
use axum::{Extension, Json};
use serde_json::Value;
use utoipa::ToSchema;

use super::{parameters, shapes};
use crate::jobs::{Job, Kind, Status};
use crate::server::access::Credential;
use crate::server::failure::{ErrorBody, Failure, Reply};
use crate::server::upload::Upload;
use crate::server::{App, known_speakers};

const NO_AUDIO: &str = "Audio file is required";
/// Characters. A script may send more than a renaming takes, such as a whole path.
const LONGEST_TITLE: usize = 1024;

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form, which is read as a stream")]
struct AudioForm {
    /// Named `video` for `/upload-video`.
    #[schema(format = Binary)]
    audio: String,
    title: Option<String>,
    /// For `/submit`.
    callback_url: Option<String>,
    /// For `/submit`: names and jargon, a line each, which the decoder favours. They are spelled as they are here.
    terms: Option<String>,
    /// For `/submit`: a text whose names become terms.
    initial_prompt: Option<String>,
    /// For `/submit`: the language that is spoken, such as `de`.
    language: Option<String>,
    /// For `/submit`: `mix` (the default), `split`, or one channel's number, from 1.
    channels: Option<String>,
    /// For `/submit`: `auto` (the default), `all`, or one audio track's number, from 1.
    track: Option<String>,
    /// For `/submit`: whether speakers are labelled.
    diarize: Option<bool>,
    /// For `/submit`: the same, and heeded first.
    diarization: Option<bool>,
    /// For `/submit`: the fewest speakers that there may be, if they are labelled.
    min_speakers: Option<u32>,
    /// For `/submit`: and the most.
    max_speakers: Option<u32>,
    /// For `/submit`: how many people speak, as a number or a range such as `2-5`. It implies `diarize`.
    speakers: Option<String>,
    /// For `/submit`: names in the order of first speech, with commas between. They imply `diarize`.
    names: Option<String>,
    /// For `/submit` and `/quick`: at most 100 people to find by their voices. They imply `diarize`.
    #[schema(rename = "known_speaker_names[]")]
    known_speaker_names: Option<Vec<String>>,
    /// A sample of each, as a data URL or a file of at most 16 MiB. Its first 30 s are used, and never stored.
    #[schema(rename = "known_speaker_references[]")]
    known_speaker_references: Option<Vec<String>>,
    /// For `/quick`: JSON, as the body of `/start`.
    parameters: Option<String>,
}

/// Store a recording; with a bearer credential, start it too
#[utoipa::path(post, path = "/upload", tag = "scriberr", request_body(content = AudioForm, content_type = "multipart/form-data"), responses(
    (status = 200, description = "The job, which is on disk", body = shapes::JobView),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn upload(
    State(app): State<App>,
    Extension(by): Extension<Credential>,
    request: Request,
) -> Reply<Json<shapes::JobView>> {
    store(&app, by, request, "audio", NO_AUDIO).await
}

/// As `/upload`, for a video
#[utoipa::path(post, path = "/upload-video", tag = "scriberr", request_body(content = AudioForm, content_type = "multipart/form-data"), responses(
    (status = 200, description = "The job, which is on disk", body = shapes::JobView),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn upload_video(
    State(app): State<App>,
    Extension(by): Extension<Credential>,
    request: Request,
) -> Reply<Json<shapes::JobView>> {
    store(&app, by, request, "video", "Video file is required").await
}

/// Store a recording and queue it
#[utoipa::path(post, path = "/submit", tag = "scriberr", request_body(content = AudioForm, content_type = "multipart/form-data"), responses(
    (status = 200, description = "The job, which is on disk", body = shapes::JobView),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn submit(State(app): State<App>, request: Request) -> Reply<Json<shapes::JobView>> {
    let form = Upload::receive(&app, request, "audio", true).await?;
    let job = form.job(Kind::Kept, Status::Pending).ok_or_else(|| Failure::bad(NO_AUDIO))?;
    let parameters = parameters::from_form(&app, &form)?;
    queue(&app, form, job, parameters).await
}

/// Queue a recording that is forgotten after 6 hours
#[utoipa::path(post, path = "/quick", tag = "scriberr", request_body(content = AudioForm, content_type = "multipart/form-data"), responses(
    (status = 200, description = "The job, which is on disk", body = shapes::JobView),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn quick(State(app): State<App>, request: Request) -> Reply<Json<shapes::JobView>> {
    let form = Upload::receive(&app, request, "audio", true).await?;
    let job = form.job(Kind::Quick, Status::Pending).ok_or_else(|| Failure::bad(NO_AUDIO))?;
    if let Some(name) = form.field("profile_name") {
        return Err(Failure::bad(format_args!("Profile '{name}' not found")));
    }
    let parameters = parameters::from_text(&app, form.field("parameters").unwrap_or("{}"))?;
    queue(&app, form, job, parameters).await
}

/// The folder watcher sends a bearer credential and never asks for a start. A script that logged in sends one too,
/// and may ask: its first `start` is therefore not refused.
async fn store(
    app: &App,
    by: Credential,
    request: Request,
    field: &str,
    missing: &str,
) -> Reply<Json<shapes::JobView>> {
    let status = if by == Credential::Other { Status::Uploaded } else { Status::Pending };
    let form = Upload::receive(app, request, field, false).await?;
    let job = form.job(Kind::Kept, status).ok_or_else(|| Failure::bad(missing))?;
    let (is_watched, started_unasked) = (status == Status::Pending, by == Credential::BearerToken);
    keep(app, form, Job { parameters: parameters::defaults(), is_watched, started_unasked, ..job }).await
}

/// Keeps a job that is to do what its parameters and the form's voices ask.
async fn queue(app: &App, mut form: Upload, job: Job, mut parameters: Value) -> Reply<Json<shapes::JobView>> {
    // So that a client which starts it again with these parameters still gets speakers.
    if !form.references.is_empty() {
        parameters["diarize"] = true.into();
    }
    let request = parameters::request(&parameters)?;
    let voices = known_speakers::voices(app, &mut form).await?;
    keep(app, form, Job { request, parameters, ..job }.with_voices(voices)).await
}

async fn keep(app: &App, form: Upload, job: Job) -> Reply<Json<shapes::JobView>> {
    if form.field("title").is_some_and(|title| title.chars().count() > LONGEST_TITLE) {
        return Err(Failure::bad(format_args!("The title must have at most {LONGEST_TITLE} characters")));
    }
    let job = Job { title: form.field("title").map(str::to_owned), ..job };
    Ok(Json(shapes::JobView::new(form.keep(app, job).await?, None)))
}
