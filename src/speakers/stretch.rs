//! Cutting a stream of samples into the stretches that the models take at a time.

use std::ops::Range;

use super::frame::{self, HOP};
use crate::digest::{Key, bulk_digest};

/// Samples and frames in one of the segmentation's windows, and frames from one window to the next.
pub(super) const WINDOW: usize = 160_000;
pub(super) const WINDOW_FRAMES: usize = 589;
pub(super) const STEP: usize = 450;

/// Windows in a stretch.
const WINDOWS: usize = 4;
/// Frames from one stretch to the next: about 30 s.
const ADVANCE: usize = WINDOWS * STEP;
/// Its samples. It shares about 2 s with the next, so that both have context for the frames that they answer for.
const LENGTH: usize = (WINDOWS - 1) * STEP * HOP + WINDOW;
/// The frames at its start that the stretch before answers for.
const MARGIN: usize = (WINDOW_FRAMES - STEP) / 2;

pub(crate) struct Stretch<'a> {
    pub(super) samples: &'a [f32],
    /// The frame of the recording at which they begin.
    pub(super) first: usize,
    /// The frames that it answers for, counted from there.
    pub(super) own: Range<usize>,
}

impl Stretch<'_> {
    /// The name that its pieces are stored under.
    pub fn digest(&self) -> String {
        let place = format!("{} {} {}", self.first, self.own.start, self.own.end);
        Key::default().with(place).with(bulk_digest(bytemuck::cast_slice(self.samples))).finish()
    }
}

/// Holds less than two stretches, however much it is given at a time.
#[derive(Default)]
pub(crate) struct Cutter {
    samples: Vec<f32>,
    first: usize,
}

impl Cutter {
    /// A short recording as one stretch.
    pub fn whole(samples: &[f32]) -> Stretch<'_> {
        Stretch { samples, first: 0, own: 0..frame::within(samples.len()) }
    }

    /// Shows `take` each stretch that these samples complete.
    pub fn push<E>(
        &mut self,
        samples: &[f32],
        mut take: impl FnMut(Stretch) -> Result<(), E>,
    ) -> Result<(), E> {
        for part in samples.chunks(ADVANCE * HOP) {
            self.samples.extend_from_slice(part);
            if self.samples.len() > LENGTH {
                take(self.stretch(LENGTH, MARGIN + ADVANCE))?;
                self.samples.drain(..ADVANCE * HOP);
                self.first += ADVANCE;
            }
        }
        Ok(())
    }

    /// What is left at the end.
    pub fn last(&self) -> Stretch<'_> {
        self.stretch(self.samples.len(), frame::within(self.samples.len()))
    }

    fn stretch(&self, length: usize, end: usize) -> Stretch<'_> {
        let start = if self.first == 0 { 0 } else { MARGIN };
        Stretch { samples: &self.samples[..length], first: self.first, own: start..end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_frame_belongs_to_one_stretch_however_the_samples_arrive() {
        for length in [0, 100, LENGTH, LENGTH + 1, 3 * LENGTH + 77] {
            let samples: Vec<_> = (0..length).map(|at| at as f32).collect();
            let cut = |size: usize| {
                let (mut cutter, mut digests, mut next) = (Cutter::default(), Vec::new(), 0);
                let mut take = |stretch: Stretch| {
                    assert_eq!(stretch.first + stretch.own.start, next);
                    assert!(stretch.samples == &samples[stretch.first * HOP..][..stretch.samples.len()]);
                    next = stretch.first + stretch.own.end;
                    digests.push(stretch.digest());
                    Ok::<(), ()>(())
                };
                samples.chunks(size).for_each(|part| cutter.push(part, &mut take).unwrap());
                take(cutter.last()).unwrap();
                assert_eq!(next, frame::within(length));
                digests
            };
            assert_eq!(cut(4001), cut(usize::MAX));
        }
    }
}
