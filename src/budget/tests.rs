use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Instant;

use proptest::prelude::*;

use super::policy::ACTIVE;
use super::*;
use crate::error::{ErrorKind, Result};
use crate::interrupt::{self, Interrupt};
use crate::testing::seeded;

/// A model that is nothing but its leases.
struct Lodger {
    tenant: Tenant,
    size: u64,
    model: Mutex<Option<Lease>>,
    cache: Mutex<Option<Lease>>,
}

impl Shed for Lodger {
    fn shed(&self, part: Part) {
        *locked(&self.cache) = None;
        locked(&self.model).take_if(|_| part == Part::Model);
    }
}

impl Lodger {
    fn new(tenant: Tenant, size: u64) -> Arc<Self> {
        let lodger = Arc::new(Self { tenant, size, model: Mutex::default(), cache: Mutex::default() });
        lodger.tenant.owned_by(Arc::downgrade(&lodger) as _);
        lodger
    }

    fn turn(&self, [least, enough, most]: [u64; 3]) -> Result<Permit> {
        let need = Need { model: self.size, least, enough, most, interruptible: true };
        let mut permit = self.tenant.admit("a run", need)?;
        locked(&self.model).get_or_insert_with(|| permit.keep_model());
        Ok(permit)
    }

    fn granted(&self, working: [u64; 3]) -> u64 {
        self.turn(working).unwrap().working()
    }

    fn is_loaded(&self) -> bool {
        locked(&self.model).is_some()
    }

    fn go_idle(&self) {
        self.tenant.ledger.accounts()[self.tenant.index].last_used = Instant::now().checked_sub(ACTIVE);
    }

    fn until_waiting(&self, count: usize) {
        while self.tenant.ledger.statement().tenants[self.tenant.index].waiting < count {
            thread::yield_now();
        }
    }
}

/// Speech with a model of 40 and decisions with one of 30.
fn pair(cap: u64) -> (Ledger, Arc<Lodger>, Arc<Lodger>) {
    let ledger = Ledger::fixed(cap);
    let speech = Lodger::new(ledger.tenant("speech", u64::MAX), 40);
    let semif = Lodger::new(ledger.interactive_tenant("semif", u64::MAX), 30);
    (ledger, speech, semif)
}

/// A short slice, a whole one, and a batch.
const SLICE: [u64; 3] = [5, 20, 80];
const CALL: [u64; 3] = [10, 10, 50];

fn lent(ledger: &Ledger) -> u64 {
    let all = |it: &Holding| it.model_bytes + it.cache_bytes + it.working_bytes;
    ledger.statement().tenants.iter().map(all).sum()
}

#[test]
fn shortage_costs_batches_then_an_idle_model_then_slice_length() {
    for (cap, is_idle, working, stays) in [
        (200, false, 80, true),
        (110, false, 30, true),
        (95, true, 25, true),
        (88, true, 48, false),
        (88, false, 8, true),
        (78, false, 5, true),
        (70, false, 30, false),
    ] {
        let (_, speech, semif) = pair(cap);
        semif.granted(CALL);
        if is_idle {
            semif.go_idle();
        }
        assert_eq!((speech.granted(SLICE), semif.is_loaded()), (working, stays), "{cap} {is_idle}");
    }
}

#[test]
fn a_cache_goes_before_a_model_does() {
    let (ledger, speech, semif) = pair(100);
    *locked(&semif.cache) = semif.turn(CALL).unwrap().keep_cache(25);
    assert_eq!(lent(&ledger), 55);
    assert_eq!((speech.granted(SLICE), semif.is_loaded(), lent(&ledger)), (20, true, 70));
}

/// The pair, and a second tenant that works through a queue, with a model of 20.
fn trio(cap: u64) -> (Ledger, [Arc<Lodger>; 3]) {
    let (ledger, speech, semif) = pair(cap);
    let third = Lodger::new(ledger.tenant("third", u64::MAX), 20);
    (ledger, [speech, semif, third])
}

#[test]
fn among_three_the_idle_model_goes_first_and_no_more_go_than_must() {
    // The cap, whether SemIf and the third are idle, speech's working memory, and whether each stays.
    for (cap, idle, working, stay) in [
        (120, [false, false], 20, [true, true]),
        (110, [false, false], 10, [true, true]),
        (110, [false, true], 30, [true, false]),
        (105, [true, false], 45, [false, true]),
        (105, [true, true], 45, [false, true]),
        (94, [false, false], 34, [false, true]),
        (64, [false, false], 24, [false, false]),
    ] {
        let (_, [speech, semif, third]) = trio(cap);
        for (other, is_idle) in [&semif, &third].into_iter().zip(idle) {
            other.granted(CALL);
            if is_idle {
                other.go_idle();
            }
        }
        let granted = speech.granted(SLICE);
        assert_eq!((granted, [semif.is_loaded(), third.is_loaded()]), (working, stay), "{cap} {idle:?}");
    }
}

#[test]
fn among_three_a_small_call_does_not_pass_one_that_is_blocked() {
    let (_, [speech, semif, third]) = trio(110);
    let (slice, order) = (speech.turn([20; 3]).unwrap(), Mutex::new(Vec::new()));
    let call = |lodger: &Lodger, name, bytes| lodger.turn([bytes; 3]).map(|_held| locked(&order).push(name));
    thread::scope(|scope| {
        scope.spawn(|| call(&semif, "large", 60).unwrap());
        semif.until_waiting(1);
        // It would fit beside the slice, but then the large call might never find its room.
        scope.spawn(|| call(&third, "small", 5).unwrap());
        third.until_waiting(1);
        assert!(locked(&order).is_empty());
        drop(slice);
    });
    assert_eq!(*locked(&order), ["large", "small"]);
}

