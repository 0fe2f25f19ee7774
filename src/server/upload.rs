//! A multipart form, with its recording streamed to disk.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::body::Body;
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;

use super::failure::{Failure, Reply};
use super::{App, Speech, file_name};
use crate::audio::telephone_extension;
use crate::budget::MIB;
use crate::jobs::{Incoming, Job, Kind, Refusal, Status, is_disk_full};
use crate::speakers::Voice;

/// The most bytes of a form beside its audio. The parser holds whatever it has not yet made sense of, so this is
/// also the most that it is given without yielding any audio.
const FORM: u64 = MIB;
/// What other servers call OpenAI's `file`.
const ALIASES: [&str; 5] = ["audio", "audio_file", "file[]", "files", "File"];
/// The most bytes that are taken for a path.
const LONGEST_PATH: u64 = 1024;
/// Bytes of a recording that are written between two looks at the room on the disk.
const STRIDE: u64 = 256 * 1024;
/// The list of samples of known speakers.
pub(super) const REFERENCES: &str = "known_speaker_references";
/// The most bytes of one, as it is sent. A data URL of 30 s of stereo at 48 kHz and 32 bits fits.
const LARGEST_REFERENCE: u64 = 16 * MIB;

/// A sample of a known speaker, as it was sent.
pub(super) struct Reference {
    pub incoming: Incoming,
    /// Else it came as a text.
    pub is_file: bool,
}

