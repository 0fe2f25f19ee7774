use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::placement::Tenancy;
use super::*;
use crate::audio::read_all;
use crate::budget::Ledger;
use crate::device::Allowance;
use crate::error::ErrorKind;
use crate::recognizer::Window;
use crate::report::Quiet;
use crate::testing::{noise, repository, runtime, store, until};

/// A Parakeet with random weights, which says something about any sound.
fn tiny() -> Options {
    Options { model: Some(repository("tests/fixtures/parakeet-tdt")), ..Options::default() }
}

/// A server's transcriber, with the CPU standing in for each ledger's device.
pub(crate) fn on_demand(ledgers: Vec<Ledger>, run_by: RunBy) -> Arc<LazyTranscriber> {
    LazyTranscriber::on(placement(ledgers, None, Duration::from_millis(300)), tiny(), run_by)
}

pub(super) fn placement(
    ledgers: Vec<Ledger>,
    reserve: Option<Ledger>,
    return_after: Duration,
) -> Arc<Placement> {
    let allowance = Allowance::new(None);
    let tenancy = Tenancy { allowance, keep_free: None, idle: None, return_after, cpu_fallback: false };
    let devices = ledgers.into_iter().map(|ledger| (ledger, runtime())).collect();
    Placement::watching(devices, reserve.map(|ledger| (ledger, runtime())), tenancy, store())
}

/// A device on which an injected neighbour leaves `room` bytes.
pub(super) fn beside_a_neighbour(room: &Arc<AtomicU64>) -> Ledger {
    let room = room.clone();
    Ledger::new(u64::MAX, 0, Box::new(move |_| Some(room.load(Ordering::SeqCst))))
}

#[test]
fn a_command_and_a_server_give_the_same_transcript_even_of_silence() {
    let command = Transcriber::load(&tiny(), Arc::new(Quiet)).unwrap();
    let server = |run_by| on_demand(vec![Ledger::fixed(u64::MAX)], run_by);
    let run = |transcriber: &Transcriber, mut audio: &[f32]| {
        transcriber.transcription(&Request::default(), &Quiet).run(&mut audio).unwrap()
    };
    let (sound, silence) = (read_all(&repository("assets/check.ogg")).unwrap(), vec![0.0; 64_000]);
    let (heard, unheard) = (run(&command, &sound), run(&command, &silence));
    assert!(!heard.words.is_empty() && unheard.words.is_empty());
    assert_eq!([&*unheard.device, &*unheard.precision], ["cpu", "int8"]);
    assert_eq!(run(server(RunBy::ThisProcess).get().unwrap(), &sound), heard);
    for run_by in [RunBy::ThisProcess, RunBy::Workers] {
        assert_eq!(run(server(run_by).get().unwrap(), &silence), unheard);
    }
}

#[test]
fn the_model_moves_to_the_next_device_and_comes_back() {
    let room = Arc::new(AtomicU64::new(u64::MAX));
    let lazy = on_demand(vec![beside_a_neighbour(&room), Ledger::fixed(u64::MAX)], RunBy::ThisProcess);
    let (placement, audio) = (&lazy.placement, noise(1, 64_000));
    let hear = || lazy.get().unwrap().recognizer().recognize(&[Window::plain(&audio)]).unwrap();
    let loaded = || [0, 1].map(|index| placement.slots[index].is_loaded());
    let heard = hear();
    assert!(!heard[0].words.is_empty() && loaded() == [true, false]);

    room.store(1, Ordering::SeqCst);
    assert_eq!(hear(), heard);
    until(|| loaded() == [false, true]);

    room.store(u64::MAX, Ordering::SeqCst);
    until(|| placement.slots[0].is_open());
    assert!(hear() == heard && loaded() == [true, false]);

    placement.slots.iter().for_each(|slot| slot.give_up(Duration::MAX));
    until(|| placement.is_stranded());
    std::thread::scope(|scope| {
        let waiting = scope.spawn(hear);
        placement.slots[1].give_up(Duration::ZERO);
        assert!(waiting.join().unwrap() == heard && loaded() == [false, true]);
    });
}

#[test]
fn a_neighbour_that_is_there_from_the_start_keeps_the_slot_closed_and_the_slices_whole() {
    let room = Arc::new(AtomicU64::new(1));
    let crowded = || on_demand(vec![beside_a_neighbour(&room)], RunBy::ThisProcess);
    let lazy = crowded();
    lazy.get().unwrap();
    lazy.placement.slots[0].poll_memory();
    assert!(lazy.placement.slot().is_none());

    room.store(u64::MAX, Ordering::SeqCst);
    let lazy = crowded();
    let transcriber = lazy.get().unwrap();
    room.store(transcriber.engine().unwrap().least_memory(), Ordering::SeqCst);
    assert_eq!(crowded().get().unwrap().plan.slice, transcriber.plan.slice);
}

/// Longer than any test.
pub(super) const NEVER: Duration = Duration::from_secs(86_400);

#[test]
fn a_server_that_starts_beside_a_neighbour_takes_the_device_when_it_has_room() {
    let (room, audio) = (Arc::new(AtomicU64::new(1)), noise(1, 64_000));
    let devices = vec![beside_a_neighbour(&room)];
    let placement = placement(devices, Some(Ledger::fixed(u64::MAX)), Duration::from_millis(300));
    let lazy = LazyTranscriber::on(placement.clone(), tiny(), RunBy::ThisProcess);
    let recognizer = lazy.get().unwrap().recognizer();
    assert!(placement.is_stranded() && placement.in_use().count() == 1);
    room.store(u64::MAX, Ordering::SeqCst);
    assert!(!recognizer.recognize(&[Window::plain(&audio)]).unwrap()[0].words.is_empty());
    assert_eq!(placement.all().map(|slot| slot.is_loaded()).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_failing_device_is_left_for_the_next_and_at_last_for_the_reserve() {
    let (roomy, fault) = (|| Ledger::fixed(u64::MAX), ErrorKind::Runtime.error("injected"));
    let devices = placement(vec![roomy(), roomy()], Some(roomy()), NEVER);
    let open = || devices.all().position(|slot| std::ptr::eq(slot, devices.slot().unwrap()));
    let fail = |error| devices.leaves_after(devices.slot().unwrap(), error);
    let mistake = ErrorKind::Input.error("injected");
    assert!(!fail(&mistake) && open() == Some(0));
    assert!(fail(&fault) && open() == Some(1) && devices.in_use().count() == 2);
    assert!(fail(&fault) && open() == Some(2) && devices.in_use().count() == 3);
    assert!(!fail(&fault) && open() == Some(2), "with nowhere to go, jobs fail and do not wait");

    let devices = placement(vec![roomy()], Some(roomy()), Duration::from_millis(300));
    assert!(devices.leaves_after(&devices.slots[0], &fault));
    until(|| devices.slots[0].is_open());
}
