//! Scriberr's API for transcription: its routes, shapes, statuses and messages.

mod about;
mod control;
mod events;
mod list;
mod parameters;
mod results;
mod shapes;
mod submit;

use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use self::shapes::webhook;
use super::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    let transcription = OpenApiRouter::new()
        .routes(routes!(submit::upload))
        .routes(routes!(submit::upload_video))
        .routes(routes!(submit::submit))
        .routes(routes!(submit::quick))
        .routes(routes!(control::quick_job))
        .routes(routes!(control::job, control::delete))
        .routes(routes!(control::status))
        .routes(routes!(control::start))
        .routes(routes!(control::kill))
        .routes(routes!(control::title))
        .routes(routes!(results::transcript))
        .routes(routes!(results::download))
        .routes(routes!(results::audio))
        .routes(routes!(results::logs))
        .routes(routes!(results::execution))
        .routes(routes!(list::list))
        .routes(routes!(about::models));
    OpenApiRouter::new()
        .nest("/api/v1/transcription", transcription)
        .routes(routes!(about::queue_stats))
        .routes(routes!(events::events))
        .route("/api/v1/events/", get(events::events))
}
