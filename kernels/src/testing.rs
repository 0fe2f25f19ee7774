//! What the tests share.

use crate::{Cpu, Form, ScopedThreads};

/// Repeatable values, spread evenly from -1 to 1.
pub(crate) fn noise(seed: u64, count: usize) -> Vec<f32> {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    std::iter::repeat_with(next).take(count).collect()
}

/// How far `other` is from `reference`, as a share of the reference's size.
pub(crate) fn distance(reference: &[f32], other: &[f32]) -> f32 {
    assert_eq!(reference.len(), other.len());
    let error: f32 = reference.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum();
    (error / reference.iter().map(|a| a * a).sum::<f32>()).sqrt()
}

/// Asserts that every form comes within `limit` of `reference`, and that the number of threads changes nothing.
pub(crate) fn assert_close(reference: &[f32], limit: f32, what: &str, run: impl Fn(Cpu, &mut [f32])) {
    for form in Form::available() {
        let [alone, few, many] = [1, 2, 7].map(|threads| {
            let mut out = vec![f32::NAN; reference.len()];
            run(Cpu::new(form, &ScopedThreads(threads)), &mut out);
            out
        });
        let error = distance(reference, &alone);
        assert!(error < limit, "{what} in {}: {error}", form.name());
        assert!(alone == few && alone == many, "{what} in {} depends on the threads", form.name());
    }
}
