//! A worker: takes slices from the broker, hears them, and leaves the words there.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Broker, NatsError, SILENCE, SliceOutcome};
use crate::error::{Context, ErrorKind, Result};
use crate::interrupt::Interrupt;
use crate::lock::locked;
use crate::recognizer::Recognizer;
use crate::recognizer::{Origin, Recognition};
use crate::transcriber::placement::Placement;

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

struct Worker {
    placement: Arc<Placement>,
    broker: Arc<Broker>,
    weights: String,
    /// Runs in a row that failed, and when the last did.
    failures: Mutex<Option<(u32, Instant)>>,
}

/// Works until `stop` is cancelled and the slices in hand are answered.
pub(crate) async fn run(
    placement: Arc<Placement>,
    broker: Arc<Broker>,
    stop: CancellationToken,
) -> Result<()> {
    let preparing = placement.clone();
    let prepare = tokio::task::spawn_blocking(move || {
        let weights = preparing.prepare(true)?.weights_key.clone();
        preparing.unload();
        Result::Ok(weights)
    });
    let Some(weights) = stop.run_until_cancelled(prepare).await else { return Ok(()) };
    let weights = weights.context(ErrorKind::Runtime, "the model did not start")??;
    tracing::info!("ready for slices of {} (weights {weights})", placement.name());
    let worker = Worker { placement, broker, weights, failures: Mutex::default() };
    while !stop.is_cancelled() {
        if worker.placement.slot().is_none() || worker.is_resting() {
            sleep(PAUSE).await;
        } else if let Err(error) = worker.round().await {
            if worker.broker.is_connected() {
                tracing::warn!("NATS failed, and will be tried again: {error}");
            }
            worker.broker.forget_stores().await;
            sleep(PAUSE).await;
        }
    }
    Ok(())
}

impl Worker {
    fn is_resting(&self) -> bool {
        let rest = |count: u32| REST * (1 << (count - 1).min(MOST_DOUBLINGS));
        locked(&self.failures).is_some_and(|(count, since)| since.elapsed() < rest(count))
    }

    fn note<T>(&self, outcome: &Result<T>) {
        let mut failures = locked(&self.failures);
        *failures = match outcome {
            Ok(_) => None,
            Err(error) if error.kind() == ErrorKind::Interrupted => *failures,
            Err(_) => Some((failures.map_or(1, |(count, _)| count + 1), Instant::now())),
        };
    }

    /// Takes what one run has room for, if there is any, and keeps the broker from giving it to another meanwhile.
    async fn round(&self) -> std::result::Result<(), NatsError> {
        let queue = self.broker.tasks(&self.weights).await?;
        let mut first = queue.batch().max_messages(1).expires(PULL).messages().await?;
        let Some(first) = timeout(PULL * 2, first.next()).await? else { return Ok(()) };
        let mut tasks = vec![first?];
        if let more @ 1.. = self.placement.batch() - 1 {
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
                if self.placement.is_stranded() {
                    interrupt.raise();
                }
            }
        };
        tokio::select! {
            done = self.work(&tasks, &interrupt) => done,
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
            } else if let Some(window) = self.broker.audio(name).await? {
                tracing::debug!("took slice {name}");
                open.push((task, name, delivered));
                windows.push(window);
            } else {
                task.ack().await?;
            }
        }
        if open.is_empty() {
            return Ok(());
        }
        let (heard, origin) = self.hear(windows, interrupt.clone()).await;
        self.note(&heard);
        for (index, (task, name, delivered)) in open.into_iter().enumerate() {
            match &heard {
                Ok(words) => {
                    let answer =
                        SliceOutcome::Recognition { words: words[index].clone(), origin: origin.clone() };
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

    async fn hear(&self, windows: Vec<Vec<f32>>, interrupt: Interrupt) -> (Result<Vec<Recognition>>, Origin) {
        let (placement, origin) = (self.placement.clone(), Arc::new(Mutex::default()));
        let noted = origin.clone();
        let run = tokio::task::spawn_blocking(move || {
            let windows: Vec<_> = windows.iter().map(Vec::as_slice).collect();
            let recognizer = placement.recognizer(placement.prepare(true)?, placement.store.report(), &noted);
            let words = interrupt.scope(|| recognizer.recognize(&windows))?;
            Ok(words.iter().map(|words| Recognition::from(&words[..])).collect())
        });
        let heard = run.await.context(ErrorKind::Runtime, "an internal error").and_then(|heard| heard);
        (heard, locked(&origin).clone())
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
