//! For tests: a recognizer that has only to say which words it hears.

use super::{Limits, Origin, Recognition, Recognizer, Window};
use crate::error::Result;
use crate::transcript::Word;

pub(crate) trait Fake: Send + Sync {
    fn shape(&self) -> Limits;

    fn hear(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>>;
}

impl<T: Fake> Recognizer for T {
    fn limits(&self) -> Limits {
        self.shape()
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let recognition = |words| Recognition { words, origin: Origin::default(), was_halved: false };
        Ok(self.hear(windows)?.into_iter().map(recognition).collect())
    }

    fn lookahead(&self) -> usize {
        0
    }

    fn announce(&self, _: Window) -> Result<()> {
        Ok(())
    }
}
