use std::ops::Range;

use super::*;
use crate::recognizer::fake::Fake;
use crate::recognizer::{Limits, Window};
use crate::transcript::Word;

/// Samples in one word. Word `n` is a level of `n + 1` thousandths.
const WORD: usize = SAMPLE_RATE * 7 / 10;

fn spelled(index: usize) -> String {
    [index / 26, index % 26, index * 7 % 26]
        .map(|letter| char::from(b'a' + letter as u8))
        .iter()
        .collect::<String>()
        + "ix"
}

/// Hears every whole word, and mangles those that a window's edge cuts.
struct Levels;

impl Fake for Levels {
    fn shape(&self) -> Limits {
        Limits { frame: 320, batch: 2, calls: 1 }
    }

    fn hear(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        let hear = |window: &Window| {
            let mut at = 0;
            let words = window.samples.chunk_by(|a, b| a == b).map(|run| {
                let word = if run.len() == WORD {
                    spelled((run[0] * 1000.0).round() as usize - 1)
                } else {
                    "uh".into()
                };
                at += run.len();
                let seconds = |samples: usize| samples as f64 / SAMPLE_RATE as f64;
                Word::new(word, seconds(at - run.len()), seconds(at), 1.0)
            });
            words.collect()
        };
        Ok(windows.iter().map(hear).collect())
    }
}

/// Takes everything for speech, or nothing.
struct Always(bool);

impl SpeechDetector for Always {
    fn speech(&self, samples: &[f32]) -> Result<Vec<Range<usize>>> {
        Ok(self.0.then_some(0..samples.len()).into_iter().collect())
    }
}

fn subject() -> Subject {
    let reference = Reference::exact(&(0..400).map(spelled).collect::<Vec<_>>().join(" "));
    let audio = (0..400 * WORD).map(|at| (at / WORD + 1) as f32 / 1000.0).collect();
    Subject { name: "talk".into(), audio, reference, book: None }
}

fn rig(detector: &Always) -> Rig<'_> {
    Rig { recognizer: &Levels, detector, plan: Plan { slice: 60.0, ..Plan::default() } }
}

#[test]
fn hard_cuts_show_as_damaged_and_handovers_do_not() {
    let mut rows = cuts::rows(&[20.0]);
    cuts::measure(rig(&Always(true)), &subject(), 3, &mut rows).unwrap();
    let [hard, _, shared, _] = &rows[..] else { panic!("{rows:?}") };
    assert!(
        hard.wide.cuts >= 3 * 13 && hard.wide.interval.0 > 0.6 && hard.wide.damaged_others == 0,
        "{hard:?}"
    );
    assert!(shared.wide.cuts > hard.wide.cuts && shared.errors.errors() == 0, "{shared:?}");
    assert!(cuts::tables(&rows).contains("| 20 s | shared word | 0.0% |"));
}

#[test]
fn the_bootstrap_agrees_with_the_binomial_interval() {
    let (low, high) = cuts::bootstrap(160, 400);
    assert!((low - 0.352).abs() < 0.01 && (high - 0.448).abs() < 0.01, "{low} {high}");
    assert_eq!(cuts::bootstrap(0, 0), (0.0, 0.0));
}

#[test]
fn injected_losses_are_counted_and_come_back() {
    let row = dropouts::measure(rig(&Always(true)), &subject()).unwrap();
    assert_eq!((row.own.lost, row.own.retries, row.injected.unlisted), ((0, 0), 0, 0));
    assert!(row.injected.lost.0 > 20 && row.injected.lost.1 * 10 <= row.injected.lost.0, "{row:?}");
}

#[test]
fn a_deaf_detector_shows_as_stretches_missing_from_gaps() {
    let row = dropouts::measure(rig(&Always(false)), &subject()).unwrap();
    assert!(row.injected.unlisted > 0 && row.injected.lost.0 == row.injected.lost.1, "{row:?}");
}
