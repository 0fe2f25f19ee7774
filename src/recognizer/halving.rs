//! Going on with shorter windows when memory runs short in the middle of a recording.

use std::ops::Range;

use super::{Limits, Recognition, Recognizer, Window, recognize_one};
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::speech::WINDOW_FLOOR;
use crate::transcript::Word;

/// Samples by which each half reaches past the middle, so that they overlap by 4 s as slices do.
const REACH: usize = 2 * SAMPLE_RATE;

/// Makes one sequence of the earlier half's words and the later's, given the seconds that they share. That is the
/// pipeline's handover, which lies above this layer.
type JoinHalves = fn(&[Word], &[Word], Range<f64>) -> Vec<Word>;

/// Hears a window that there is no memory for as two overlapping halves, and those likewise.
pub(crate) struct Halving<'a> {
    pub inner: &'a dyn Recognizer,
    pub join: JoinHalves,
}

impl Halving<'_> {
    fn in_halves(&self, window: Window) -> Result<Recognition> {
        let (middle, frame) = (window.samples.len() / 2, self.limits().frame.max(1));
        let (start, end) = ((middle - REACH) / frame * frame, middle + REACH);
        let earlier = recognize_one(self, Window { samples: &window.samples[..end], ..window })?;
        let mut later = recognize_one(self, Window { samples: &window.samples[start..], ..window })?;
        let [offset, overlap_end] = [start, end].map(|samples| samples as f64 / SAMPLE_RATE as f64);
        for word in &mut later.words {
            word.start += offset;
            word.end += offset;
        }
        let words = (self.join)(&earlier.words, &later.words, offset..overlap_end);
        Ok(Recognition { words, origin: later.origin, was_halved: true })
    }
}

impl Recognizer for Halving<'_> {
    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let shortage = match self.inner.recognize(windows) {
            Err(error) if error.kind() == ErrorKind::Memory => error,
            other => return other,
        };
        match *windows {
            [window] if window.samples.len() <= WINDOW_FLOOR => Err(shortage),
            [window] => Ok(vec![self.in_halves(window)?]),
            _ => windows.iter().map(|&window| recognize_one(self, window)).collect(),
        }
    }

    fn lookahead(&self) -> usize {
        self.inner.lookahead()
    }

    fn announce(&self, window: Window) -> Result<()> {
        self.inner.announce(window)
    }
}
