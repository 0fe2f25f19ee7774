//! The API of whisper-asr-webservice, which Bazarr calls for subtitles. A request is a job in the same queue, which
//! lasts while its client waits.
//!
//! Bazarr does not look at a reply's status. It keeps the body of `/asr` if that reads as subtitles, which a failure's
//! line of JSON never does, and shows the user nothing of it. So refusals are also logged.

mod excerpts;
mod query;
mod shapes;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Query, Request, State};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::query::{Encoding, Task};
use super::App;
use super::awaited::Awaited;
use super::failure::{ErrorBody, Failure, Reply};
use super::upload::Upload;
use crate::audio::pcm;
use crate::error::Result;
use crate::jobs::{Job, Kind, Status};
use crate::language::Language;
use crate::lock::locked;
use crate::transcript::{Format, Transcript};

const FILE: &str = "audio_file";
const BETWEEN_DENIALS: Duration = Duration::from_secs(10);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(asr)).routes(routes!(detect_language))
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form, which is read as a stream")]
struct AudioForm {
    #[schema(format = Binary)]
    audio_file: String,
}

/// Transcribe a recording and wait for the result
#[utoipa::path(post, path = "/asr", tag = "bazarr", params(Encoding, Task),
    request_body(content = AudioForm, content_type = "multipart/form-data"),
    responses(
        (status = 200, description = "The transcript in the format asked for", body = String),
        (status = "default", description = "Why there is none", body = ErrorBody),
    ),
)]
async fn asr(State(app): State<App>, request: Request) -> Reply<Response> {
    let Query(task) = Query::<Task>::try_from_uri(request.uri()).map_err(Failure::bad)?;
    // The form is read before the task is judged. A refusal in mid-upload can reach Bazarr as a broken connection, for
    // which it would send the film again and then shun the server.
    let (form, job) = receive(&app, request).await?;
    let (request, format, has_words) = (task.request()?, task.format()?, task.has_words()?);
    // Subtitles are filed under the language that was asked for, whatever they hold.
    let promised = task.language()?.filter(|_| matches!(format, Format::Srt | Format::Vtt));
    let is_multilingual = app.queue(|queue| Result::Ok(queue.transcriber.get()?.plan.multilingual)).await?;
    if let Some(lacking) = promised.filter(|language| is_multilingual && !language.is_in_model()) {
        return Err(Failure::bad(format_args!("The model does not know {}", lacking.name())));
    }
    let job = Awaited::add(&app, form.incoming, Job { request, ..job }, None).await?.end().await?;
    job.reply(move |transcript| {
        promised.map_or(Ok(()), |promised| check_language(transcript, promised, is_multilingual))?;
        Ok(shapes::reply(transcript, format, has_words))
    })
    .await
}

/// Refuses words that are not in the `promised` language. A model of one language writes that one whatever it hears, so
/// it has the benefit of the doubt only for English.
fn check_language(transcript: &Transcript, promised: Language, is_multilingual: bool) -> Reply<()> {
    let name = promised.name();
    if let Some(heard) = transcript.language_instead_of(promised) {
        Err(Failure::bad(format_args!("The speech was heard as {}, not {name}", heard.name())))
    } else if !is_multilingual && promised != Language::ENGLISH && transcript.language.is_none() {
        Err(Failure::bad(format_args!("The model knows one language, and gave no {name}")))
    } else {
        Ok(())
    }
}

/// Tell the language of a recording from excerpts of it
#[utoipa::path(post, path = "/detect-language", tag = "bazarr", params(Encoding),
    request_body(content = AudioForm, content_type = "multipart/form-data"),
    responses(
        (status = 200, body = Object,
            description = "`detected_language`, `language_code` and `confidence`, or no keys if it cannot be told"),
        (status = "default", description = "Why the recording was not heard", body = ErrorBody),
    ),
)]
async fn detect_language(State(app): State<App>, request: Request) -> Reply<Response> {
    let language = |transcript: &Transcript| Ok(Json(shapes::language(transcript)).into_response());
    let (form, job) = receive(&app, request).await?;
    let Some(excerpts) = excerpts::of(&app, form.incoming, &job).await? else {
        return language(&Transcript::default());
    };
    let job = Job { extension: "wav".into(), ..job };
    Awaited::add(&app, excerpts, job, None).await?.end().await?.reply(language).await
}

/// The stored upload, and a job for it that is not yet queued.
async fn receive(app: &App, request: Request) -> Reply<(Upload, Job)> {
    let Query(encoding) = Query::<Encoding>::try_from_uri(request.uri()).map_err(Failure::bad)?;
    let is_raw = encoding.is_raw()?;
    let header = if is_raw { pcm::WAV.into_header_for_infinite_file() } else { Vec::new() };
    let form = Upload::receive_behind(&header, app, request, FILE, true).await?;
    let job = form.job(Kind::Awaited, Status::Pending);
    let job = job.ok_or_else(|| Failure::bad(form.absence(FILE)))?;
    Ok((form, if is_raw { Job { extension: "wav".into(), ..job } } else { job }))
}

/// Logs a failure if it is of this API, wherever it arose. Anyone can be refused entry, so that is logged seldom.
pub(super) fn log_refusal(path: &str, Failure { status, message, .. }: &Failure) {
    static LAST_DENIAL: Mutex<Option<Instant>> = Mutex::new(None);
    if !matches!(path, "/asr" | "/detect-language") {
        return;
    }
    if matches!(status.as_u16(), 401 | 403 | 405 | 429) {
        let mut last = locked(&LAST_DENIAL);
        if last.is_some_and(|last| last.elapsed() < BETWEEN_DENIALS) {
            return;
        }
        *last = Some(Instant::now());
    }
    tracing::warn!("refused a request of Bazarr's API: {}", message.escape_debug());
}

/// The version, for Bazarr's test of its connection, which sends no key
#[utoipa::path(get, path = "/status", tag = "bazarr", security(()),
    responses((status = 200, description = "`version`", body = Object)))]
pub(super) async fn version() -> Json<Value> {
    Json(json!({"version": concat!("transcribe ", env!("CARGO_PKG_VERSION"))}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript::Word;

    #[test]
    fn subtitles_are_in_the_language_that_was_asked_for() {
        let spoken = |text: &str| {
            Transcript::from_words(text.split(' ').map(|word| Word::new(word, 0.0, 0.0, 1.0)).collect(), 1.0)
        };
        let german = spoken("Das ist nicht der Zug, mit dem wir nach Hause fahren, und ich weiß es.");
        let untold = spoken("Xq zzk");
        let (de, en) = (Language::GERMAN, Language::ENGLISH);
        let refusal = |transcript, promised, is_multilingual| {
            check_language(transcript, promised, is_multilingual).err().map(|failure| failure.message)
        };
        assert_eq!(refusal(&german, de, true), None);
        assert_eq!(refusal(&german, de, false), None);
        assert_eq!(refusal(&german, en, true).unwrap(), "The speech was heard as German, not English");
        assert_eq!(refusal(&untold, de, true), None);
        assert_eq!(refusal(&untold, en, false), None);
        assert_eq!(refusal(&untold, de, false).unwrap(), "The model knows one language, and gave no German");
    }
}
