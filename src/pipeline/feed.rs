//! Keeping the recognizer fed: while some batches are with it, the next is read and the last is settled.
//!
//! Which slices share a batch does not depend on how fast any stage is, so neither does any word.

use std::collections::VecDeque;
use std::ops::Range;
use std::thread::Scope;

use super::listener::Listener;
use super::slice::{Slice, Slicer};
use super::tape::Clip;
use crate::error::{Error, Result};
use crate::interrupt::{self, Interrupt, Task};
use crate::recognizer::{Hints, Limits, Recognition, Recognizer, Window, recognize_all};
use crate::transcript::Word;

/// Slices, each with its words timed from the recording's start.
type Batch = Vec<(Slice, Vec<Word>)>;

pub(super) struct Feed<'scope, 'a> {
    threads: &'scope Scope<'scope, 'a>,
    recognizer: &'a dyn Recognizer,
    hints: &'a Hints,
    slicer: Slicer,
    /// Read, and not yet with the recognizer.
    waiting: VecDeque<(Cued, Clip)>,
    calls: VecDeque<Call<'scope>>,
    has_announced: bool,
    /// What stopped the reading. The calls under way end first, so that their words are in the checkpoint.
    failure: Option<Error>,
    /// Raised when this is dropped, so that a run that fails does not wait for its calls.
    abandoned: Interrupt,
}

struct Cued {
    slice: Slice,
    /// The part of its window that the model hears, if any.
    audible: Option<Range<usize>>,
}

/// A batch that is with the recognizer.
struct Call<'scope> {
    slices: Vec<Cued>,
    answers: Task<'scope, Result<Vec<Recognition>>>,
}

impl<'scope, 'a> Feed<'scope, 'a> {
    pub fn new(
        threads: &'scope Scope<'scope, 'a>,
        recognizer: &'a dyn Recognizer,
        hints: &'a Hints,
        slicer: Slicer,
    ) -> Self {
        let (waiting, calls, abandoned) = Default::default();
        Self {
            threads,
            recognizer,
            hints,
            slicer,
            waiting,
            calls,
            has_announced: false,
            failure: None,
            abandoned,
        }
    }

    /// `None` at the recording's end.
    pub fn next(&mut self, listener: &mut Listener) -> Result<Option<Batch>> {
        interrupt::check()?;
        if self.failure.is_none() {
            self.failure = self.fill(listener).err();
        }
        let Some(Call { slices, answers }) = self.calls.pop_front() else {
            return self.failure.take().map_or(Ok(None), Err);
        };
        let mut answers = answers.join()?.into_iter();
        let with_words = |Cued { slice, audible }| {
            let heard = audible.and_then(|window| Some(listener.note(&window, answers.next()?)));
            (slice, heard.unwrap_or_default())
        };
        Ok(Some(slices.into_iter().map(with_words).collect()))
    }

    /// No later slice reaches back before this sample.
    pub fn oldest_needed(&self) -> usize {
        let cued =
            self.calls.iter().flat_map(|call| &call.slices).chain(self.waiting.iter().map(|(cued, _)| cued));
        cued.map(|cued| cued.slice.window.start).fold(self.slicer.oldest_needed(), usize::min)
    }

    /// Begins as many calls as the recognizer takes, unless words are ready first.
    fn fill(&mut self, listener: &mut Listener) -> Result<()> {
        let Limits { batch, calls, .. } = self.recognizer.limits();
        let (batch, lookahead) = (batch.max(1), self.recognizer.lookahead());
        while self.calls.len() < calls.max(1) {
            while self.waiting.len() < batch + lookahead {
                if self.calls.front().is_some_and(|call| call.answers.is_finished()) {
                    return Ok(());
                }
                let Some((slice, clip)) = self.slicer.next(&mut listener.tape)? else { break };
                let audible = listener.trim(&slice.window);
                // The first is always announced: a checkpoint is named after it, and calls may overtake each other.
                if let Some(window) = audible.clone().filter(|_| lookahead > 0 || !self.has_announced) {
                    self.recognizer.announce(Window { samples: clip.get(window), hints: self.hints })?;
                    self.has_announced = true;
                }
                self.waiting.push_back((Cued { slice, audible }, clip));
            }
            if self.waiting.is_empty() {
                break;
            }
            self.begin(batch.min(self.waiting.len()))?;
        }
        Ok(())
    }

    fn begin(&mut self, count: usize) -> Result<()> {
        let (slices, clips): (Vec<_>, Vec<_>) = self.waiting.drain(..count).unzip();
        let audible = slices.iter().zip(clips).filter_map(|(cued, clip)| Some((clip, cued.audible.clone()?)));
        let (audio, recognizer, hints) = (audible.collect::<Vec<_>>(), self.recognizer, self.hints);
        let recognize = move || {
            let windows =
                audio.iter().map(|(clip, window)| Window { samples: clip.get(window.clone()), hints });
            recognize_all(recognizer, &windows.collect::<Vec<_>>())
        };
        let answers = self.abandoned.scope(|| Task::begin(self.threads, recognize))?;
        self.calls.push_back(Call { slices, answers });
        Ok(())
    }
}

impl Drop for Feed<'_, '_> {
    fn drop(&mut self) {
        self.abandoned.raise();
    }
}
