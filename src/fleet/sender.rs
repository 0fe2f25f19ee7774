//! The server's end: a recognizer whose windows are heard by workers.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::broker::{Broker, NatsError};
use super::census::Party;
use super::protocol::{SliceOutcome, WorkQueue};
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::recognizer::{Limits, Recognition, Recognizer, Window};
use crate::transcriber::Transcriber;

/// How often the answer that a job needs next is asked for.
const POLL: Duration = Duration::from_millis(50);
/// How often an unanswered slice is offered again, in case the broker has lost it.
const REMINDER: Duration = Duration::from_secs(15);

/// For one job.
pub(crate) struct SliceSender<'a> {
    broker: &'a Broker,
    job: &'a str,
    transcriber: &'a Transcriber,
    queue: WorkQueue,
    /// The names of the slices that are on the broker.
    out: Mutex<HashSet<String>>,
    /// The answers that were last handed on. They stay on the broker until the checkpoint has them.
    taken: Mutex<Vec<String>>,
}

/// What came of one call to the broker.
enum Call<T> {
    Done(T),
    /// That has been logged, and the call may be made again.
    BrokerFailed,
}

impl<'a> SliceSender<'a> {
    /// Only workers that have `transcriber`'s weights get the slices.
    pub fn new(broker: &'a Broker, job: &'a str, transcriber: &'a Transcriber) -> Self {
        let queue = WorkQueue::of(&transcriber.source().key);
        Self { broker, job, transcriber, queue, out: Mutex::default(), taken: Mutex::default() }
    }

    /// Waits for `call` to end. It fails only if the job is interrupted meanwhile.
    fn call<T>(&self, call: impl Future<Output = std::result::Result<T, NatsError>>) -> Result<Call<T>> {
        let mut call = std::pin::pin!(call);
        self.broker.runtime.block_on(async {
            let ended = loop {
                interrupt::check()?;
                if let Ok(ended) = tokio::time::timeout(POLL * 4, &mut call).await {
                    break ended;
                }
            };
            let error = match ended {
                Ok(value) => return Ok(Call::Done(value)),
                Err(error) => error,
            };
            if self.broker.is_connected() {
                tracing::warn!("NATS failed, and will be tried again: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            self.broker.forget_stores().await;
            Ok(Call::BrokerFailed)
        })
    }

    fn offer(&self, name: &str, window: Window) -> Result<Call<()>> {
        locked(&self.out).insert(name.to_owned());
        self.call(async {
            let offered = self.broker.offer(name, window).await;
            self.broker.note_refusal(self.job, offered.as_ref().err());
            offered
        })
    }

    /// Offers all of the windows before it waits for any, so that as many workers can take them.
    fn recognize_together(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let names: Vec<_> = windows.iter().map(|&window| self.queue.slice_name(self.job, window)).collect();
        let earlier = std::mem::replace(&mut *locked(&self.taken), names.clone());
        for earlier in earlier.iter().filter(|earlier| !names.contains(earlier)) {
            locked(&self.out).remove(earlier);
            self.call(self.broker.withdraw(earlier))?;
        }
        let named = || names.iter().zip(windows);
        let offers = named().map(|(name, &window)| self.offer(name, window)).collect::<Result<Vec<_>>>()?;
        let answer = |((name, &window), offer): ((&String, _), _)| {
            self.wait_for(name, window, matches!(offer, Call::Done(())))
        };
        named().zip(offers).map(answer).collect()
    }

    fn wait_for(&self, name: &str, window: Window, is_offered: bool) -> Result<Recognition> {
        let (mut offered, mut explained) = (is_offered.then(Instant::now), None);
        loop {
            if offered.is_none_or(|time| time.elapsed() > REMINDER) {
                if offered.is_some() && self.workers() == 0 {
                    self.explain_wait(&mut explained);
                }
                offered = matches!(self.offer(name, window)?, Call::Done(())).then(Instant::now);
            }
            match self.call(self.broker.answer(name))? {
                Call::Done(Some(SliceOutcome::Recognized(recognition))) => return Ok(recognition),
                Call::Done(Some(SliceOutcome::Failed(why))) => return Err(ErrorKind::Runtime.error(why)),
                Call::Done(None) => {}
                Call::BrokerFailed => offered = None,
            }
            thread::sleep(POLL);
        }
    }

    /// Logs why no worker takes the slice, unless that is what it said `last`.
    fn explain_wait(&self, last: &mut Option<String>) {
        let (model, weights) = (&self.transcriber.source().name, &self.queue.weights);
        let strangers = self.broker.runtime.block_on(self.broker.strangers(&self.queue, Party::Workers));
        let others = strangers.map_or(String::new(), |how| format!("; there are only workers {how}"));
        let line = format!("waiting for a worker that has {model} (weights {weights}){others}");
        if last.replace(line.clone()).as_ref() != Some(&line) {
            tracing::warn!("{line}");
        }
    }

    /// About how many workers there are: those who are asking for a slice, and one for each slice that is in hand.
    fn workers(&self) -> usize {
        let count = async {
            let tasks = self.broker.tasks(&self.queue).await?;
            Ok(tasks.cached_info().num_waiting + tasks.cached_info().num_ack_pending)
        };
        match self.call(count) {
            Ok(Call::Done(count)) => count,
            Ok(Call::BrokerFailed) | Err(_) => 0,
        }
    }
}

impl Recognizer for SliceSender<'_> {
    fn limits(&self) -> Limits {
        Limits { batch: 1, calls: 1, ..self.transcriber.recognizer().limits() }
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let groups = windows.chunks(self.broker.most_ahead).map(|group| self.recognize_together(group));
        Ok(groups.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Enough to keep every worker busy while the slowest is waited for, and few enough that another job's slice is
    /// soon at the front.
    fn lookahead(&self) -> usize {
        (2 * self.workers() + 1).min(self.broker.most_ahead - 1)
    }

    fn announce(&self, window: Window) -> Result<()> {
        self.offer(&self.queue.slice_name(self.job, window), window).map(drop)
    }
}

/// A job that ends, however it does, leaves no audio or words on the broker. After a crash, the next run finds its answers.
impl Drop for SliceSender<'_> {
    fn drop(&mut self) {
        self.broker.note_refusal(self.job, None);
        let out = std::mem::take(&mut *locked(&self.out));
        self.broker.runtime.block_on(join_all(out.iter().map(|name| self.broker.withdraw(name))));
    }
}
