//! The frames in which speakers are told apart: the segmentation model's, of about 17 ms.

use std::ops::Range;

use crate::audio::SAMPLE_RATE;

/// Samples from one frame to the next.
pub(super) const HOP: usize = 270;

/// Where the first frame begins. Each stands for the middle of the 991 samples that it sees.
const OFFSET: usize = 360;

/// The sample at which a frame begins.
pub(super) const fn sample(frame: usize) -> usize {
    frame * HOP + OFFSET
}

/// The whole frames in so many samples.
pub(super) const fn within(samples: usize) -> usize {
    samples.saturating_sub(OFFSET) / HOP
}

/// The moment at which a frame begins.
pub(super) fn time(frame: usize) -> f64 {
    sample(frame) as f64 / SAMPLE_RATE as f64
}

/// The frame that begins nearest to a moment.
pub(super) fn at(time: f64) -> usize {
    ((time * SAMPLE_RATE as f64 - OFFSET as f64) / HOP as f64).round() as usize
}

/// How long so many frames last.
pub(super) fn seconds(frames: usize) -> f32 {
    (frames * HOP) as f32 / SAMPLE_RATE as f32
}

/// So many equal parts of a range.
pub(super) fn divided(whole: Range<usize>, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let edge = move |part: usize| whole.start + whole.len() * part / parts;
    (0..parts).map(move |part| edge(part)..edge(part + 1))
}

/// The frames in so many milliseconds.
pub(super) const fn in_millis(millis: usize) -> usize {
    millis * SAMPLE_RATE / 1000 / HOP
}
