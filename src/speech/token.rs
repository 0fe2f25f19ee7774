//! What a decoder emits, and how it is picked from a row of logits.

/// Logits that are looked at side by side.
const LANES: usize = 16;

/// One vocabulary entry, placed in a window.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Token {
    pub id: usize,
    /// The output frame at which it begins.
    pub frame: usize,
    /// In output frames. A TDT model may say 0, or reach past the window's end.
    pub duration: usize,
    pub probability: f32,
}

/// The position of the largest logit, the first of equals. `None` if any is not finite.
pub(crate) fn most_likely(logits: &[f32]) -> Option<usize> {
    // Independent lanes let the compiler use vector instructions. `0 * x` is NaN unless x is finite.
    let (mut largest, mut poison) = ([f32::MIN; LANES], [0.0_f32; LANES]);
    let mut fold = |row: &[f32]| {
        for ((largest, poison), &logit) in largest.iter_mut().zip(&mut poison).zip(row) {
            *largest = if logit > *largest { logit } else { *largest };
            *poison += 0.0 * logit;
        }
    };
    let (rows, rest) = logits.as_chunks::<LANES>();
    rows.iter().for_each(|row| fold(row));
    fold(rest);
    if poison.iter().any(|lane| lane.is_nan()) {
        return None;
    }
    let largest = largest.into_iter().fold(f32::MIN, f32::max);
    // A row is searched without an early exit, so that this is vector code too.
    let holds_it = |row: &[f32; LANES]| row.iter().fold(false, |found, &logit| found | (logit == largest));
    let before = LANES * rows.iter().position(holds_it).unwrap_or(rows.len());
    Some(before + logits[before..].iter().position(|&logit| logit == largest)?)
}

/// The softmax of `logits` at `best`, which is the largest.
pub(crate) fn probability(logits: &[f32], best: usize) -> f32 {
    (logits[best] - log_sum_exp(logits, best)).exp()
}

/// The logarithm of the softmax's denominator. `best` is the largest.
pub(crate) fn log_sum_exp(logits: &[f32], best: usize) -> f32 {
    // Nearly all of a trained model's logits are so far down that 8,000 of them add less than 2e-5.
    const NEGLIGIBLE: f32 = -20.0;
    let largest = logits[best];
    let matters = |logit: &f32| logit - largest > NEGLIGIBLE;
    let (rows, rest) = logits.as_chunks::<LANES>();
    let rows = rows.iter().filter(|row| row.iter().fold(false, |any, logit| any | matters(logit)));
    let gaps = rows.flatten().chain(rest).filter(|logit| matters(logit)).map(|logit| logit - largest);
    largest + gaps.map(f32::exp).sum::<f32>().ln()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn the_pick_is_the_first_peak_of_the_softmax(logits in prop::collection::vec(-40_i8..40, 1..100)) {
            let peak = logits.iter().position(|logit| Some(logit) == logits.iter().max()).unwrap();
            let logits: Vec<f32> = logits.into_iter().map(f32::from).collect();
            prop_assert_eq!(most_likely(&logits), Some(peak));
            let exp = |logit: &f32| f64::from(*logit).exp();
            let exact = exp(&logits[peak]) / logits.iter().map(exp).sum::<f64>();
            prop_assert!((f64::from(probability(&logits, peak)) - exact).abs() < 1e-5);
        }
    }

    #[test]
    fn a_logit_that_is_not_finite_is_noticed_anywhere() {
        for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            for at in 0..35 {
                let mut logits = [1.0; 35];
                logits[at] = bad;
                assert_eq!(most_likely(&logits), None);
            }
        }
    }
}
