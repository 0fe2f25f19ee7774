//! The part of the recording that is in memory.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::audio::{SAMPLE_RATE, Samples};
use crate::error::Result;

/// Samples of room beyond the last slice's length, so that the next is read without being moved.
const SPARE: usize = 2 * SAMPLE_RATE;

pub(super) fn seconds(samples: usize) -> f64 {
    samples as f64 / SAMPLE_RATE as f64
}

/// The nearest sample. Times before the recording's start give 0.
pub(super) fn samples(seconds: f64) -> usize {
    (seconds * SAMPLE_RATE as f64).round() as usize
}

/// A moving view of a stream. Positions are samples from the recording's start.
///
/// A slice that has been read is sealed where it lies, so that another thread can use it while reading goes on.
pub(super) struct Tape<'a> {
    source: &'a mut dyn Samples,
    /// In order. Each reaches to the start of the next, or further, and the last to that of `open`.
    sealed: VecDeque<Clip>,
    /// What is being read into, and where it starts.
    open: Vec<f32>,
    start: usize,
    ended: bool,
}

#[cfg(test)]
thread_local! {
    /// The most samples that a tape of this thread has held at once.
    pub(super) static MOST_HELD: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// Samples that stay as they are. Clones share them.
#[derive(Clone)]
pub(super) struct Clip {
    start: usize,
    samples: Arc<Vec<f32>>,
}

impl Clip {
    pub fn get(&self, range: Range<usize>) -> &[f32] {
        &self.samples[range.start - self.start..range.end - self.start]
    }

    fn end(&self) -> usize {
        self.start + self.samples.len()
    }

    fn holds(&self, range: &Range<usize>) -> bool {
        self.start <= range.start && range.end <= self.end()
    }
}

impl<'a> Tape<'a> {
    pub fn new(source: &'a mut dyn Samples) -> Self {
        Self { source, sealed: VecDeque::new(), open: Vec::new(), start: 0, ended: false }
    }

    /// How far the recording has been read.
    pub fn end(&self) -> usize {
        self.start + self.open.len()
    }

    /// Reads up to `position`. Returns it, or the recording's end if that comes first.
    pub fn reach(&mut self, position: usize) -> Result<usize> {
        while !self.ended && self.end() < position {
            self.ended = !self.source.read(&mut self.open)?;
        }
        #[cfg(test)]
        {
            let sealed: usize = self.sealed.iter().map(|clip| clip.samples.len()).sum();
            MOST_HELD.set(MOST_HELD.get().max(sealed + self.open.len()));
        }
        Ok(position.min(self.end()))
    }

    /// Samples that have been reached and not forgotten. They are copied only if they lie across a seal.
    pub fn get(&self, range: Range<usize>) -> Cow<'_, [f32]> {
        if range.start >= self.start {
            return self.open[range.start - self.start..range.end - self.start].into();
        }
        if let Some(clip) = self.sealed.iter().find(|clip| clip.holds(&range)) {
            return clip.get(range).into();
        }
        let (mut joined, mut at) = (Vec::with_capacity(range.len()), range.start);
        for clip in &self.sealed {
            let end = clip.end().min(range.end);
            if at < end {
                joined.extend_from_slice(clip.get(at..end));
                at = end;
            }
        }
        if at < range.end {
            joined.extend_from_slice(&self.open[at - self.start..range.end - self.start]);
        }
        joined.into()
    }

    /// Seals all that has been read, and gives a clip that holds `window`. The next will start at `next`, within it.
    pub fn seal(&mut self, window: &Range<usize>, next: usize) -> Clip {
        let mut rest = Vec::with_capacity(if self.ended { 0 } else { self.open.len() + SPARE });
        rest.extend_from_slice(&self.open[next - self.start..]);
        let samples = Arc::new(std::mem::replace(&mut self.open, rest));
        let clip = Clip { start: std::mem::replace(&mut self.start, next), samples };
        self.sealed.push_back(clip.clone());
        if clip.holds(window) {
            return clip;
        }
        Clip { start: window.start, samples: Arc::new(self.get(window.clone()).into_owned()) }
    }

    /// Lets go of what lies before `position`.
    pub fn forget_before(&mut self, position: usize) {
        while self.sealed.front().is_some_and(|clip| clip.end() <= position) {
            self.sealed.pop_front();
        }
        // One that is still being heard cannot be shortened, and will be at a later call.
        if let Some(Clip { start, samples }) = self.sealed.front_mut().filter(|clip| clip.start < position)
            && let Some(samples) = Arc::get_mut(samples)
        {
            samples.drain(..position - std::mem::replace(start, position));
            samples.shrink_to_fit();
        }
    }
}
