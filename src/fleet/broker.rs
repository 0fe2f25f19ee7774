//! The three stores on the broker, and what a server and a worker do with them.

use std::collections::BTreeMap;
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{Context, kv, object_store};
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;

use super::protocol::{self, ANSWERS, AUDIO, SILENCE, SUBJECT, SliceOutcome, TASKS, WorkQueue};
use crate::lock::locked;
use crate::recognizer::Window;

/// What a vanished server left on the broker goes after this time.
const LIFE: Duration = Duration::from_secs(24 * 3600);
/// How long a read of audio may bring nothing.
const STALL: Duration = Duration::from_secs(5);

/// A failure of the broker or of the way to it, which a later try may not meet.
pub(super) type NatsError = async_nats::Error;

pub(crate) struct Broker {
    pub(super) runtime: tokio::runtime::Handle,
    /// The most slices of one job that are out at a time.
    pub(super) most_ahead: usize,
    pub(super) context: Context,
    stores: Mutex<Option<Stores>>,
    /// Why each job whose last slice was not taken is held up.
    refusals: std::sync::Mutex<BTreeMap<String, String>>,
}

#[derive(Clone)]
struct Stores {
    tasks: Stream,
    audio: object_store::ObjectStore,
    answers: kv::Store,
}

impl Broker {
    /// Fails if the stores cannot be found or made.
    pub(super) async fn open(client: async_nats::Client, most_ahead: usize) -> Result<Self, NatsError> {
        let (runtime, context) = (tokio::runtime::Handle::current(), async_nats::jetstream::new(client));
        let broker =
            Self { runtime, most_ahead, context, stores: Mutex::default(), refusals: Default::default() };
        broker.stores().await?;
        Ok(broker)
    }

    pub fn is_connected(&self) -> bool {
        self.context.client().connection_state() == async_nats::connection::State::Connected
    }

    /// Why slices are not getting through, if they are not.
    pub fn trouble(&self) -> Option<String> {
        match self.is_connected() {
            true => locked(&self.refusals).values().next().cloned(),
            false => Some("waiting for NATS, which is out of reach".to_owned()),
        }
    }

    /// Notes why the broker has refused `job` a slice, or with `None` that it no longer does.
    pub(super) fn note_refusal(&self, job: &str, refusal: Option<&NatsError>) {
        let mut refusals = locked(&self.refusals);
        match refusal {
            Some(cause) => {
                let why = format!(
                    "waiting for NATS, which does not take slices; is its disk full? It says: {cause}"
                );
                refusals.insert(job.to_owned(), why)
            }
            None => refusals.remove(job),
        };
    }

    /// Has the stores looked up again, and made if they are gone, at their next use.
    pub(super) async fn forget_stores(&self) {
        *self.stores.lock().await = None;
    }

    /// An operator may make these beforehand, with replicas or limits. What exists is used as it is.
    async fn stores(&self) -> Result<Stores, NatsError> {
        if !self.is_connected() {
            return Err("not connected".into());
        }
        let mut known = self.stores.lock().await;
        if let Some(stores) = &*known {
            return Ok(stores.clone());
        }
        let tasks = stream::Config {
            name: TASKS.into(),
            subjects: vec![format!("{SUBJECT}.>")],
            retention: RetentionPolicy::WorkQueue,
            max_age: LIFE,
            // A task that is offered again while it is queued or being worked on is turned away.
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            discard_new_per_subject: true,
            ..Default::default()
        };
        let context = &self.context;
        let tasks = context.get_or_create_stream(tasks).await?;
        let audio = match context.get_object_store(AUDIO).await {
            Ok(store) => store,
            Err(_) => {
                let config =
                    object_store::Config { bucket: AUDIO.into(), max_age: LIFE, ..Default::default() };
                context.create_object_store(config).await?
            }
        };
        // The stream that makes a bucket of keys. The client's own call for it cannot read a reply of NATS 2.9.
        let answers = stream::Config {
            name: format!("KV_{ANSWERS}"),
            subjects: vec![format!("$KV.{ANSWERS}.>")],
            max_age: LIFE,
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            allow_rollup: true,
            allow_direct: true,
            deny_delete: true,
            ..Default::default()
        };
        context.get_or_create_stream(answers).await?;
        let answers = context.get_key_value(ANSWERS).await?;
        Ok(known.insert(Stores { tasks, audio, answers }).clone())
    }

    /// The consumer that all workers of `queue` share. A task's payload is the slice's name.
    pub(super) async fn tasks(&self, queue: &WorkQueue) -> Result<PullConsumer, NatsError> {
        let config = pull::Config {
            durable_name: Some(queue.to_string()),
            filter_subject: format!("{SUBJECT}.{queue}.>"),
            ack_policy: AckPolicy::Explicit,
            ack_wait: SILENCE,
            ..Default::default()
        };
        Ok(self.stores().await?.tasks.get_or_create_consumer(&queue.to_string(), config).await?)
    }

    /// The slice's encoded window, or `None` if it has been withdrawn.
    pub(super) async fn audio(&self, name: &str) -> Result<Option<Vec<u8>>, NatsError> {
        // On NATS 2.9, deleting one object can stall a reader of another.
        match self.read_audio(name).await {
            Err(_) if self.is_connected() => self.read_audio(name).await,
            read => read,
        }
    }

    async fn read_audio(&self, name: &str) -> Result<Option<Vec<u8>>, NatsError> {
        let mut object = match self.stores().await?.audio.get(name).await {
            Err(error) if error.kind() == object_store::GetErrorKind::NotFound => return Ok(None),
            object => object?,
        };
        let mut bytes = Vec::new();
        // The object's checksum is verified as it is read.
        while tokio::time::timeout(STALL, object.read_buf(&mut bytes)).await?? > 0 {}
        Ok(Some(bytes))
    }

    pub(super) async fn answer(&self, name: &str) -> Result<Option<SliceOutcome>, NatsError> {
        let bytes = self.stores().await?.answers.get(name).await?;
        Ok(bytes.map(|bytes| {
            serde_json::from_slice(&bytes).unwrap_or_else(|cause| {
                SliceOutcome::Failed(format!("a worker's answer is damaged: {cause}"))
            })
        }))
    }

    pub(super) async fn give_answer(&self, name: &str, answer: &SliceOutcome) -> Result<(), NatsError> {
        self.stores().await?.answers.put(name, serde_json::to_vec(answer)?.into()).await?;
        Ok(())
    }

    /// Makes sure that the slice is answered or queued, with its audio.
    pub(super) async fn offer(&self, name: &str, window: Window<'_>) -> Result<(), NatsError> {
        if self.answer(name).await?.is_some() {
            return Ok(());
        }
        let Stores { tasks, audio, .. } = self.stores().await?;
        if !audio.info(name).await.is_ok_and(|object| !object.deleted) {
            audio.put(name, &mut &protocol::encode(window)?[..]).await?;
        }
        let subject = format!("{SUBJECT}.{name}");
        if tasks.get_last_raw_message_by_subject(&subject).await.is_err() {
            self.context.publish(subject, name.to_owned().into()).await?.await?;
        }
        Ok(())
    }

    /// Removes the slice's audio and answer. A task that is still queued is dropped by the worker that gets it:
    /// purging it would make NATS 2.9 skip other jobs' tasks too.
    pub(super) async fn withdraw(&self, name: &str) -> Result<(), NatsError> {
        let Stores { audio, answers, .. } = self.stores().await?;
        let deleted = audio.delete(name).await;
        answers.purge(name).await?;
        Ok(deleted?)
    }
}
