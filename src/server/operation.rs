//! The operator's routes: liveness, readiness, who holds what memory, and giving up a device.

use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::failure::{ErrorBody, Failure, Reply};
use super::{App, Speech};
use crate::budget::Statement;
use crate::device::Device;

/// Whether the process is alive
#[utoipa::path(get, path = "/health", tag = "operation", security(()), responses(
    (status = 200, description = "As Scriberr's, whose `version` is a constant", body = Object),
))]
pub(super) async fn health() -> Json<Value> {
    Json(json!({"status": "healthy", "version": "1.0.0"}))
}

/// Whether work that is sent now would be done
#[utoipa::path(get, path = "/ready", tag = "operation", security(()), responses(
    (status = 200, description = "It would", body = Object),
    (status = 503, description = "Why not", body = ErrorBody),
))]
pub(super) async fn ready(State(app): State<App>) -> Reply<Json<Value>> {
    let broker = app.queue.broker.get();
    let why_not = match speech_state(&app) {
        _ if app.queue.is_draining() => "The server is shutting down",
        _ if app.settings.broker.is_some() && !broker.is_some_and(|broker| broker.is_connected()) => {
            "NATS is out of reach"
        }
        _ if broker.is_some_and(|broker| broker.trouble().is_some()) => "NATS does not take slices",
        SpeechState::Starting => "The speech model is being fetched or checked",
        SpeechState::Aside => "The speech model has stepped aside",
        // Decisions store nothing.
        SpeechState::Off => return Ok(Json(json!({"status": "ready"}))),
        _ => match app.queue(|queue| Reply::Ok(queue.storage_trouble())).await? {
            Some(trouble) => trouble,
            None => return Ok(Json(json!({"status": "ready"}))),
        },
    };
    Err(Failure::unavailable(why_not))
}

/// What the speech model is doing, as `/budget` names it.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum SpeechState {
    Off,
    Starting,
    Ready,
    /// Workers run it.
    Remote,
    Unloaded,
    /// It has left every device.
    Aside,
}

fn speech_state(app: &App) -> SpeechState {
    match app.queue.transcriber.placement.slot() {
        _ if app.settings.speech == Speech::Off => SpeechState::Off,
        _ if !app.has_started.load(Ordering::SeqCst) => SpeechState::Starting,
        Some(slot) if slot.is_loaded() => SpeechState::Ready,
        _ if app.settings.broker.is_some() => SpeechState::Remote,
        Some(_) => SpeechState::Unloaded,
        None => SpeechState::Aside,
    }
}

/// Who holds what memory
#[utoipa::path(get, path = "/budget", tag = "operation", responses(
    (status = 200, description = "The speech model's state, and each device's cap and tenants", body = Object),
))]
pub(super) async fn budget(State(app): State<App>) -> Json<Value> {
    #[derive(Serialize)]
    struct Page {
        device: String,
        given_up: bool,
        #[serde(flatten)]
        statement: Statement,
    }
    let placement = &app.queue.transcriber.placement;
    let pages = placement.in_use().map(|slot| Page {
        device: slot.name(),
        given_up: slot.is_given_up(),
        statement: slot.ledger.statement(),
    });
    let device = placement.slot().map(|slot| slot.name());
    let speech =
        json!({"state": speech_state(&app), "model": app.queue.transcriber.model_name(), "device": device});
    Json(json!({"speech": speech, "devices": pages.collect::<Vec<_>>()}))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StepAside {
    /// Such as `cuda:0`. If absent, every GPU, or the CPU where there is none.
    device: Option<String>,
    /// If absent, until `step-back`.
    seconds: Option<u64>,
}

/// Finish the slice and free a device
#[utoipa::path(post, path = "/api/v1/admin/step-aside", tag = "operation", request_body = Option<StepAside>, responses(
    (status = 200, description = "Sent once the device is free: as `/budget`", body = Object),
    (status = 400, description = "A bad request", body = ErrorBody),
))]
pub(super) async fn step_aside(State(app): State<App>, body: Bytes) -> Reply<Json<Value>> {
    let asked = if body.is_empty() { Ok(StepAside::default()) } else { serde_json::from_slice(&body) };
    let StepAside { device, seconds } = asked.map_err(Failure::bad)?;
    let all: Vec<_> = app.queue.transcriber.placement.in_use().collect();
    let by_default = |device: &Device| *device != Device::Cpu || all.len() == 1;
    let slots: Vec<_> = (all.iter())
        .filter(|slot| device.as_ref().map_or(by_default(&slot.runtime.device), |name| *name == slot.name()))
        .collect();
    if slots.is_empty() {
        let names: Vec<_> = all.iter().map(|slot| slot.name()).collect();
        return Err(Failure::bad(format_args!("This server uses only {}", names.join(", "))));
    }
    for slot in &slots {
        tracing::info!("stepping aside from {}, as asked", slot.name());
        slot.give_up(seconds.map_or(Duration::MAX, Duration::from_secs));
    }
    while slots.iter().any(|slot| slot.is_given_up() && !slot.is_empty()) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(budget(State(app.clone())).await)
}

/// Use the devices again
#[utoipa::path(post, path = "/api/v1/admin/step-back", tag = "operation", responses(
    (status = 200, description = "As `/budget`", body = Object),
))]
pub(super) async fn step_back(State(app): State<App>) -> Json<Value> {
    app.queue.transcriber.placement.all().for_each(|slot| slot.give_up(Duration::ZERO));
    budget(State(app)).await
}
