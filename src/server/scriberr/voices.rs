//! The voices that the server has been asked to remember.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::edits::stored;
use super::shapes::time;
use crate::jobs::RememberedVoice;
use crate::server::failure::{ErrorBody, Failure, Reply};
use crate::server::{App, replies};
use crate::transcript::{checked_name, rounded};

#[derive(Serialize, ToSchema)]
#[schema(as = Voice)]
pub(super) struct VoiceView {
    id: String,
    name: String,
    /// The length of its sample.
    #[serde(serialize_with = "rounded")]
    seconds: f64,
    created_at: String,
}

impl From<RememberedVoice> for VoiceView {
    fn from(voice: RememberedVoice) -> Self {
        Self { seconds: voice.seconds(), created_at: time(voice.created_at), id: voice.id, name: voice.name }
    }
}

/// The voices that are looked for in every recording that is labelled
#[utoipa::path(get, path = "/api/v1/voices", tag = "speakers", responses(
    (status = 200, description = "Oldest first", body = Vec<VoiceView>),
))]
pub(super) async fn voices(State(app): State<App>) -> Reply<Json<Vec<VoiceView>>> {
    Ok(Json(app.queue(|queue| queue.remembered()).await?.into_iter().map(VoiceView::from).collect()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewVoice {
    job_id: String,
    /// The label or the name of one of its speakers, who must have a name.
    speaker: String,
    /// If it is given, it must be the job's.
    revision: Option<u64>,
}

/// Remember the voice of a job's speaker, in place of any of the same name
#[utoipa::path(post, path = "/api/v1/voices", tag = "speakers", request_body = NewVoice, responses(
    (status = 200, description = "The voice", body = VoiceView),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn remember(State(app): State<App>, body: Bytes) -> Reply<Json<VoiceView>> {
    let NewVoice { job_id, speaker, revision } = serde_json::from_slice(&body).map_err(Failure::bad)?;
    let found = replies::reading(&app, &job_id, move |queue, id| {
        let stored = stored(queue, id)?;
        stored.check(revision)?;
        let (job, edited) = (stored.job.clone(), stored.edited()?);
        let speaker = edited.speaker(&speaker).ok_or_else(|| Failure::bad("The job has no such speaker"))?;
        if !speaker.is_named() {
            return Err(Failure::bad("Cannot remember this voice: give its speaker a name first"));
        }
        Ok((job, checked_name(speaker.name()).map_err(Failure::bad)?, edited.alone(speaker)))
    });
    let (job, name, alone) = found.await?;
    Ok(Json(app.queue(move |queue| queue.remember(&job, &name, alone)).await?.into()))
}

/// Forget a voice, and remove its sample
#[utoipa::path(delete, path = "/api/v1/voices/{id}", tag = "speakers", params(("id" = String, Path)), responses(
    (status = 200, description = "`message`", body = Object),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn forget(State(app): State<App>, Path(id): Path<String>) -> Reply<Json<Value>> {
    if !app.queue(move |queue| queue.forget(&id)).await? {
        return Err(Failure::not_found("Voice not found"));
    }
    Ok(Json(json!({"message": "The voice is forgotten"})))
}
