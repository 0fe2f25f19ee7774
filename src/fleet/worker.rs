//! The worker's end: it takes slices from the broker, hears them, and leaves the words there.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::broker::{Broker, NatsError};
use super::census::Party;
use super::protocol::{self, SILENCE, SliceOutcome, WorkQueue};
use crate::error::{Context, ErrorKind, Result};
use crate::interrupt::Interrupt;
use crate::lock::locked;
use crate::recognizer::{OwnedWindow, Recognition};
use crate::transcriber::LazyTranscriber;

/// From this delivery on, a slice that fails takes its job with it.
const LAST_TRY: i64 = 4;
/// A slice that has been delivered more often than this is taken to kill whoever touches it.
const MOST_DELIVERIES: i64 = 12;
/// How long one request for work stands.
const PULL: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(500);
/// A worker that fails takes nothing for this long, doubled with each failure in a row. A broken one is otherwise
/// the only idle one, and would use up a slice's tries before a sound one asked for it.
const REST: Duration = Duration::from_secs(30);
const MOST_DOUBLINGS: u32 = 5;
/// How often an idle worker looks for slices that are not for it.
const CENSUS: Duration = Duration::from_secs(15);

struct Worker {
    transcriber: Arc<LazyTranscriber>,
    broker: Arc<Broker>,
    queue: WorkQueue,
    /// Runs in a row that failed, and when the last did.
    failures: Mutex<Option<(u32, Instant)>>,
}

/// What came of asking for work.
enum Round {
    Worked,
    NothingToDo,
}

/// Works until `stop` is cancelled and the slices in hand are answered.
pub(crate) async fn run(
    transcriber: Arc<LazyTranscriber>,
    broker: Arc<Broker>,
    stop: CancellationToken,
) -> Result<()> {
    let preparing = transcriber.clone();
    let prepare =
        tokio::task::spawn_blocking(move || Result::Ok(WorkQueue::of(&preparing.prepare()?.source().key)));
    let Some(queue) = stop.run_until_cancelled(prepare).await else { return Ok(()) };
    let queue = queue.context(ErrorKind::Runtime, "the model did not start")??;
    tracing::info!("ready for slices of {} (weights {})", transcriber.model_name(), queue.weights);
    let worker = Worker { transcriber, broker, queue, failures: Mutex::default() };
    let (mut next_census, mut explained) = (Instant::now(), None);
    while !stop.is_cancelled() {
        if worker.transcriber.placement.slot().is_none() || worker.is_resting() {
            sleep(PAUSE).await;
            continue;
        }
        match worker.round().await {
            Ok(Round::NothingToDo) if Instant::now() >= next_census => {
                worker.explain_idleness(&mut explained).await;
                next_census = Instant::now() + CENSUS;
            }
            Ok(Round::NothingToDo) => {}
            Ok(Round::Worked) => explained = None,
            Err(error) => {
                if worker.broker.is_connected() {
                    tracing::warn!("NATS failed, and will be tried again: {error}");
                }
                worker.broker.forget_stores().await;
                sleep(PAUSE).await;
            }
        }
    }
    Ok(())
}

/// How long a worker rests after this many failures in a row.
fn rest(failures: u32) -> Duration {
    REST * (1 << (failures - 1).min(MOST_DOUBLINGS))
}

impl Worker {
    /// Logs whose slices are waiting that this worker may not take, unless that is what it said `last`.
    async fn explain_idleness(&self, last: &mut Option<String>) {
        let strangers = self.broker.strangers(&self.queue, Party::Servers).await;
        if let Some(how) = strangers.filter(|how| last.as_ref() != Some(how)) {
            tracing::warn!("idle: the only slices that are queued came from servers {how}");
            *last = Some(how);
        }
    }

    fn is_resting(&self) -> bool {
        locked(&self.failures).is_some_and(|(count, since)| since.elapsed() < rest(count))
    }

    fn note<T>(&self, outcome: &Result<T>) {
        let mut failures = locked(&self.failures);
        *failures = match outcome {
            Ok(_) => None,
            Err(error) if error.kind() == ErrorKind::Interrupted => *failures,
            Err(_) => {
                let count = failures.map_or(1, |(count, _)| count + 1);
                tracing::warn!("a slice failed here, so no other is taken for {} s", rest(count).as_secs());
                Some((count, Instant::now()))
            }
        };
    }

