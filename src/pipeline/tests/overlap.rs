//! Stages that work at once, and retries that are asked for together.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;

use super::script::{FRAME, Script, chance, plan, run, text};
use crate::audio::Samples;
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::pipeline::tape::samples;
use crate::pipeline::{Pipeline, Plan};
use crate::recognizer::fake::Fake;
use crate::recognizer::{Hints, Limits, Window};
use crate::report::Quiet;
use crate::testing::{seeded, until};
use crate::transcript::Word;

/// Drops some seconds of most windows, retries too, and is unsure of some others.
fn unreliable(window: &Range<f64>, words: &mut Vec<Word>) {
    let dice = |throw: u8| chance((samples(window.start), samples(window.end), throw));
    let stretch = |throw| {
        let start = window.start + (window.end - window.start) * dice(throw);
        start..start + 6.0
    };
    let (lost, doubted) = (stretch(1), stretch(2));
    words.retain(|word| dice(0) > 0.7 || !lost.contains(&word.start));
    if window.end - window.start > 10.0 {
        let unsure =
            |word: &&mut Word| (doubted.start - 30.0..doubted.end).contains(&word.start) && dice(3) < 0.3;
        words.iter_mut().filter(unsure).for_each(|word| word.confidence = 0.6);
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn neither_batches_nor_overlap_nor_rehearsals_change_the_transcript(
        slice in 15.0..60.0, duration in 1.0..400.0, batch in 1..6_usize, at_once in 1..4_usize,
    ) {
        let plan = Plan { multilingual: true, ..plan(slice, 4.0) };
        let in_turn = Script::talking(duration).with(unreliable);
        let overlapped = Script { batch, at_once, ..Script::talking(duration).with(unreliable) };
        prop_assert_eq!(overlapped.run(&plan), in_turn.run(&plan));
    }
}

#[test]
fn the_retries_of_a_batch_go_in_one_call_for_each_framing_and_none_is_wasted() {
    // Each slice loses five seconds. The first retry of each fails too, since it holds the words around them.
    let script = |batch| {
        Script { batch, ..Script::talking(116.0) }.with(|_, words| {
            if !words.iter().all(|word| (6.0..13.0).contains(&(word.start % 16.0))) {
                words.retain(|word| !(7.0..12.0).contains(&(word.start % 16.0)));
            }
        })
    };
    let (together, in_turn) = (script(7), script(1));
    for script in [&together, &in_turn] {
        assert_eq!(script.run(&plan(20.0, 4.0)).text, text(&script.words));
    }
    assert_eq!(together.calls.lock().unwrap().iter().map(Vec::len).collect::<Vec<_>>(), [7, 7, 7]);
    assert_eq!(in_turn.windows().len(), 21);
    assert_eq!(together.shown.lock().unwrap().len(), in_turn.shown.lock().unwrap().len());
}

#[test]
fn as_many_batches_are_under_way_as_the_recognizer_takes() {
    let begun = AtomicUsize::new(0);
    // No call ends before three have begun.
    let script = Script { at_once: 3, ..Script::talking(100.0) }.with(move |_, _| {
        begun.fetch_add(1, Ordering::SeqCst);
        until(|| begun.load(Ordering::SeqCst) >= 3);
    });
    assert_eq!(script.run(&plan(20.0, 4.0)).text, text(&script.words));
}

/// Fails after this many seconds.
struct Failing<S>(S, usize);

impl<S: Samples> Samples for Failing<S> {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        self.1 = self.1.checked_sub(1).ok_or_else(|| ErrorKind::Input.error("injected"))?;
        self.0.read(out)
    }

    fn duration_hint(&self) -> Option<f64> {
        None
    }
}

#[test]
fn a_read_that_fails_loses_no_slice_that_was_under_way() {
    let script = Script { at_once: 3, ..Script::talking(100.0) };
    let (hints, plan, mut shown) = (Hints::default(), plan(20.0, 4.0), 0.0);
    let pipeline = Pipeline { recognizer: &script, detector: &script, plan, hints: &hints, report: &Quiet };
    let mut show = |words: &[Word]| shown = words.last().map_or(shown, |word| word.end);
    let outcome = pipeline.run(&mut Failing(script.playback(), 45), &mut show);
    assert_eq!((outcome.err().unwrap().kind(), script.windows().len()), (ErrorKind::Input, 2));
    assert!(shown > 25.0, "{shown}");
}

/// Fails on the shorter window once the other has begun, which then works until it is stopped.
#[derive(Default)]
struct Stalling(AtomicUsize);

impl Fake for Stalling {
    fn shape(&self) -> Limits {
        Limits { frame: FRAME, batch: 1, calls: 2 }
    }

    fn hear(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        self.0.fetch_add(1, Ordering::SeqCst);
        let is_short = windows[0].samples.len() < samples(20.0);
        until(|| if is_short { self.0.load(Ordering::SeqCst) == 2 } else { interrupt::check().is_err() });
        Err(ErrorKind::Model.error("injected"))
    }
}

#[test]
fn a_run_that_fails_stops_its_other_calls() {
    let (script, plan) = (Script::talking(100.0), Plan { first_slice: Some(10.0), ..plan(20.0, 4.0) });
    let outcome = run(&mut script.playback(), &Stalling::default(), &script, &plan, &Quiet);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Model);
}