#[test]
fn a_decision_runs_during_a_slice() {
    let (_, speech, semif) = pair(90);
    semif.granted(CALL);
    let slice = speech.turn(SLICE).unwrap();
    assert_eq!((semif.granted(CALL), slice.interrupt().is_raised()), (10, false));
}

#[test]
fn a_decision_interrupts_a_slice_that_has_its_room() {
    let (_, speech, semif) = pair(90);
    let slice = speech.turn(SLICE).unwrap();
    thread::scope(|scope| {
        let call = scope.spawn(|| semif.granted(CALL));
        while slice.interrupt().scope(interrupt::check).is_ok() {
            thread::yield_now();
        }
        drop(slice);
        assert_eq!(speech.granted(SLICE), 10);
        assert!(call.join().unwrap() >= 10 && semif.is_loaded());
    });
}

#[test]
fn turns_go_in_order_of_arrival_and_a_waiter_can_be_interrupted() {
    let (_, speech, _) = pair(100);
    let (order, interrupt) = (Mutex::new(Vec::new()), Interrupt::default());
    let first = speech.turn(SLICE).unwrap();
    thread::scope(|scope| {
        let killed = scope.spawn(|| interrupt.scope(|| speech.turn(SLICE).map(drop)));
        for number in 1..=3 {
            speech.until_waiting(number);
            let (speech, order) = (&speech, &order);
            scope.spawn(move || speech.turn(SLICE).map(|_turn| locked(order).push(number)).unwrap());
        }
        speech.until_waiting(4);
        interrupt.raise();
        assert_eq!(killed.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
        drop(first);
    });
    assert_eq!(*locked(&order), [1, 2, 3]);
}

#[test]
fn a_refusal_gives_both_figures_and_takes_nothing() {
    let outside = Arc::new(AtomicU64::new(u64::MAX));
    let room = outside.clone();
    let ledger = Ledger::new(100 * MIB, 10 * MIB, Box::new(move |_| Some(room.load(Ordering::SeqCst))));
    let (free, capped) = (ledger.tenant("speech", u64::MAX), ledger.tenant("semif", 20 * MIB));
    for (tenant, room, bytes, expected) in [
        (&free, 999, 90 * MIB + 1, "a run needs 101 MiB but the memory budget is 100 MiB"),
        (&free, 999, u64::MAX, "but the memory budget is 100 MiB"),
        (&free, 50, 41 * MIB, "a run needs 51 MiB but only 50 MiB is free"),
        (&capped, 999, 21 * MIB, "a run needs 21 MiB but the cap on semif is 20 MiB"),
    ] {
        outside.store(room * MIB, Ordering::SeqCst);
        let error = tenant.admit("a run", Need::exactly(0, bytes)).err().unwrap();
        assert!(error.kind() == ErrorKind::Memory && error.to_string().contains(expected), "{error}");
        assert_eq!(lent(&ledger), 0);
    }
}

#[test]
fn an_overhead_that_is_measured_between_turns_comes_out_of_the_budget() {
    let context = Arc::new(AtomicU64::new(10));
    let measured = context.clone();
    let ledger =
        Ledger::metered(100, 10, Box::new(move || measured.load(Ordering::SeqCst)), Box::new(|_| None));
    let speech = Lodger::new(ledger.tenant("speech", u64::MAX), 40);
    let first = speech.turn([1, 1, 999]).unwrap();
    context.store(35, Ordering::SeqCst);
    assert_eq!((first.working(), ledger.statement().overhead_bytes), (50, 10));
    drop(first);
    assert_eq!((speech.granted([1, 1, 999]), speech.tenant.cap()), (25, 65));
}

#[test]
fn only_idle_models_are_unloaded_and_a_failed_load_holds_nothing() {
    let (ledger, speech, semif) = pair(200);
    drop(speech.tenant.admit("a load", Need::exactly(40, 5)).unwrap());
    assert_eq!(lent(&ledger), 0);
    semif.granted(CALL);
    let slice = speech.turn(SLICE).unwrap();
    assert!(ledger.evict_idle(ACTIVE).is_empty());
    assert_eq!(ledger.evict_idle(Duration::ZERO), ["semif"]);
    drop(slice);
    assert_eq!((ledger.evict_idle(Duration::ZERO), lent(&ledger)), (vec!["speech"], 0));
}

proptest! {
    #![proptest_config(seeded(40))]

    /// A deadlock or a starved thread would hang this.
    #[test]
    fn every_turn_that_fits_alone_comes_and_the_cap_holds(
        cap in 60..130_u64,
        threads in prop::collection::vec(prop::collection::vec((1..20_u64, 0..30_u64, 0..10_u64), 1..30), 2..8),
    ) {
        let (ledger, lodgers) = trio(cap);
        thread::scope(|scope| {
            for (number, turns) in threads.iter().enumerate() {
                let (ledger, lodger) = (&ledger, &lodgers[number % 3]);
                scope.spawn(move || {
                    for &(least, more, cache) in turns {
                        let mut permit = lodger.turn([least, least + more / 2, least + more]).unwrap();
                        assert!((least..=least + more).contains(&permit.working()));
                        *locked(&lodger.cache) = permit.keep_cache(cache);
                        thread::yield_now();
                        assert!(lent(ledger) <= cap);
                    }
                });
            }
        });
        ledger.evict_idle(Duration::ZERO);
        prop_assert_eq!(lent(&ledger), 0);
    }
}
