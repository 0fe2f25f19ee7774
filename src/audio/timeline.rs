//! Keeps decoded audio at the time where a player would play it.

use super::Block;

/// A jump in the timestamps of more seconds than this is a restart of the clock, or damage, and no pause.
const LONGEST_HOLE: f64 = 600.0;

/// Follows one track's timestamps. All fields are seconds.
#[derive(Default)]
pub(super) struct Timeline {
    /// Smaller jumps are rounding or jitter.
    tolerance: f64,
    /// Still to be dropped from the front.
    skip: f64,
    /// Two forecasts of the next packet's timestamp: the last packet's plus its length, and the first packet's plus
    /// all the audio and silence since.
    expected: Option<(f64, f64)>,
    /// The audio so far, and the silence that has been put into its holes.
    heard: f64,
    filled: f64,
}

impl Timeline {
    pub(super) fn new(skip: f64, tolerance: f64) -> Timeline {
        Timeline { skip, tolerance, ..Timeline::default() }
    }

    /// Notes a packet of `length` stamped `time`, and returns the length of the hole before it.
    pub(super) fn hole_before(&mut self, time: f64, length: f64) -> f64 {
        let (by_last, by_all) = self.expected.unwrap_or((time, time));
        // A packet counts as late only by both forecasts. The first alone would take jitter for a hole, and the
        // second alone would take a clock that drifts for one.
        let jump = (time - by_last).min(time - by_all);
        // A small file may not grow into days of silence.
        let believable = jump <= LONGEST_HOLE && self.filled + jump <= LONGEST_HOLE + 20.0 * self.heard;
        let hole = if jump > self.tolerance && believable { jump } else { 0.0 };
        self.expected = Some((time + length, by_all + hole + length));
        self.heard += length;
        self.filled += hole;
        hole
    }

    /// Drops what remains of the encoder's delay from the block's front, and `padding` frames from its end.
    pub(super) fn trim(&mut self, block: &mut Block, padding: usize) {
        block.samples.truncate(block.frames().saturating_sub(padding) * block.channels);
        let rate = f64::from(block.rate.max(1));
        let frames = ((self.skip * rate).round() as usize).min(block.frames());
        block.samples.drain(..frames * block.channels);
        self.skip -= frames as f64 / rate;
    }
}

/// The silence to put before a track that starts `wait` seconds after its video.
pub(super) fn late_start(wait: f64) -> f64 {
    if (0.0..=LONGEST_HOLE).contains(&wait) { wait } else { 0.0 }
}
