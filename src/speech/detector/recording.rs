//! The speech in a whole recording, found a minute at a time.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Silero;
use crate::audio::{Recording, SAMPLE_RATE, Samples};
use crate::error::Result;
use crate::report::Quiet;
use crate::speech::SpeechDetector;

impl Silero {
    /// The stretches of a recording that hold speech, in seconds.
    pub fn speech_in_file(&self, path: &Path) -> Result<Vec<Range<f64>>> {
        let mut recording = Recording::open(path, Arc::new(Quiet))?;
        let (mut found, mut block, mut offset) = (Vec::new(), Vec::new(), 0);
        loop {
            let more = recording.read(&mut block)?;
            if block.len() >= 60 * SAMPLE_RATE || !more {
                let seconds = |sample: usize| (offset + sample) as f64 / SAMPLE_RATE as f64;
                found.extend(self.speech(&block)?.iter().map(|span| seconds(span.start)..seconds(span.end)));
                offset += block.len();
                block.clear();
            }
            if !more {
                return Ok(found);
            }
        }
    }
}
