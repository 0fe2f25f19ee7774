mod places;
mod storage;
mod windows;

use std::sync::Arc;
use std::time::Duration;

use super::{Seat, Tenancy};
use crate::budget::Ledger;
use crate::runtime::device::Allowance;
use crate::testing::{repository, runtime, store};
use crate::transcriber::Options;

/// A tiny Parakeet with random weights, with the CPU standing in for each ledger's device.
fn seat(ledgers: Vec<Ledger>) -> Arc<Seat> {
    let options = Options { model: Some(repository("tests/fixtures/parakeet-tdt")), ..Options::default() };
    let (allowance, return_after) = (Allowance::new(None), Duration::from_millis(300));
    let tenancy = Tenancy { allowance, keep_free: None, idle: None, return_after, cpu_fallback: false };
    Seat::on(ledgers.into_iter().map(|ledger| (ledger, runtime())).collect(), options, tenancy, store())
}

fn until(condition: impl Fn() -> bool) {
    for _ in (0..6000).take_while(|_| !condition()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(condition());
}
