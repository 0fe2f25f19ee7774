//! What must not change the transcript: showing words early, announcing slices, and running short of memory.

use std::collections::HashSet;
use std::sync::Mutex;

use proptest::prelude::*;

use super::script::{Script, plan, run, text};
use crate::error::{ErrorKind, Result};
use crate::interrupt::Interrupt;
use crate::pipeline::tape::samples;
use crate::pipeline::{Pipeline, Plan, join_at_shared_word};
use crate::recognizer::{Halving, Hints, Limits, Recognition, Recognizer, Window};
use crate::report::{Quiet, Recorded};
use crate::speech::terms::Terms;
use crate::testing::seeded;
use crate::transcript::Word;

/// Wants to know of windows ahead, and has no memory for long ones.
struct Demanding<'a> {
    script: &'a Script,
    lookahead: usize,
    longest: f64,
    announced: Mutex<Vec<usize>>,
    /// The digests of the terms that windows came with.
    hints: Mutex<HashSet<String>>,
}

impl Recognizer for Demanding<'_> {
    fn limits(&self) -> Limits {
        self.script.limits()
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        self.hints
            .lock()
            .unwrap()
            .extend(windows.iter().map(|window| window.hints.terms.digest().to_owned()));
        match windows.iter().any(|window| window.samples.len() > samples(self.longest)) {
            true => Err(ErrorKind::Memory.error("injected")),
            false => self.script.recognize(windows),
        }
    }

    fn lookahead(&self) -> usize {
        self.lookahead
    }

    fn announce(&self, window: Window) -> Result<()> {
        self.hints.lock().unwrap().insert(window.hints.terms.digest().to_owned());
        self.announced.lock().unwrap().push(window.samples.len());
        Ok(())
    }
}

fn demanding(script: &Script, lookahead: usize, longest: f64) -> Demanding<'_> {
    Demanding { script, lookahead, longest, announced: Mutex::default(), hints: Mutex::default() }
}

fn halving(inner: &dyn Recognizer) -> Halving<'_> {
    Halving { inner, join: join_at_shared_word }
}

#[test]
fn hints_go_with_every_slice_retry_half_and_announcement() {
    let script = Script::talking(250.0).with(|window, words| {
        words.retain(|word| window.end - window.start < 31.0 || !(20.0..30.0).contains(&word.start));
    });
    let (cramped, hints) = (
        demanding(&script, 2, 100.0),
        Hints { terms: Terms::new(&["Ada".into()]).unwrap(), ..Hints::default() },
    );
    let (recognizer, report) = (halving(&cramped), Recorded::default());
    let pipeline = Pipeline {
        recognizer: &recognizer,
        detector: &script,
        plan: Plan::default(),
        hints: &hints,
        report: &report,
    };
    let transcript = pipeline.run(&mut script.playback(), &mut |_| {}).unwrap().transcript;
    assert!(!transcript.retries.is_empty() && report.text().contains("cut shorter"));
    assert_eq!(cramped.announced.lock().unwrap().len(), 3);
    assert_eq!(*cramped.hints.lock().unwrap(), HashSet::from([hints.terms.digest().to_owned()]));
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
        let hints = Hints::default();
        let pipeline = Pipeline { recognizer: &recognizer, detector: &script, plan, hints: &hints, report: &Quiet };
        let transcript = pipeline.run(&mut script.playback(), &mut show).unwrap().transcript;
        prop_assert_eq!(recognizer.announced.lock().unwrap().len(), transcript.cuts.len() + 1);
        prop_assert_eq!(&shown, &transcript.words);
        prop_assert_eq!(transcript, script.run(&plan));
    }

    #[test]
    fn slices_that_do_not_fit_are_halved_and_lose_no_word(longest in 10.0..119.0, batch in 1..4_usize) {
        let (script, report) = (Script { batch, ..Script::talking(250.0) }, Recorded::default());
        let cramped = demanding(&script, 0, longest);
        let recognizer = halving(&cramped);
        let transcript = run(&mut script.playback(), &recognizer, &script, &Plan::default(), &report).unwrap();
        prop_assert_eq!(transcript.text, text(&script.words));
        prop_assert_eq!(report.text(), "notice: memory ran short, so some slices were cut shorter");
    }
}

#[test]
fn halving_ends_at_the_shortest_slice() {
    let script = Script::talking(120.0);
    let cramped = demanding(&script, 0, 5.0);
    let outcome = run(&mut script.playback(), &halving(&cramped), &script, &Plan::default(), &Quiet);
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
