//! The server's side: a recognizer whose windows are heard by workers.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::{Broker, NatsError, SliceOutcome};
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::recognizer::{Limits, Recognizer};
use crate::recognizer::{Origin, window_digest};
use crate::transcriber::placement::Prepared;
use crate::transcript::Word;

/// How often the answer that a job needs next is asked for.
const POLL: Duration = Duration::from_millis(50);
/// How often an unanswered slice is offered again, in case the broker has lost it.
const REMINDER: Duration = Duration::from_secs(15);

/// For one job.
pub(crate) struct Sender<'a> {
    broker: &'a Arc<Broker>,
    job: &'a str,
    model: &'a Prepared,
    origin: &'a Mutex<Origin>,
    /// The names of the slices that are on the broker.
    out: Mutex<HashSet<String>>,
    /// The answer that was last handed on. It stays on the broker until the checkpoint has it.
    taken: Mutex<Option<String>>,
}

impl Broker {
    pub fn recognizer<'a>(
        self: &'a Arc<Self>,
        job: &'a str,
        model: &'a Prepared,
        origin: &'a Mutex<Origin>,
    ) -> Sender<'a> {
        Sender { broker: self, job, model, origin, out: Mutex::default(), taken: Mutex::default() }
    }
}

impl Sender<'_> {
    fn name(&self, window: &[f32]) -> String {
        format!("{}.{}", self.job, window_digest(window))
    }

    /// Runs a step until it is done, or the job is interrupted. `None` if the broker gave trouble.
    fn step<T>(&self, step: impl Future<Output = std::result::Result<T, NatsError>>) -> Result<Option<T>> {
        let mut step = std::pin::pin!(step);
        self.broker.runtime.block_on(async {
            loop {
                interrupt::check()?;
                match tokio::time::timeout(POLL * 4, &mut step).await {
                    Ok(Ok(value)) => return Ok(Some(value)),
                    Ok(Err(error)) => {
                        if self.broker.is_connected() {
                            tracing::warn!("NATS failed, and will be tried again: {error}");
                            tokio::time::sleep(Duration::from_secs(1)).await;
                        }
                        self.broker.forget_stores().await;
                        return Ok(None);
                    }
                    Err(_still_going) => {}
                }
            }
        })
    }

    /// Whether the slice is now on the broker.
    fn offer(&self, name: &str, window: &[f32]) -> Result<bool> {
        locked(&self.out).insert(name.to_owned());
        Ok(self.step(self.broker.offer(&self.model.weights_key, name, window))?.is_some())
    }

    fn hear(&self, window: &[f32]) -> Result<Vec<Word>> {
        let (name, weights) = (self.name(window), &self.model.weights_key);
        let earlier = locked(&self.taken).take();
        if let Some(earlier) = earlier.filter(|earlier| *earlier != name) {
            locked(&self.out).remove(&earlier);
            self.step(self.broker.withdraw(&earlier))?;
        }
        let (mut offered, mut warned) = (None::<Instant>, false);
        loop {
            if offered.is_none_or(|time| time.elapsed() > REMINDER) {
                if offered.is_some() && self.workers() == 0 && !std::mem::replace(&mut warned, true) {
                    tracing::warn!("waiting for a worker that has {} (weights {weights})", self.model.name);
                }
                offered = self.offer(&name, window)?.then(Instant::now);
            }
            match self.step(self.broker.answer(&name))? {
                Some(Some(SliceOutcome::Recognition { words, origin })) => {
                    *locked(self.origin) = origin;
                    *locked(&self.taken) = Some(name);
                    return Ok(words.into());
                }
                Some(Some(SliceOutcome::Failed(why))) => return Err(ErrorKind::Runtime.error(why)),
                Some(None) => {}
                None => offered = None,
            }
            thread::sleep(POLL);
        }
    }

    /// Those who are asking for a slice, and the slices that are being worked on.
    fn workers(&self) -> usize {
        let count = async {
            let tasks = self.broker.tasks(&self.model.weights_key).await?;
            Ok(tasks.cached_info().num_waiting + tasks.cached_info().num_ack_pending)
        };
        self.step(count).ok().flatten().unwrap_or(0)
    }
}

impl Recognizer for Sender<'_> {
    fn limits(&self) -> Limits {
        Limits { frame: self.model.frame, batch: 1 }
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        windows.iter().map(|window| self.hear(window)).collect()
    }

    /// Enough to keep every worker busy while the slowest is waited for, and few enough that another job's slice is
    /// soon at the front.
    fn lookahead(&self) -> usize {
        (2 * self.workers() + 1).min(self.broker.most_ahead - 1)
    }

    fn expect(&self, window: &[f32]) -> Result<()> {
        self.offer(&self.name(window), window).map(drop)
    }
}

/// A job that ends, however it does, leaves no audio or words on the broker. After a crash, the next run finds its answers.
impl Drop for Sender<'_> {
    fn drop(&mut self) {
        let out = std::mem::take(&mut *locked(&self.out));
        self.broker.runtime.block_on(join_all(out.iter().map(|name| self.broker.withdraw(name))));
    }
}
