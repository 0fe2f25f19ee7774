//! Batches that several recordings share, so that short files fill a GPU as a long one does.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

use super::fifo::FifoLock;
use super::{Limits, Recognizer};
use crate::error::{ErrorKind, Result};
use crate::lock::locked;
use crate::transcript::Word;

/// A recognizer for several threads. Whichever is first runs the windows that have gathered, the others' too.
pub(crate) struct Batcher<'a> {
    recognizer: &'a dyn Recognizer,
    gathered: Mutex<VecDeque<Request>>,
    fifo: FifoLock,
}

struct Request {
    window: Vec<f32>,
    reply: Sender<Result<Vec<Word>>>,
}

impl<'a> Batcher<'a> {
    pub fn new(recognizer: &'a dyn Recognizer) -> Self {
        Self { recognizer, gathered: Mutex::default(), fifo: FifoLock::default() }
    }

    #[cfg(test)]
    pub fn gathered(&self) -> usize {
        locked(&self.gathered).len()
    }

    /// False if nothing has gathered.
    fn run_batch(&self) -> bool {
        let mut gathered = locked(&self.gathered);
        let count = gathered.len().min(self.limits().batch.max(1));
        let batch: Vec<_> = gathered.drain(..count).collect();
        drop(gathered);
        let windows: Vec<_> = batch.iter().map(|request| &request.window[..]).collect();
        let shared = (count > 1).then(|| self.recognizer.recognize(&windows).ok()).flatten();
        let mut shared = shared.into_iter().flatten();
        for Request { window, reply } in &batch {
            // After a failure each goes alone, so that only the culprit's recording fails.
            let alone = || Ok(self.recognizer.recognize(&[window])?.concat());
            let _ = reply.send(shared.next().map_or_else(alone, Ok));
        }
        count > 0
    }
}

impl Recognizer for Batcher<'_> {
    fn limits(&self) -> Limits {
        self.recognizer.limits()
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        // A full batch has nothing to gain, and is spared the copy.
        if windows.len() >= self.limits().batch {
            let _guard = self.fifo.lock()?;
            return self.recognizer.recognize(windows);
        }
        let request = |window: &&[f32]| {
            let (reply, answer) = channel();
            locked(&self.gathered).push_back(Request { window: window.to_vec(), reply });
            answer
        };
        let answers: Vec<_> = windows.iter().map(request).collect();
        let _guard = self.fifo.lock()?;
        let mut words = Vec::new();
        while let Some(answer) = answers.get(words.len()) {
            match answer.try_recv() {
                Ok(heard) => words.push(heard?),
                Err(_) if self.run_batch() => {}
                Err(_) => {
                    return Err(ErrorKind::Runtime.error("the model failed on a batch that this file was in"));
                }
            }
        }
        Ok(words)
    }
}
