//! Keeps decoded audio at the time where a player would play it.

use std::ops::Range;

use super::{Block, LONGEST_RECORDING};

/// A jump in the timestamps of more seconds than this is a restart of the clock, or damage, and no pause, unless
/// the length that the file claims bears it out.
const LONGEST_HOLE: f64 = 600.0;

/// Seconds by which a browser, which stamps packets by the wall clock, may be late.
pub(super) const JITTER: f64 = 0.2;

/// How many packets must stay as late as the one before them, to tell a lost packet from jitter.
pub(super) const LOOKAHEAD: usize = 8;

/// Seconds. Smaller jumps come from rounding timestamps.
const ROUNDING: f64 = 0.004;

/// Seconds by which the audio may fall behind its timestamps, through holes too small to see, before that is made up.
/// More is left of a jump that was not believed. A browser's clock, which drifts, is not followed: it claims no length.
const DRIFT: Range<f64> = 0.1..1.0;

/// Follows one track's timestamps. All fields are seconds.
#[derive(Default)]
pub(super) struct Timeline {
    /// A smaller jump is jitter, unless it is about a packet long and lasts.
    tolerance: f64,
    /// The length that the file claims, or 0.
    claimed: f64,
    longest_packet: f64,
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
    pub(super) fn new(skip: f64, tolerance: f64, claimed: Option<f64>) -> Timeline {
        let claimed = claimed.filter(|&claimed| claimed <= LONGEST_RECORDING).unwrap_or(0.0);
        Timeline { skip, tolerance, claimed, ..Timeline::default() }
    }

    /// Notes a packet of `length` stamped `time`, and returns the length of the hole before it. `later` are the
    /// timestamps of the packets after it.
    pub(super) fn hole_before(&mut self, time: f64, length: f64, later: impl Iterator<Item = f64>) -> f64 {
        let (by_last, by_all) = self.expected.unwrap_or((time, time));
        self.longest_packet = self.longest_packet.max(length);
        // A packet counts as late only by both forecasts. The first alone would take jitter for a hole, and the
        // second alone would take a clock that drifts for one.
        let due = by_last.max(by_all);
        // After jitter the next packets catch up, and after a loss they do not.
        let settled =
            (1..=LOOKAHEAD).zip(later).map(|(n, later)| later - n as f64 * length).fold(time, f64::min);
        let jump = if time - due > self.tolerance {
            time - due
        } else if self.heard > 0.0 && settled - due > ROUNDING.max(0.6 * self.longest_packet) {
            // By the second forecast, so that the rounding of many holes does not add up.
            (settled - by_all).min(settled - by_last + ROUNDING)
        } else if self.claimed > 0.0 && DRIFT.contains(&(settled - by_all)) {
            settled - by_all
        } else {
            0.0
        };
        // A small file may not grow into days of silence, unless it says that it is so long.
        let is_modest = jump <= LONGEST_HOLE && self.filled + jump <= LONGEST_HOLE + 20.0 * self.heard;
        let hole = if is_modest || self.heard + self.filled + jump <= self.claimed { jump } else { 0.0 };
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