    /// Takes what one run has room for, if there is any, and keeps the broker from giving it to another meanwhile.
    async fn round(&self) -> std::result::Result<Round, NatsError> {
        let queue = self.broker.tasks(&self.queue).await?;
        let mut first = queue.batch().max_messages(1).expires(PULL).messages().await?;
        let Some(first) = timeout(PULL * 2, first.next()).await? else { return Ok(Round::NothingToDo) };
        let mut tasks = vec![first?];
        if let more @ 1.. = self.transcriber.get()?.recognizer().limits().batch - 1 {
            let mut ready = queue.fetch().max_messages(more).messages().await?;
            while let Ok(Some(Ok(task))) = timeout(PULL, ready.next()).await {
                tasks.push(task);
            }
        }
        let interrupt = Interrupt::default();
        let keep = async {
            loop {
                sleep(SILENCE / 4).await;
                for task in &tasks {
                    let _ = timeout(PAUSE, task.ack_with(AckKind::Progress)).await;
                }
                // Nowhere to run them: they must not wait here while other workers are idle.
                if self.transcriber.placement.is_stranded() {
                    interrupt.raise();
                }
            }
        };
        tokio::select! {
            done = self.work(&tasks, &interrupt) => done.map(|()| Round::Worked),
            never = keep => never,
        }
    }

    async fn work(&self, tasks: &[Message], interrupt: &Interrupt) -> std::result::Result<(), NatsError> {
        let (mut open, mut windows) = (Vec::new(), Vec::new());
        for task in tasks {
            let (name, delivered) =
                (std::str::from_utf8(&task.payload).unwrap_or("?"), task.info()?.delivered);
            if self.broker.answer(name).await?.is_some() {
                task.ack().await?;
            } else if delivered > MOST_DELIVERIES {
                let why = format!("workers stopped without a word on one slice, {MOST_DELIVERIES} times");
                self.settle(task, name, &SliceOutcome::Failed(why)).await?;
            } else if let Some(bytes) = self.broker.audio(name).await? {
                match protocol::decode(&bytes) {
                    Ok(window) => {
                        tracing::debug!("took slice {name}");
                        open.push((task, name, delivered));
                        windows.push(window);
                    }
                    Err(cause) => {
                        let why = format!("a worker cannot read a slice: {cause}");
                        self.settle(task, name, &SliceOutcome::Failed(why)).await?;
                    }
                }
            } else {
                task.ack().await?;
            }
        }
        if open.is_empty() {
            return Ok(());
        }
        let heard = self.recognize(windows, interrupt.clone()).await;
        self.note(&heard);
        for (index, (task, name, delivered)) in open.into_iter().enumerate() {
            match &heard {
                Ok(recognitions) => {
                    let answer = SliceOutcome::Recognized(recognitions[index].clone());
                    self.settle(task, name, &answer).await?;
                    tracing::info!("heard slice {name}");
                }
                Err(error) if error.kind() != ErrorKind::Interrupted && delivered >= LAST_TRY => {
                    let why = format!("a slice failed on workers {delivered} times: {error}");
                    self.settle(task, name, &SliceOutcome::Failed(why)).await?;
                }
                Err(error) => {
                    tracing::warn!("gave slice {name} back: {error}");
                    task.ack_with(AckKind::Nak(Some(PAUSE))).await?;
                }
            }
        }
        Ok(())
    }

    async fn recognize(&self, windows: Vec<OwnedWindow>, interrupt: Interrupt) -> Result<Vec<Recognition>> {
        let transcriber = self.transcriber.clone();
        let run = tokio::task::spawn_blocking(move || {
            let windows: Vec<_> = windows.iter().map(OwnedWindow::as_window).collect();
            let recognizer = transcriber.get()?.recognizer();
            interrupt.scope(|| recognizer.recognize(&windows))
        });
        run.await.context(ErrorKind::Runtime, "an internal error")?
    }

    /// The answer is stored before the task is acknowledged, so a crash between the two loses nothing.
    async fn settle(
        &self,
        task: &Message,
        name: &str,
        answer: &SliceOutcome,
    ) -> std::result::Result<(), NatsError> {
        self.broker.give_answer(name, answer).await?;
        timeout(SILENCE, task.double_ack()).await?
    }
}
