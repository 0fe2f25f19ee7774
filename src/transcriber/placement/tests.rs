use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::*;
use crate::recognizer::Recognizer;
use crate::report::Quiet;
use crate::testing::{noise, repository, runtime, store, until};

/// A tiny Parakeet with random weights, with the CPU standing in for each ledger's device.
pub(crate) fn placement(ledgers: Vec<Ledger>) -> Arc<Placement> {
    let options = Options { model: Some(repository("tests/fixtures/parakeet-tdt")), ..Options::default() };
    let (allowance, return_after) = (Allowance::new(None), Duration::from_millis(300));
    let tenancy = Tenancy { allowance, keep_free: None, idle: None, return_after, cpu_fallback: false };
    Placement::on(ledgers.into_iter().map(|ledger| (ledger, runtime())).collect(), options, tenancy, store())
}

/// The neighbour is injected, as what the first device's probe says.
#[test]
fn the_model_moves_to_the_next_device_and_comes_back() {
    let room = Arc::new(AtomicU64::new(u64::MAX));
    let probed = room.clone();
    let first = Ledger::new(u64::MAX, 0, Box::new(move |_| Some(probed.load(Ordering::SeqCst))));
    let placement = placement(vec![first, Ledger::fixed(u64::MAX)]);
    let (origin, audio) = (Mutex::default(), noise(1, 64_000));
    let recognizer = placement.recognizer(placement.prepare(true).unwrap(), &Quiet, &origin);
    let hear = || recognizer.recognize(&[&audio]).unwrap();
    let loaded = || [0, 1].map(|index| placement.slots[index].is_loaded());
    let words = hear();
    assert!(!words[0].is_empty() && loaded() == [true, false]);

    room.store(1, Ordering::SeqCst);
    assert_eq!(hear(), words);
    until(|| loaded() == [false, true]);

    room.store(u64::MAX, Ordering::SeqCst);
    until(|| placement.slots[0].is_open());
    assert!(hear() == words && loaded()[0]);

    placement.slots.iter().for_each(|slot| slot.give_up(Duration::MAX));
    until(|| placement.is_stranded());
    std::thread::scope(|scope| {
        let waiting = scope.spawn(hear);
        placement.slots[1].give_up(Duration::ZERO);
        assert!(waiting.join().unwrap() == words && loaded() == [false, true]);
    });
}

#[test]
fn a_neighbour_that_is_there_from_the_start_keeps_the_place_closed_and_the_slices_whole() {
    let room = Arc::new(AtomicU64::new(1));
    let crowded = || {
        let probed = room.clone();
        placement(vec![Ledger::new(u64::MAX, 0, Box::new(move |_| Some(probed.load(Ordering::SeqCst))))])
    };
    let placement = crowded();
    placement.prepare(true).unwrap();
    placement.slots[0].poll_memory();
    assert!(placement.slot().is_none());

    room.store(u64::MAX, Ordering::SeqCst);
    let placement = crowded();
    let whole = placement.prepare(true).unwrap().plan.slice;
    let least = crate::lock::locked(&placement.slots[0].engine).as_ref().unwrap().least_memory();
    room.store(least, Ordering::SeqCst);
    assert_eq!(crowded().prepare(true).unwrap().plan.slice, whole);
}
