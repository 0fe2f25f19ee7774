//! Going on with shorter slices when memory runs short in the middle of a recording.

use std::sync::Once;

use super::{Limits, Recognizer};
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::{Join, Plan, handover, samples, seconds};
use crate::report::Report;
use crate::speech::WINDOW_FLOOR;
use crate::transcript::Word;

/// Hears a window that there is no memory for as two overlapping halves, and those likewise.
pub(crate) struct Halving<'a> {
    recognizer: &'a dyn Recognizer,
    report: &'a dyn Report,
    said: Once,
}

impl<'a> Halving<'a> {
    pub fn new(recognizer: &'a dyn Recognizer, report: &'a dyn Report) -> Self {
        Self { recognizer, report, said: Once::new() }
    }

    fn one(&self, window: &[f32]) -> Result<Vec<Word>> {
        Ok(self.recognize(&[window])?.concat())
    }

    fn halves(&self, window: &[f32], error: Error) -> Result<Vec<Word>> {
        if window.len() <= WINDOW_FLOOR {
            return Err(error);
        }
        let (reach, frame) = (samples(Plan::default().overlap / 2.0), self.limits().frame.max(1));
        let (start, end) = ((window.len() / 2 - reach) / frame * frame, window.len() / 2 + reach);
        let left = self.one(&window[..end])?;
        let offset = seconds(start);
        let later = |word: Word| Word { start: word.start + offset, end: word.end + offset, ..word };
        let right: Vec<_> = self.one(&window[start..])?.into_iter().map(later).collect();
        self.said.call_once(|| self.report.notice("memory ran short, so some slices were cut shorter"));
        Ok(handover::join(&left, &right, offset..seconds(end), Join::SharedWord).0)
    }
}

impl Recognizer for Halving<'_> {
    fn limits(&self) -> Limits {
        self.recognizer.limits()
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        match (self.recognizer.recognize(windows), windows) {
            (Err(error), [window]) if error.kind() == ErrorKind::Memory => {
                Ok(vec![self.halves(window, error)?])
            }
            (Err(error), _) if error.kind() == ErrorKind::Memory => {
                windows.iter().map(|window| self.one(window)).collect()
            }
            (heard, _) => heard,
        }
    }
}
