//! Numbers to test with, and how to compare them. The main crate's tests include this file too.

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
