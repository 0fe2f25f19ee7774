//! The bottom of the stack: a speech model in this process.

use super::{Limits, Origin, Recognition, Recognizer, Window};
use crate::error::Result;
use crate::speech::engine::Engine;

impl Recognizer for Engine {
    fn limits(&self) -> Limits {
        Limits { frame: self.frame(), batch: self.slices_in_a_call(), calls: self.calls() }
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let words = self.words(windows)?;
        // Read afterwards, since an overflow changes the precision.
        let origin = Origin::of(self);
        Ok(words
            .into_iter()
            .map(|words| Recognition { words, origin: origin.clone(), was_halved: false })
            .collect())
    }

    fn lookahead(&self) -> usize {
        0
    }

    fn announce(&self, _: Window) -> Result<()> {
        Ok(())
    }
}

impl Origin {
    pub fn of(engine: &Engine) -> Self {
        Self { device: engine.device().to_string(), precision: engine.precision().to_owned() }
    }
}
