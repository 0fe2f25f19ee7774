//! A job's news, as server-sent events.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::ready;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::shapes::JobView;
use crate::jobs::Event;
use crate::server::App;

/// Follow a job
#[utoipa::path(get, path = "/api/v1/events", tag = "scriberr", params(("job_id" = String, Query)), responses(
    (status = 200, description = "Events of the types `connected`, `job_update` and `job_progress`", content_type = "text/event-stream"),
    (status = 400, description = "There is no `job_id`", body = String),
))]
pub(super) async fn events(
    State(app): State<App>,
    Query(mut query): Query<HashMap<String, String>>,
) -> Response {
    let Some(id) = query.remove("job_id").filter(|id| !id.is_empty()) else {
        return (StatusCode::BAD_REQUEST, "job_id is required\n").into_response();
    };
    let mut news = app.queue.follow(&id);
    let connected = stream::iter([json!({"type": "connected", "job_id": id})]);
    let updates =
        stream::poll_fn(move |task| news.poll_recv(task)).filter_map(move |event| ready(frame(&id, event)));
    let frames = connected
        .chain(updates)
        .map(|frame| Ok::<_, Infallible>(sse::Event::default().data(frame.to_string())));
    Sse::new(frames)
        .keep_alive(KeepAlive::new().interval(Duration::from_secs(30)).text("keepalive"))
        .into_response()
}

fn frame(id: &str, event: Event) -> Option<Value> {
    let (kind, payload) = match event {
        Event::Started => ("job_update", json!({"job_id": id, "status": "processing"})),
        Event::Progress(share) => {
            ("job_progress", json!({"job_id": id, "status": "processing", "progress": share}))
        }
        Event::Text(_) => return None,
        Event::Ended(job) => {
            let status = job.status;
            ("job_update", json!({"job_id": id, "status": status, "error": JobView::new(*job, None).error()}))
        }
    };
    Some(json!({"type": kind, "payload": payload}))
}
