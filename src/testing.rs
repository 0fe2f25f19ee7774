//! What the unit tests share.

use std::path::{Path, PathBuf};

use crate::ort::session::SessionOptions;

/// A path in `../shared`, the test data that is not ours to redistribute.
///
/// Tests that call this are marked `#[ignore = "reads ../shared"]`, so that without the folder they are
/// reported as ignored, never as passed.
pub(crate) fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// Property tests run the same cases every time.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// The user's own cache, so that libraries and models are fetched once for all runs.
pub(crate) fn store() -> crate::store::Store {
    crate::store::Store::open(std::sync::Arc::new(crate::report::Quiet)).unwrap()
}

/// ONNX Runtime on the CPU.
pub(crate) fn runtime() -> crate::ort::library::Runtime {
    crate::ort::library::load_for_cpu(&store()).unwrap()
}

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

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Waits for what another thread brings about. The limit only ends a hang.
pub(crate) fn until(condition: impl Fn() -> bool) {
    for _ in (0..6000).take_while(|_| !condition()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(condition());
}

/// For a graph that may use our own kernels.
pub(crate) fn on_cpu(threads: usize) -> SessionOptions {
    SessionOptions { custom_ops: Some(crate::nn::custom_ops::domain), ..SessionOptions::cpu(threads) }
}
