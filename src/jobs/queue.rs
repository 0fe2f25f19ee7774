//! The durable queue, as the server uses it. Every call may block on the disk.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use tokio::sync::mpsc::UnboundedReceiver;

use super::database::{Database, Filter};
use super::event::{Event, Followers};
use super::folder::{DataFolder, Incoming};
use super::job::{Job, Kind, Stalls, Status, now};
use super::recovery;
use super::webhook::{Webhook, WebhookSender};
use crate::audio::Source;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::fleet::Broker;
use crate::interrupt::Interrupt;
use crate::lock::locked;
use crate::recognizer::Journal;
use crate::transcriber::{LazyTranscriber, Request};
use crate::transcript::Transcript;

/// Bytes a second that a recording of unknown length is taken to have, to choose its lane.
const USUAL_RATE: f64 = 8000.0;

pub(crate) struct QueueSettings {
    pub folder: PathBuf,
    /// The most jobs that may wait.
    pub capacity: usize,
    /// Jobs that run at once in each lane.
    pub runners: usize,
    pub private_webhooks: bool,
    /// What to send, if anything, when a job has ended.
    pub webhook: fn(&Job, Option<&Transcript>) -> Option<Webhook>,
}

pub(crate) struct Queue {
    pub settings: QueueSettings,
    pub transcriber: Arc<LazyTranscriber>,
    /// If there is one, workers run the slices.
    pub broker: Option<Arc<Broker>>,
    pub webhook_sender: WebhookSender,
    /// Milliseconds of audio in the jobs that this process has completed.
    pub transcribed: AtomicU64,
    pub(super) folder: DataFolder,
    pub(super) followers: Followers,
    pub(super) changed: Condvar,
    draining: AtomicBool,
    state: Mutex<State>,
    /// Held while an upload's length is read, which may take a decoder of its own.
    measuring: Mutex<()>,
}

pub(super) struct State {
    pub database: Database,
    pub running: HashMap<String, RunningJob>,
}

#[derive(Default)]
pub(super) struct RunningJob {
    pub interrupt: Interrupt,
    /// Whether the interrupt is the user's kill. Else it is a shutdown or a new request, and the job runs again.
    pub killed: bool,
    pub progress: f64,
}

