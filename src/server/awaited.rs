//! A job that lasts only while its client waits for the reply.

use axum::response::Response;
use tokio::sync::mpsc::UnboundedReceiver;

use super::failure::{Failure, Reply};
use super::{App, replies};
use crate::jobs::{Blame, Event, Incoming, Job, Refusal};
use crate::transcript::Transcript;

/// A job that is removed when this is dropped: after the reply, or when its client has gone.
pub(super) struct Awaited {
    app: App,
    id: String,
    news: UnboundedReceiver<Event>,
    /// What there is to say of the form itself.
    notice: Option<String>,
}

pub(super) enum Step {
    /// Some of the recording has been heard.
    Progress,
    Text(String),
    /// With the job's notices. [`Awaited::reply`] now has the transcript.
    Done(Vec<String>),
}

impl Awaited {
    /// Queues the job. `notice` joins the job's own when it ends.
    pub async fn add(app: &App, incoming: Incoming, job: Job, notice: Option<String>) -> Reply<Self> {
        let id = incoming.id.clone();
        let awaited = Self { app: app.clone(), news: app.queue.follow(&id), id, notice };
        // The guard travels with the job, so that a client that leaves now cannot remove it before it is there.
        app.queue(move |queue| queue.add(incoming, job).map(|_| awaited)).await
    }

    /// Waits until the job is done.
    pub async fn end(mut self) -> Reply<Self> {
        while !matches!(self.next().await?, Step::Done(_)) {}
        Ok(self)
    }

    pub async fn next(&mut self) -> Reply<Step> {
        loop {
            let job = match self
                .news
                .recv()
                .await
                .ok_or_else(|| Failure::unavailable("The server is shutting down"))?
            {
                Event::Text(text) => return Ok(Step::Text(text)),
                Event::Ended(job) => job,
                Event::Progress(_) => return Ok(Step::Progress),
                Event::Started => continue,
            };
            let Job { failure, notices, labelling_notices, .. } = *job;
            let notices = notices.into_iter().chain(labelling_notices).chain(self.notice.take()).collect();
            return match failure {
                // A 500 would have the client upload it twice more.
                Some((Blame::Recording, why)) => Err(Failure::bad(why).about("file")),
                Some((Blame::FullDisk, _)) => Err(Refusal::DiskFull.into()),
                Some((_, why)) => Err(Failure::internal(why)),
                None => Ok(Step::Done(notices)),
            };
        }
    }

    /// What `make` makes of the transcript, once the job is done.
    pub async fn reply(
        &self,
        make: impl FnOnce(&Transcript) -> Reply<Response> + Send + 'static,
    ) -> Reply<Response> {
        replies::about(&self.app, &self.id, |queue, id| {
            make(&queue.transcript(id)?.ok_or_else(|| Failure::internal("The transcript was deleted"))?)
        })
        .await
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let (queue, id) = (self.app.queue.clone(), std::mem::take(&mut self.id));
        tokio::task::spawn_blocking(move || {
            queue.abandon(&id).inspect_err(|error| tracing::error!("{error}"))
        });
    }
}
