//! A multipart form, with its recording streamed to disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::body::Body;
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;

use super::failure::{Failure, Reply};
use super::{App, Speech};
use crate::audio::telephone_extension;
use crate::budget::MIB;
use crate::jobs::{Incoming, Job, Kind, Refusal, Status};

/// The most bytes of a form beside its recording. The parser holds whatever it has not yet made sense of, so this is
/// also the most that it is given without yielding any of the recording.
const FORM: u64 = MIB;
/// Characters that are kept of a file's name.
const LONGEST_NAME: usize = 255;

pub(super) struct Upload {
    pub incoming: Incoming,
    /// As the client named the recording, without any folders. `None` if the form had none.
    pub file_name: Option<String>,
    /// As the client labelled the recording, or empty.
    media_type: String,
    fields: Vec<(String, String)>,
}

/// The length that a request declares.
pub(super) fn declared_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// Refuses when no job could run. If it `queues`, that includes a full queue.
pub(super) async fn admit(app: &App, queues: bool) -> Reply<()> {
    if app.settings.speech == Speech::Off {
        Err(Failure::not_found("This server has no speech model"))
    } else if app.queue.is_draining() {
        Err(Failure::unavailable("The server is shutting down"))
    } else if queues && app.queue(|queue| queue.is_full()).await? {
        Err(Refusal::Full.into())
    } else {
        Ok(())
    }
}

impl Upload {
    /// Reads the form whose recording is in the field `file`. What can be refused unread, is.
    pub async fn receive(app: &App, request: Request, file: &str, queues: bool) -> Reply<Self> {
        Self::receive_behind(&[], app, request, file, queues).await
    }

    /// The same for a recording that lacks a `header`, and is stored behind this one.
    pub async fn receive_behind(
        header: &[u8],
        app: &App,
        request: Request,
        file: &str,
        queues: bool,
    ) -> Reply<Self> {
        admit(app, queues).await?;
        let limit = app.settings.largest_upload;
        if declared_length(request.headers()).is_some_and(|length| length > limit.saturating_add(FORM)) {
            return Err(too_large(limit));
        }
        let mut upload = Self {
            incoming: app.queue.incoming(),
            file_name: None,
            media_type: String::new(),
            fields: Vec::new(),
        };
        let unexplained = Arc::new(AtomicU64::new(0));
        let mut request = request.map(|body| metered(body, unexplained.clone()));
        DefaultBodyLimit::disable().apply(&mut request);
        let Ok(mut form) = Multipart::from_request(request, &()).await else { return Ok(upload) };
        let broken = |cause: MultipartError| match unexplained.load(Ordering::Relaxed) > FORM {
            true => {
                Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "The form holds over 1 MiB beside its recording")
            }
            false => {
                Failure::bad(format_args!("The upload is incomplete or malformed: {}", cause.body_text()))
            }
        };
        while let Some(field) = form.next_field().await.map_err(broken)? {
            let name = field.name().unwrap_or("").to_owned();
            match field.file_name().filter(|_| name == file && upload.file_name.is_none()) {
                Some(path) => {
                    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
                    upload.file_name = Some(name.chars().take(LONGEST_NAME).collect());
                    upload.media_type = field.content_type().unwrap_or_default().to_owned();
                    upload.store(header, field, limit, &unexplained, broken).await?;
                }
                None => upload.fields.push((name, field.text().await.map_err(broken)?)),
            }
        }
        Ok(upload)
    }

    async fn store(
        &self,
        header: &[u8],
        mut field: Field<'_>,
        limit: u64,
        unexplained: &AtomicU64,
        broken: impl Fn(MultipartError) -> Failure,
    ) -> Reply<()> {
        let unsaved = |cause| Failure {
            message: "Failed to save file".into(),
            ..Failure::internal(format_args!("cannot save an upload: {cause}"))
        };
        // Made here and now: on another thread it might appear after a dropped request had cleared it away.
        let mut file =
            tokio::fs::File::from_std(std::fs::File::create_new(&self.incoming.path).map_err(unsaved)?);
        file.write_all(header).await.map_err(unsaved)?;
        let mut size = 0;
        while let Some(chunk) = field.chunk().await.map_err(&broken)? {
            unexplained.fetch_sub(chunk.len() as u64, Ordering::Relaxed);
            size += chunk.len() as u64;
            if size > limit {
                return Err(too_large(limit));
            }
            file.write_all(&chunk).await.map_err(unsaved)?;
        }
        file.flush().await.map_err(unsaved)
    }

    /// The values of a field, which may be repeated.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// A field's first value, unless that is empty.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    /// A job for the recording, not yet stored. `None` if there is no recording.
    pub fn job(&self, kind: Kind, status: Status) -> Option<Job> {
        let mut job = Job::new(kind, status, self.file_name.as_ref()?);
        if let Some(extension) = telephone_extension(&self.media_type, &job.extension) {
            job.extension = extension.into();
        }
        Some(job)
    }

    /// Stores the recording and its job.
    pub async fn keep(self, app: &App, job: Job) -> Reply<Job> {
        app.queue(|queue| queue.add(self.incoming, job)).await
    }
}

/// The body, which fails once `unexplained` has grown past [`FORM`].
fn metered(body: Body, unexplained: Arc<AtomicU64>) -> Body {
    Body::from_stream(body.into_data_stream().map(move |chunk| {
        let chunk = chunk?;
        match unexplained.fetch_add(chunk.len() as u64, Ordering::Relaxed) > FORM {
            true => Err(axum::Error::new("the form is too large")),
            false => Ok(chunk),
        }
    }))
}

fn too_large(limit: u64) -> Failure {
    Failure::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format_args!("The file is over the limit of {} MiB", limit / MIB),
    )
}
