//! Scriberr's routes for the names of a job's speakers, which its clients put in place of the labels themselves.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::labels::{from_scriberr, to_scriberr};
use crate::jobs::{Queue, Refusal, Stored};
use crate::server::failure::{ErrorBody, Failure, Reply};
use crate::server::{App, replies};
use crate::transcript::{Edit, Speaker, checked_name};

#[derive(Serialize, Deserialize, ToSchema)]
pub(super) struct Mapping {
    /// Only in replies.
    #[serde(skip_deserializing)]
    id: usize,
    /// As in the transcript: `SPEAKER_00`.
    original_speaker: String,
    custom_name: String,
}

#[derive(Deserialize, ToSchema)]
struct Mappings {
    mappings: Vec<Mapping>,
}

fn mappings_of(speakers: &[Speaker]) -> Vec<Mapping> {
    let mapping = |Speaker { number, label, given_name }: &Speaker| {
        let original_speaker = to_scriberr(label).into_owned();
        Some(Mapping { id: number + 1, original_speaker, custom_name: given_name.clone()? })
    };
    speakers.iter().filter_map(mapping).collect()
}

fn stored(queue: &Queue, id: &str) -> Reply<Option<Stored>> {
    match queue.job(id) {
        Err(Refusal::NotFound) => Err(Failure::not_found("Transcription job not found")),
        job => Ok(queue.stored(&job?.id)?),
    }
}

/// The names that a job's speakers have been given
#[utoipa::path(get, path = "/{id}/speakers", tag = "scriberr", params(("id" = String, Path)), responses(
    (status = 200, description = "One for each speaker who has been renamed", body = Vec<Mapping>),
    (status = 404, description = "There is no such job", body = ErrorBody),
))]
pub(super) async fn names(State(app): State<App>, Path(id): Path<String>) -> Reply<Json<Vec<Mapping>>> {
    replies::reading(&app, &id, |queue, id| {
        let edited = stored(queue, id)?.map(Stored::edited).transpose()?;
        Ok(Json(edited.map_or(Vec::new(), |edited| mappings_of(&edited.speakers))))
    })
    .await
}

/// Replace the names of a job's speakers
#[utoipa::path(post, path = "/{id}/speakers", tag = "scriberr", params(("id" = String, Path)), request_body = Mappings, responses(
    (status = 200, description = "The names as they are now", body = Vec<Mapping>),
    (status = "default", description = "A refusal", body = ErrorBody),
))]
pub(super) async fn set_names(
    State(app): State<App>,
    Path(id): Path<String>,
    body: Bytes,
) -> Reply<Json<Vec<Mapping>>> {
    let invalid = |cause| Failure::bad(format_args!("Invalid request: {cause}"));
    let wanted = Arc::new(serde_json::from_slice::<Mappings>(&body).map_err(invalid)?);
    // Its clients know of no revisions, so one that another change gets ahead of is made again.
    loop {
        let (id, wanted) = (id.clone(), wanted.clone());
        let tried =
            replies::reading(&app, &id, move |queue, id| try_names(stored(queue, id)?, &wanted.mappings));
        let (change, mappings) = tried.await?;
        let Some((revision, edits)) = change else { return Ok(Json(mappings)) };
        let is_stored = app.queue(move |queue| match queue.set_edits(&id, revision, &edits) {
            Err(Refusal::Outdated) => Ok(false),
            outcome => outcome.map(|_| true),
        });
        if is_stored.await? {
            return Ok(Json(mappings));
        }
    }
}

/// The revision that was read, and the edits that are to follow it.
type Change = (u64, Vec<Edit>);

/// What must be stored, unless the names are as they were, and the names that result. As in Scriberr, a mapping for
/// somebody who is not in the transcript is no error.
fn try_names(stored: Option<Stored>, wanted: &[Mapping]) -> Reply<(Option<Change>, Vec<Mapping>)> {
    let nobody = || Failure::bad("No speaker information available for this transcription");
    let stored = stored.ok_or_else(nobody)?;
    stored.check(None)?;
    let (revision, mut edits) = (stored.job.revision, stored.edits.clone());
    let before = stored.edited()?.speakers;
    if before.is_empty() {
        return Err(nobody());
    }
    let mut after = before.clone();
    for Speaker { label, given_name, .. } in &mut after {
        // A job that was imported has Scriberr's labels as they were.
        let is_label = |text: &str| text == label || from_scriberr(text) == *label;
        let mapping = wanted.iter().rfind(|it| is_label(&it.original_speaker));
        let name = mapping.map(|it| checked_name(&it.custom_name)).transpose().map_err(Failure::bad)?;
        *given_name = name.filter(|name| !is_label(name));
    }
    let given = after.iter().filter_map(|it| Some((it.label.clone(), it.given_name.clone()?)));
    edits.push(Edit::Names { names: given.collect() });
    Ok(((after != before).then_some((revision, edits)), mappings_of(&after)))
}
