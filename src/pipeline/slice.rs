//! Where slices begin and end.

use std::ops::Range;

use super::pause::last_pause;
use super::plan::{CutAt, Plan};
use super::tape::{Clip, Tape, samples};
use crate::error::Result;

/// Seconds to which a short last slice is filled backwards: context enough, for less than a whole slice costs.
const FILL_TO: f64 = 30.0;

/// One slice. Positions are samples from the recording's start.
pub(super) struct Slice {
    /// Where its overlap with the slice before begins.
    pub start: usize,
    /// What the model hears. Only a last slice's window begins before `start`.
    pub window: Range<usize>,
    /// The `start` of the slice after it.
    pub next: Option<usize>,
}

/// Lays slices along a recording whose length is not known beforehand.
pub(super) struct Slicer {
    length: usize,
    first_length: usize,
    overlap: usize,
    cut: CutAt,
    frame: usize,
    next: Option<usize>,
}

impl Slicer {
    pub fn new(plan: &Plan, frame: usize) -> Self {
        Self {
            length: samples(plan.slice),
            first_length: samples(plan.first_slice.unwrap_or(plan.slice)),
            overlap: samples(plan.usable_overlap()),
            cut: plan.cut,
            frame,
            next: Some(0),
        }
    }

    /// The next slice, if any is left, read onto the tape and sealed.
    pub fn next(&mut self, tape: &mut Tape) -> Result<Option<(Slice, Clip)>> {
        let Some(start) = self.next else { return Ok(None) };
        let slice = self.slice_at(start, tape)?;
        self.next = slice.next;
        let clip = tape.seal(&slice.window, slice.next.unwrap_or(slice.window.end));
        Ok(Some((slice, clip)))
    }

    /// No later slice reaches back before this position.
    pub fn oldest_needed(&self) -> usize {
        self.next.map_or(usize::MAX, |next| next.saturating_sub(self.filled_length()))
    }

    fn filled_length(&self) -> usize {
        // Hard cuts share no audio at all.
        if self.overlap == 0 { 0 } else { self.length.min(samples(FILL_TO)) }
    }

    fn slice_at(&self, start: usize, tape: &mut Tape) -> Result<Slice> {
        let cap = start + if start == 0 { self.first_length } else { self.length };
        // One sample more tells whether anything follows.
        let reached = tape.reach(cap + 1)?;
        if reached <= cap {
            let filled = reached.saturating_sub(self.filled_length()).next_multiple_of(self.frame);
            return Ok(Slice { start, window: filled.min(start)..reached, next: None });
        }
        let end = match self.cut {
            CutAt::Fixed => cap,
            CutAt::Pause => self.end_at_pause(start..cap, tape).unwrap_or(cap),
        };
        let next = match self.overlap {
            0 => end,
            overlap => self.on_frame(end - overlap).max(start + self.frame).min(end),
        };
        Ok(Slice { start, window: start..end, next: Some(next) })
    }

    /// The end that puts the overlap's middle in the last pause of the slice's second half.
    fn end_at_pause(&self, slice: Range<usize>, tape: &Tape) -> Option<usize> {
        let from = slice.start + (slice.len() / 2).max(self.overlap);
        let to = slice.end - self.overlap / 2;
        let pause = from + last_pause(&tape.get(from.min(to)..to))?;
        Some(self.on_frame(pause) + self.overlap / 2).filter(|&end| end > slice.start + self.overlap)
    }

    fn on_frame(&self, position: usize) -> usize {
        position - position % self.frame
    }
}
