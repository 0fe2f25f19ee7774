//! What the server says of its model and its queue.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use crate::error::Result;
use crate::jobs::{Job, Status};
use crate::language::Language;
use crate::server::App;
use crate::server::failure::Reply;
use crate::store::{WAV2VEC2, is_parakeet};

/// The one model, under the key and with the capabilities of Scriberr's Parakeet
#[utoipa::path(get, path = "/models", tag = "scriberr", responses(
    (status = 200, description = "`models` and `languages`", body = Object),
))]
pub(super) async fn models(State(app): State<App>) -> Json<Value> {
    let name = app.queue.transcriber.model_name();
    // The fallback knows only English. Of any other model, the most that can be said is what Parakeet v3 knows.
    let languages =
        Language::of_model().filter(|&language| name != WAV2VEC2 || language == Language::ENGLISH);
    let languages: Vec<_> = languages.collect();
    let model = json!({
        "id": "parakeet", "family": "nvidia_parakeet", "version": "0.6.3",
        "name": if is_parakeet(&name) { "NVIDIA Parakeet TDT 0.6B v3" } else { &name },
        "description": format!("{name}, run by transcribe whichever model a job names"),
        "languages": languages, "formats": ["wav", "flac"], "memory_mb": 4096, "requires_gpu": false,
        "features": {
            "timestamps": true, "word_level": true, "long_form": true, "attention_context": true, "high_quality": true,
        },
    });
    Json(json!({"models": {"parakeet": model}, "languages": languages}))
}

/// The queue, in numbers
#[utoipa::path(get, path = "/api/v1/admin/queue/stats", tag = "scriberr", responses(
    (status = 200, description = "Counts of jobs and workers", body = Object),
))]
pub(super) async fn queue_stats(State(app): State<App>) -> Reply<Json<Value>> {
    app.queue(|queue| {
        let (pending, processing) = (queue.count(Status::Pending)?, queue.count(Status::Processing)?);
        let workers = queue.settings.runners * Job::LANES;
        Result::Ok(Json(json!({
            "queue_size": pending, "queue_capacity": queue.settings.capacity, "auto_scale": false,
            "current_workers": workers, "min_workers": workers, "max_workers": workers,
            "running_jobs": processing, "pending_jobs": pending, "processing_jobs": processing,
            "completed_jobs": queue.count(Status::Completed)?, "failed_jobs": queue.count(Status::Failed)?,
        })))
    })
    .await
}