/// Why a job was not changed.
#[derive(Debug)]
pub(crate) enum Refusal {
    NotFound,
    /// Its status does not allow it.
    Status(&'static str),
    Full,
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Change<T> = std::result::Result<T, Refusal>;

impl Queue {
    /// Opens the data folder and mends what a crash left. Nothing runs before [`Queue::work`].
    pub fn open(
        settings: QueueSettings,
        transcriber: Arc<LazyTranscriber>,
        broker: Option<Arc<Broker>>,
    ) -> Result<Arc<Self>> {
        let folder = DataFolder::open(&settings.folder)?;
        if folder.has_lost_its_database() {
            let path = folder.database();
            tracing::warn!("{} is missing or empty: the recordings beside it have no jobs", path.display());
        }
        let database = Database::open(&folder.database())?;
        recovery::mend(&folder, &database)?;
        let queue = Self {
            webhook_sender: WebhookSender::new(settings.private_webhooks),
            settings,
            transcriber,
            broker,
            transcribed: AtomicU64::new(0),
            folder,
            followers: Followers::default(),
            changed: Condvar::new(),
            draining: AtomicBool::new(false),
            state: Mutex::new(State { database, running: HashMap::new() }),
            measuring: Mutex::default(),
        };
        queue.sweep(|job| job.kind == Kind::Awaited)?;
        Ok(Arc::new(queue))
    }

    pub fn incoming(&self) -> Incoming {
        self.folder.incoming(uuid::Uuid::new_v4().to_string())
    }

    pub fn is_full(&self) -> Result<bool> {
        self.has_no_room(&self.state())
    }

    /// Makes a job of a whole upload. Both are on disk when this returns.
    pub fn add(&self, incoming: Incoming, mut job: Job) -> Change<Job> {
        self.folder.make_durable(&incoming)?;
        let measuring = locked(&self.measuring);
        let length = Source::open(&incoming.path)
            .and_then(|audio| audio.with_extension(&job.extension).duration_hint());
        drop(measuring);
        let by_size = || incoming.path.metadata().map_or(0.0, |file| file.len() as f64 / USUAL_RATE);
        // What cannot be opened fails at once, so it goes in the quickest lane.
        job.lane = Job::lane_for(length.as_ref().map_or(0.0, |seconds| seconds.unwrap_or_else(by_size)));
        job.duration = length.ok().flatten().filter(|seconds| seconds.is_finite());
        job.id = incoming.id.clone();
        let state = self.state();
        if job.status == Status::Pending && self.has_no_room(&state)? {
            return Err(Refusal::Full);
        }
        state.database.put(&mut job)?;
        if let Err(error) = self.folder.keep(&incoming, &job) {
            state.database.delete(&mut job)?;
            return Err(error.into());
        }
        self.changed.notify_all();
        Ok(self.with_live_fields(&state, job))
    }

    pub fn job(&self, id: &str) -> Change<Job> {
        self.find(&self.state(), id)
    }

    pub fn list(&self, filter: &Filter) -> Result<(Vec<Job>, i64)> {
        let state = self.state();
        let (jobs, total) = state.database.list(filter)?;
        Ok((jobs.into_iter().map(|job| self.with_live_fields(&state, job)).collect(), total))
    }

    /// Queues a job that is neither queued nor running, or that was started unasked.
    ///
    /// A run works to the request that it began with. So if one is under way and `request` is another, it begins anew.
    pub fn start(&self, id: &str, request: Request, parameters: serde_json::Value) -> Change<Job> {
        let state = self.state();
        let earlier = self.find(&state, id)?;
        let is_other_request = earlier.request != request;
        let mut job = Job { request, parameters, ..earlier };
        let is_first_asked = std::mem::take(&mut job.started_unasked);
        if !job.status.is_queued() {
            if self.has_no_room(&state)? {
                return Err(Refusal::Full);
            }
            job =
                Job { status: Status::Pending, failure: None, notices: Vec::new(), queued_at: now(), ..job };
            job.stalls = Stalls::default();
        } else if !is_first_asked {
            return Err(Refusal::Status(
                "Cannot start transcription: job is currently processing or pending",
            ));
        }
        let database = &state.database;
        database.atomically(|| database.set_transcript(id, None).and_then(|()| database.put(&mut job)))?;
        if let Some(run) = state.running.get(id).filter(|_| is_other_request) {
            run.interrupt.raise();
        }
        self.changed.notify_all();
        Ok(self.with_live_fields(&state, job))
    }

    /// Stops a running job, which then fails.
    pub fn kill(&self, id: &str) -> Change<()> {
        let mut state = self.state();
        self.find(&state, id)?;
        let run = state.running.get_mut(id).ok_or(Refusal::Status("Job is not currently running"))?;
        run.killed = true;
        run.interrupt.raise();
        Ok(())
    }

    pub fn rename(&self, id: &str, title: String) -> Change<Job> {
        let state = self.state();
        let mut job = Job { title: Some(title), ..self.find(&state, id)? };
        state.database.put(&mut job)?;
        Ok(job)
    }

    /// Removes a job that is not running, with its audio and words.
    pub fn delete(&self, id: &str) -> Change<()> {
        let state = self.state();
        match self.find(&state, id)? {
            job if job.status == Status::Processing => {
                Err(Refusal::Status("Cannot delete job that is currently processing"))
            }
            job => Ok(self.remove(&state, job)?),
        }
    }

    /// Removes a job whose client has gone, running or not.
    pub fn abandon(&self, id: &str) -> Result<()> {
        let state = self.state();
        state.running.get(id).iter().for_each(|run| run.interrupt.raise());
        state.database.job(id)?.map_or(Ok(()), |job| self.remove(&state, job))
    }

    pub fn transcript(&self, id: &str) -> Result<Option<Transcript>> {
        let json = self.state().database.transcript(id)?;
        let parsed = json.map(|json| serde_json::from_str::<Transcript>(&json)).transpose();
        let stored = parsed.context(ErrorKind::Storage, "a stored transcript is damaged")?;
        // An earlier release stored no languages.
        Ok(stored.map(|stored| match stored.language {
            Some(_) => stored,
            None => stored.up_to_date().into_owned(),
        }))
    }

    pub fn log(&self, id: &str) -> Result<Option<String>> {
        self.state().database.log(id)
    }

    pub fn count(&self, status: Status) -> Result<usize> {
        self.state().database.count(status)
    }

    /// What happens to the job with this id from now on, whether or not there is one yet.
    pub fn follow(&self, id: &str) -> UnboundedReceiver<Event> {
        self.followers.add(id)
    }

    /// Starts no more jobs, but for those whose clients are waiting.
    pub fn drain(&self) {
        self.draining.store(true, Ordering::SeqCst);
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::SeqCst)
    }

    pub fn is_drained(&self) -> bool {
        let state = self.state();
        let is_awaited = |lane| state.database.next(lane, true).is_ok_and(|job| job.is_some());
        state.running.is_empty() && !(0..Job::LANES).any(is_awaited)
    }

    /// Stops the running jobs, to go on from their checkpoints after a restart, and ends every stream of events.
    pub fn stop(&self) {
        self.state().running.values().for_each(|run| run.interrupt.raise());
        self.followers.dismiss();
    }

    /// Removes the short-lived jobs that `is_over`.
    pub(super) fn sweep(&self, is_over: fn(&Job) -> bool) -> Result<()> {
        let state = self.state();
        state.database.short_lived()?.into_iter().filter(is_over).try_for_each(|job| self.remove(&state, job))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// The job with what is not stored in its row: where its audio is, and how far it has come.
    pub(super) fn with_live_fields(&self, state: &State, job: Job) -> Job {
        let at_rest = f64::from(job.status == Status::Completed);
        let run = state.running.get(&job.id).filter(|_| job.status == Status::Processing);
        Job { audio_path: self.folder.audio(&job), progress: run.map_or(at_rest, |run| run.progress), ..job }
    }

    fn find(&self, state: &State, id: &str) -> Change<Job> {
        Ok(self.with_live_fields(state, state.database.job(id)?.ok_or(Refusal::NotFound)?))
    }

    fn has_no_room(&self, state: &State) -> Result<bool> {
        Ok(state.database.count(Status::Pending)? >= self.settings.capacity)
    }

    fn remove(&self, state: &State, mut job: Job) -> Result<()> {
        let audio = self.folder.withdraw(&job);
        state.database.delete(&mut job).inspect_err(|_| drop(self.folder.keep(&audio, &job)))?;
        Journal::sweep(&self.folder.checkpoints(), Some(&job.id));
        Ok(())
    }
}
