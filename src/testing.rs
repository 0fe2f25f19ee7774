//! What the unit tests share.

#[path = "../kernels/src/testing/numbers.rs"]
mod numbers;

use std::path::{Path, PathBuf};

pub(crate) use self::numbers::{distance, noise};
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
