//! What must not change the transcript: showing words early, announcing slices, and running short of memory.

use std::sync::Mutex;

use proptest::prelude::*;

use super::script::{Script, plan, text};
use crate::error::{ErrorKind, Result};
use crate::interrupt::Interrupt;
use crate::pipeline::tape::samples;
use crate::pipeline::{Plan, run, stream};
use crate::recognizer::Halving;
use crate::recognizer::{Limits, Recognizer};
use crate::report::{Quiet, Recorded};
use crate::testing::seeded;
use crate::transcript::Word;

/// Wants to know of windows ahead, and has no memory for long ones.
struct Demanding<'a> {
    script: &'a Script,
    lookahead: usize,
    longest: f64,
    announced: Mutex<Vec<usize>>,
}

impl Recognizer for Demanding<'_> {
    fn limits(&self) -> Limits {
        self.script.limits()
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        match windows.iter().any(|window| window.len() > samples(self.longest)) {
            true => Err(ErrorKind::Memory.error("injected")),
            false => self.script.recognize(windows),
        }
    }

    fn lookahead(&self) -> usize {
        self.lookahead
    }

    fn expect(&self, window: &[f32]) -> Result<()> {
        self.announced.lock().unwrap().push(window.len());
        Ok(())
    }
}

fn demanding(script: &Script, lookahead: usize, longest: f64) -> Demanding<'_> {
    Demanding { script, lookahead, longest, announced: Mutex::default() }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn words_are_shown_once_and_looking_ahead_changes_nothing(
        slice in 10.0..40.0, duration in 1.0..200.0, lookahead in 1..6_usize,
    ) {
        // A dropout in every long window, so that retries are interleaved with the slices.
        let script = Script::talking(duration).with(|window, words| {
            let lost = window.start + 5.0..window.start + 9.0;
            words.retain(|word| window.end - window.start < 25.0 || !lost.contains(&word.start));
        });
        let (plan, recognizer, mut shown) = (plan(slice, 4.0), demanding(&script, lookahead, 120.0), Vec::new());
        let mut show = |words: &[Word]| shown.extend_from_slice(words);
        let transcript = stream(&mut script.playback(), &recognizer, &script, &plan, &Quiet, &mut show).unwrap();
        prop_assert_eq!(recognizer.announced.lock().unwrap().len(), transcript.cuts.len() + 1);
        prop_assert_eq!(&shown, &transcript.words);
        prop_assert_eq!(transcript, script.run(&plan));
    }

    #[test]
    fn slices_that_do_not_fit_are_halved_and_lose_no_word(longest in 10.0..119.0, batch in 1..4_usize) {
        let (script, report) = (Script { batch, ..Script::talking(250.0) }, Recorded::default());
        let cramped = demanding(&script, 0, longest);
        let recognizer = Halving::new(&cramped, &report);
        let transcript = run(&mut script.playback(), &recognizer, &script, &Plan::default(), &Quiet).unwrap();
        prop_assert_eq!(transcript.text, text(&script.words));
        prop_assert_eq!(report.text(), "notice: memory ran short, so some slices were cut shorter");
    }
}

#[test]
fn halving_ends_at_the_shortest_slice() {
    let script = Script::talking(120.0);
    let cramped = demanding(&script, 0, 5.0);
    let outcome =
        run(&mut script.playback(), &Halving::new(&cramped, &Quiet), &script, &Plan::default(), &Quiet);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Memory);
}

#[test]
fn an_interrupt_ends_the_run_within_a_slice() {
    let interrupt = Interrupt::default();
    let raiser = interrupt.clone();
    let script = Script::talking(200.0).with(move |_, _| raiser.raise());
    let outcome = interrupt.scope(|| run(&mut script.playback(), &script, &script, &plan(20.0, 4.0), &Quiet));
    assert_eq!((outcome.unwrap_err().kind(), script.windows().len()), (ErrorKind::Interrupted, 1));
}
