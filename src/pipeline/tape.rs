//! The part of the recording that is in memory.

use std::ops::Range;

use crate::audio::{SAMPLE_RATE, Samples};
use crate::error::Result;

pub(super) fn seconds(samples: usize) -> f64 {
    samples as f64 / SAMPLE_RATE as f64
}

/// The nearest sample. Times before the recording's start give 0.
pub(super) fn samples(seconds: f64) -> usize {
    (seconds * SAMPLE_RATE as f64).round() as usize
}

/// A moving view of a stream. Positions are samples from the recording's start.
pub(super) struct Tape<'a> {
    source: &'a mut dyn Samples,
    held: Vec<f32>,
    start: usize,
    ended: bool,
}

impl<'a> Tape<'a> {
    pub fn new(source: &'a mut dyn Samples) -> Self {
        Self { source, held: Vec::new(), start: 0, ended: false }
    }

    /// How far the recording has been read.
    pub fn end(&self) -> usize {
        self.start + self.held.len()
    }

    /// Reads up to `position`. Returns it, or the recording's end if that comes first.
    pub fn reach(&mut self, position: usize) -> Result<usize> {
        while !self.ended && self.end() < position {
            self.ended = !self.source.read(&mut self.held)?;
        }
        Ok(position.min(self.end()))
    }

    /// Samples that have been reached and not forgotten.
    pub fn get(&self, range: Range<usize>) -> &[f32] {
        &self.held[range.start - self.start..range.end - self.start]
    }

    pub fn forget_before(&mut self, position: usize) {
        let count = position.saturating_sub(self.start).min(self.held.len());
        self.held.drain(..count);
        self.start += count;
    }
}
