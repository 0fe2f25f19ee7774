//! The longest slice and largest batch that fit a number of bytes.

use crate::audio::SAMPLE_RATE;
use crate::speech::WINDOW_FLOOR;
use crate::speech::model::Cost;

#[derive(Debug, Clone, Copy)]
pub(super) struct Fit {
    /// In one window.
    pub samples: usize,
    pub batch: usize,
    pub cost: Cost,
}

/// Smaller batches come first, since they change no word; then shorter slices, in whole seconds. If nothing fits
/// this gives the smallest, whose lease will be refused with its size.
pub(super) fn largest(cost: impl Fn(usize, usize) -> Cost, samples: usize, batch: usize, bytes: u64) -> Fit {
    let fit = |(samples, batch)| Fit { samples, batch, cost: cost(samples, batch) };
    let batches = (1..=batch).rev().map(|batch| (samples, batch));
    let slices = (WINDOW_FLOOR..samples).step_by(SAMPLE_RATE).rev().map(|samples| (samples, 1));
    let found = batches.chain(slices).map(fit).find(|fit| fit.cost.total() <= bytes);
    found.unwrap_or_else(|| fit((samples.min(WINDOW_FLOOR), 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_shrink_before_slices_do() {
        let cost = |samples: usize, batch: usize| Cost {
            resident: 1000,
            working: (samples / SAMPLE_RATE * batch) as u64,
        };
        for (wanted, bytes, expected) in [
            (120, 9999, (120, 4)),
            (120, 1479, (120, 3)),
            (120, 1120, (120, 1)),
            (120, 1119, (119, 1)),
            (120, 1010, (10, 1)),
            (120, 5, (10, 1)),
            (6, 5, (6, 1)),
        ] {
            let fit = largest(cost, wanted * SAMPLE_RATE, 4, bytes);
            assert_eq!((fit.samples / SAMPLE_RATE, fit.batch), expected, "{wanted} s in {bytes}");
        }
    }
}