pub(super) struct Upload {
    pub incoming: Incoming,
    /// As the client named the recording, without any folders, or empty. `None` if the form had no recording.
    pub file_name: Option<String>,
    pub references: Vec<Reference>,
    /// Why the body is no form, if it is none.
    fault: Option<String>,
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
        Err(Refusal::QueueFull.into())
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
        check_room(app, declared_length(request.headers()).unwrap_or(0)).await?;
        let mut upload = Self {
            incoming: app.queue.incoming(),
            file_name: None,
            references: Vec::new(),
            fault: None,
            media_type: String::new(),
            fields: Vec::new(),
        };
        let unexplained = Arc::new(AtomicU64::new(0));
        let mut request = request.map(|body| metered(body, unexplained.clone()));
        DefaultBodyLimit::disable().apply(&mut request);
        let fault = why_no_form(request.headers());
        let Ok(mut form) = Multipart::from_request(request, &()).await else {
            return Ok(Self { fault: Some(fault), ..upload });
        };
        let broken = |cause: MultipartError| match unexplained.load(Ordering::Relaxed) > FORM {
            true => {
                let why =
                    format!("The form holds over 1 MiB beside its recording, which belongs in `{file}`");
                Failure::new(StatusCode::PAYLOAD_TOO_LARGE, why)
            }
            false => {
                Failure::bad(format_args!("The upload is incomplete or malformed: {}", cause.body_text()))
            }
        };
        let (mut best, mut recorded, mut sampled) = (None, 0, 0);
        while let Some(field) = form.next_field().await.map_err(broken)? {
            let name = field.name().unwrap_or("").to_owned();
            let file_name = file_name::of(&field);
            let is_alias = file == "file" && file_name.is_some() && ALIASES.contains(&&*name);
            // A part with no file's name, or under an alias, is the recording unless a more proper one follows.
            let rank = Some((file_name.is_some(), !is_alias));
            if (name == file || is_alias) && rank > best {
                best = rank;
                upload.file_name = Some(file_name.unwrap_or_default());
                upload.media_type = field.content_type().unwrap_or_default().to_owned();
                let room = (limit - sampled, too_large(limit));
                recorded =
                    store(app, &upload.incoming.path, header, field, room, &unexplained, broken).await?;
            } else if is_list(&name, REFERENCES) {
                let refusal = |why: String| Failure::bad(why).about(REFERENCES);
                if upload.references.len() == Voice::MOST {
                    return Err(refusal(format!("At most {} known speakers can be given", Voice::MOST)));
                }
                let room = match limit - recorded - sampled {
                    left @ ..LARGEST_REFERENCE => (left, too_large(limit)),
                    _ => {
                        let why =
                            format!("A speaker's sample must be at most {} MiB", LARGEST_REFERENCE / MIB);
                        (LARGEST_REFERENCE, refusal(why))
                    }
                };
                let incoming = app.queue.incoming();
                sampled += store(app, &incoming.path, &[], field, room, &unexplained, broken).await?;
                upload.references.push(Reference { incoming, is_file: file_name.is_some() });
            } else {
                upload.fields.push((name, field.text().await.map_err(broken)?));
            }
        }
        // A few words in its place are its path, or its address.
        if upload.file_name.as_deref() == Some("") && upload.is_a_line_of_text() {
            upload.file_name = None;
            upload.fault =
                Some(format!("`{file}` must hold the recording itself; with curl, put @ before its path"));
        }
        Ok(upload)
    }

    fn is_a_line_of_text(&self) -> bool {
        let is_short =
            self.incoming.path.metadata().is_ok_and(|file| (1..LONGEST_PATH).contains(&file.len()));
        is_short
            && std::fs::read_to_string(&self.incoming.path).is_ok_and(|text| !text.contains(char::is_control))
    }

    /// The values of a field, which may be repeated.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The values of a list, whose name may end in `[]`.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(own, _)| is_list(own, name)).map(|(_, value)| value.as_str())
    }

    /// A field's first value, unless that is empty.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    /// Why there is no recording in the field `file`.
    pub fn absence(&self, file: &str) -> String {
        let others: Vec<_> = self.fields.iter().take(8).map(|(name, _)| format!("`{name:.40}`")).collect();
        self.fault.clone().unwrap_or_else(|| match &others[..] {
            [] => format!("The form has no `{file}`"),
            _ => format!("The form has no `{file}`, only {}", others.join(", ")),
        })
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

fn is_list(field: &str, name: &str) -> bool {
    field.strip_suffix("[]").unwrap_or(field) == name
}

/// Writes a part behind `header`, and gives its size. One of over `limit` bytes gets the refusal beside that.
async fn store(
    app: &App,
    path: &Path,
    header: &[u8],
    mut field: Field<'_>,
    (limit, refusal): (u64, Failure),
    unexplained: &AtomicU64,
    broken: impl Fn(MultipartError) -> Failure,
) -> Reply<u64> {
    // Made here and now: on another thread it might appear after a dropped request had cleared it away.
    let mut file = tokio::fs::File::from_std(std::fs::File::create(path).map_err(unsaved)?);
    file.write_all(header).await.map_err(unsaved)?;
    let (mut size, mut looked_at) = (0, 0);
    while let Some(chunk) = field.chunk().await.map_err(&broken)? {
        unexplained.fetch_sub(chunk.len() as u64, Ordering::Relaxed);
        size += chunk.len() as u64;
        if size > limit {
            return Err(refusal);
        }
        // The length may be unstated, and others write to the disk too.
        if size > looked_at + STRIDE {
            looked_at = size;
            check_room(app, chunk.len() as u64).await?;
        }
        file.write_all(&chunk).await.map_err(unsaved)?;
    }
    file.flush().await.map_err(unsaved).map(|()| size)
}

pub(super) fn unsaved(cause: std::io::Error) -> Failure {
    match is_disk_full(&cause) {
        true => Refusal::DiskFull.into(),
        false => Failure {
            message: "Failed to save file".into(),
            ..Failure::internal(format_args!("cannot save an upload: {cause}"))
        },
    }
}

async fn check_room(app: &App, bytes: u64) -> Reply<()> {
    app.queue(move |queue| queue.make_room(bytes)).await
}

/// What to say if a body with these headers cannot be read as a form.
fn why_no_form(headers: &HeaderMap) -> String {
    match headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()) {
        Some(kind) if kind.to_ascii_lowercase().starts_with("multipart/form-data") => {
            "The Content-Type names no boundary: leave that header for the client to set".to_owned()
        }
        kind => format!("The body must be multipart/form-data, not {:.80}", kind.unwrap_or("without a type")),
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
