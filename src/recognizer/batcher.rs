//! Batches that several recordings share, so that short files fill a GPU as a long one does.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::{Limits, OwnedWindow, Recognition, Recognizer, Window, recognize_one};
use crate::error::{ErrorKind, Result};
use crate::fifo_lock::FifoLock;
use crate::interrupt;
use crate::lock::locked;

/// How often a caller whose window another is running looks at the queue, and at its own interrupt.
const PATIENCE: Duration = Duration::from_millis(100);

/// A recognizer for several threads, which get its lock in order of arrival, for one call each. So a short recording
/// never waits for the whole of a long one. As many have the lock at once as the model takes calls.
///
/// It has no thread of its own and never waits for a batch to fill. A caller that finds the model busy leaves its
/// windows in a common queue. Whoever gets the lock next runs that queue in batches, the others' windows too, until
/// its own are done.
pub(crate) struct Batcher<R> {
    inner: R,
    queue: Mutex<VecDeque<Queued>>,
    fifo: FifoLock,
}

struct Queued {
    /// Dead once its caller has left, however that came about. The window is then dropped unheard.
    call: Weak<()>,
    window: OwnedWindow,
    reply: Sender<Result<Recognition>>,
}

impl<R: Recognizer> Batcher<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, queue: Mutex::default(), fifo: FifoLock::default() }
    }

    pub fn inner(&self) -> &R {
        &self.inner
    }

    #[cfg(test)]
    pub fn queued(&self) -> usize {
        locked(&self.queue).len()
    }

    #[cfg(test)]
    pub fn waiting(&self) -> usize {
        self.fifo.waiting()
    }

    fn enqueue(&self, window: Window, call: &Arc<()>) -> Receiver<Result<Recognition>> {
        let (reply, answer) = channel();
        locked(&self.queue).push_back(Queued { call: Arc::downgrade(call), window: window.into(), reply });
        answer
    }

    fn drop_abandoned(&self) {
        locked(&self.queue).retain(|queued| queued.call.strong_count() > 0);
    }

    /// Runs batches until `answer` has come. Only whoever holds the lock may call this.
    fn work_for(&self, answer: &Receiver<Result<Recognition>>) -> Result<Recognition> {
        loop {
            // With nothing in the queue, another holder of the lock has the window, and may yet put it back.
            let patience = if locked(&self.queue).is_empty() { PATIENCE } else { Duration::ZERO };
            match answer.recv_timeout(patience) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => interrupt::check().and_then(|()| self.run_batch())?,
                // The thread that had taken the window panicked.
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ErrorKind::Runtime.error("the model failed on a batch that this file was in"));
                }
            }
        }
    }

    /// Answers the windows at the front of the queue. It fails only if this thread is interrupted, which is no
    /// concern of the other recordings: their windows then go back, for the next holder of the lock.
    fn run_batch(&self) -> Result<()> {
        self.drop_abandoned();
        let size = self.limits().batch.max(1);
        let mut batch: VecDeque<_> = {
            let mut queue = locked(&self.queue);
            std::iter::from_fn(|| queue.pop_front()).take(size).collect()
        };
        let windows: Vec<_> = batch.iter().map(|queued| queued.window.as_window()).collect();
        let together = (windows.len() > 1).then(|| self.inner.recognize(&windows).ok()).flatten();
        let mut together = together.into_iter().flatten();
        while let Some(queued) = batch.pop_front() {
            // After a failure each goes alone, so that only the culprit's recording fails.
            match together.next().map_or_else(|| recognize_one(&self.inner, queued.window.as_window()), Ok) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    let mut queue = locked(&self.queue);
                    batch.into_iter().rev().chain([queued]).for_each(|queued| queue.push_front(queued));
                    return Err(error);
                }
                outcome => drop(queued.reply.send(outcome)),
            }
        }
        Ok(())
    }
}

impl<R: Recognizer> Recognizer for Batcher<R> {
    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        self.drop_abandoned();
        // A full batch has nothing to gain from the queue, nor has a caller that is alone. Both are spared the copy.
        let Limits { batch, calls, .. } = self.limits();
        let is_full = windows.len() >= batch;
        let guard =
            if is_full { Some(self.fifo.lock_among(calls)?) } else { self.fifo.try_lock_among(calls) };
        if guard.is_some() {
            return self.inner.recognize(windows);
        }
        let call = Arc::new(());
        let answers: Vec<_> = windows.iter().map(|&window| self.enqueue(window, &call)).collect();
        let _guard = self.fifo.lock_among(calls)?;
        answers.iter().map(|answer| self.work_for(answer)).collect()
    }

    fn lookahead(&self) -> usize {
        self.inner.lookahead()
    }

    fn announce(&self, window: Window) -> Result<()> {
        self.inner.announce(window)
    }
}
