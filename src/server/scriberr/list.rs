//! The list of jobs.

use std::collections::HashMap;
use std::io;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::shapes::JobView;
use crate::jobs::{Filter, Micros, Queue, Refusal, SortKey};
use crate::server::failure::{ErrorBody, Failure, Reply};
use crate::server::{App, replies};

/// Jobs, newest first
#[utoipa::path(get, path = "/list", tag = "scriberr",
    params(
        ("page" = Option<u32>, Query, description = "From 1"),
        ("limit" = Option<u32>, Query, description = "10 by default"),
        ("q" = Option<String>, Query, description = "Text in the title, the file's name or the id"),
        ("sort_by" = Option<String>, Query), ("sort_order" = Option<String>, Query, description = "asc or desc"),
        ("updated_after" = Option<String>, Query, description = "An RFC 3339 time; deleted jobs are then listed too"),
        ("transcripts" = Option<bool>, Query, description = "false leaves them out"),
    ),
    responses(
        (status = 200, description = "`jobs` and `pagination`", body = Object),
        (status = 400, description = "An unknown `sort_by`", body = ErrorBody),
    ),
)]
pub(super) async fn list(
    State(app): State<App>,
    Query(query): Query<HashMap<String, String>>,
) -> Reply<Response> {
    let given = |name: &str| query.get(name).map(String::as_str).filter(|text| !text.is_empty());
    let count = |name| given(name).and_then(|text| text.parse::<i64>().ok()).filter(|&count| count > 0);
    let (page, limit) = (count("page").unwrap_or(1), count("limit").unwrap_or(10));
    let unknown = || Failure::bad(format_args!("sort_by must be one of {}", SortKey::NAMES.join(", ")));
    // A plus sign that was not escaped arrives as a space.
    let after =
        given("updated_after").and_then(|text| OffsetDateTime::parse(&text.replace(' ', "+"), &Rfc3339).ok());
    let filter = Filter {
        text: given("q").unwrap_or("").to_owned(),
        updated_after: after.map(|time| (time.unix_timestamp_nanos() / 1000) as Micros),
        sort: SortKey::parse(given("sort_by").unwrap_or("created_at")).ok_or_else(unknown)?,
        descending: !given("sort_by")
            .and(given("sort_order"))
            .is_some_and(|order| order.eq_ignore_ascii_case("asc")),
        skip: (page - 1).saturating_mul(limit),
        take: limit,
    };
    let with_transcripts = given("transcripts") != Some("false");
    let with_deleted = filter.updated_after.is_some();
    let (ids, total) = app.queue(move |queue| queue.list(&filter)).await?;
    let pagination =
        json!({"page": page, "limit": limit, "total": total, "pages": (total as u64).div_ceil(limit as u64)});

    // A page has no limit and may hold days of words, so it is sent a job at a time.
    let bodies = stream::iter(ids).then(move |id| entry(app.clone(), id, with_transcripts, with_deleted));
    let mut separator = "";
    let entries = (bodies.try_filter_map(async |body| Ok(body)))
        .map_ok(move |body| {
            let comma = stream::iter([Ok(Bytes::from(std::mem::replace(&mut separator, ",")))]);
            comma.chain(body.into_data_stream().map_err(io::Error::other))
        })
        .try_flatten();
    let [head, tail] = ["{\"jobs\":[".to_owned(), format!("],\"pagination\":{pagination}}}")]
        .map(|text| stream::iter([io::Result::Ok(Bytes::from(text))]));
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(head.chain(entries).chain(tail)))
        .into_response())
}

/// One job's JSON, unless it has gone since it was listed.
async fn entry(app: App, id: String, with_transcript: bool, with_deleted: bool) -> io::Result<Option<Body>> {
    let find = move |queue: &Queue, id: &str| {
        queue.listed(id)?.filter(|job| with_deleted || job.deleted_at.is_none()).ok_or(Refusal::NotFound)
    };
    let mut notice = None;
    if with_transcript {
        let whole =
            move |queue: &Queue, id: &str| Ok(Json(JobView::whole(queue, find(queue, id)?)).into_response());
        match replies::about(&app, &id, whole).await {
            Ok(reply) => return Ok(Some(reply.into_body())),
            // One that does not fit in memory must not end the list.
            Err(failure) => notice = Some(failure.message),
        }
    }
    match app.queue(move |queue| find(queue, &id)).await {
        Ok(mut job) => {
            job.notices.extend(notice);
            Ok(Some(Json(JobView::new(job, None)).into_response().into_body()))
        }
        Err(failure) if failure.status == StatusCode::NOT_FOUND => Ok(None),
        Err(failure) => Err(io::Error::other(failure.message)),
    }
}
