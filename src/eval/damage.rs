//! Whether errors gather at the cuts between slices.

use std::ops::Range;

use serde::Serialize;

use crate::transcript::Cut;

/// Seconds around a cut by which every way of cutting is judged.
pub(super) const WIDE: f64 = 4.0;

/// Seconds around the handover itself. This flatters a handover at a shared word, which is seldom wrong.
pub(super) const NARROW: f64 = 1.0;

/// Which windows of one length hold a word error.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Damage {
    /// The length of each window in seconds.
    pub window: f64,
    /// One for each of the transcript's cuts, in order.
    pub cuts: Vec<bool>,
    /// One for each window that fits between the cuts' windows, laid end to end, in order.
    pub background: Vec<bool>,
}

impl Damage {
    /// Judges each cut by a window of [`WIDE`] seconds. The window is centred on an overlap that is no longer
    /// than that. In a longer overlap it lies as near the handover as it can. `errors` are times, in order.
    pub(super) fn wide(cuts: &[Cut], errors: &[f64], duration: f64) -> Self {
        let start = |cut: &Cut| {
            if cut.overlap_end - cut.overlap_start > WIDE {
                (cut.time - WIDE / 2.0).min(cut.overlap_end - WIDE).max(cut.overlap_start)
            } else {
                (cut.overlap_start + cut.overlap_end - WIDE) / 2.0
            }
        };
        Self::measure(cuts.iter().map(start).collect(), WIDE, errors, duration)
    }

    /// Judges each cut by the [`NARROW`] seconds around its handover.
    pub(super) fn narrow(cuts: &[Cut], errors: &[f64], duration: f64) -> Self {
        Self::measure(cuts.iter().map(|cut| cut.time - NARROW / 2.0).collect(), NARROW, errors, duration)
    }

    fn measure(mut starts: Vec<f64>, window: f64, errors: &[f64], duration: f64) -> Self {
        let damaged = |start: f64| {
            errors
                .get(errors.partition_point(|&time| time < start))
                .is_some_and(|&time| time < start + window)
        };
        let cuts = starts.iter().map(|&start| damaged(start)).collect();
        starts.sort_by(f64::total_cmp);
        let mut background = Vec::new();
        let mut from = 0.0f64;
        for start in starts.into_iter().chain([duration]) {
            background.extend(tiles(from..start.min(duration), window).map(damaged));
            from = from.max(start + window);
        }
        Self { window, cuts, background }
    }

    /// The share of cuts that are damaged, if there are any cuts.
    pub fn cut_rate(&self) -> Option<f64> {
        share(&self.cuts)
    }

    /// The share of the other windows that hold an error, if there are any.
    pub fn background_rate(&self) -> Option<f64> {
        share(&self.background)
    }
}

/// The starts of the whole windows that fit in `stretch`. One that misses by a rounding error fits.
fn tiles(stretch: Range<f64>, window: f64) -> impl Iterator<Item = f64> {
    let count = ((stretch.end - stretch.start) / window + 1e-6) as usize;
    (0..count).map(move |index| stretch.start + index as f64 * window)
}

fn share(windows: &[bool]) -> Option<f64> {
    let damaged = windows.iter().filter(|&&damaged| damaged).count();
    (!windows.is_empty()).then(|| damaged as f64 / windows.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript::Handover;

    fn cut(overlap_start: f64, time: f64, overlap_end: f64) -> Cut {
        Cut { time, overlap_start, overlap_end, how: Handover::Time, word: None }
    }

    #[test]
    fn each_kind_of_cut_is_judged_on_four_seconds() {
        let cases = [
            ("overlap", cut(16.0, 16.5, 20.0), 16.0),
            ("hard", cut(20.0, 20.0, 20.0), 18.0),
            ("short overlap", cut(18.0, 18.1, 20.0), 17.0),
            ("long overlap", cut(5.0, 12.0, 20.0), 10.0),
            ("long overlap, late handover", cut(5.0, 19.5, 20.0), 16.0),
        ];
        for (name, cut, start) in cases {
            let judged = [-0.01, 0.01, 3.99, 4.01]
                .map(|offset| Damage::wide(std::slice::from_ref(&cut), &[start + offset], 40.0).cuts[0]);
            assert_eq!(judged, [false, true, true, false], "{name}");
        }
    }

    #[test]
    fn the_background_leaves_out_the_cuts() {
        let (cuts, errors) = ([cut(9.0, 12.0, 13.0)], [1.0, 10.0, 18.0]);
        let wide = Damage::wide(&cuts, &errors, 22.0);
        assert_eq!(wide.background, [true, false, false, true]);
        assert_eq!((wide.cut_rate(), wide.background_rate()), (Some(1.0), Some(0.5)));
        let narrow = Damage::narrow(&cuts, &errors, 22.0);
        assert_eq!((narrow.cut_rate(), narrow.background_rate()), (Some(0.0), Some(3.0 / 20.0)));
        assert_eq!(Damage::wide(&[], &[], 3.0).cut_rate(), None);
    }
}
