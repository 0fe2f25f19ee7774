use proptest::collection::vec;
use proptest::prelude::*;

use super::script::{Script, chance, name, plan, text, word};
use crate::pipeline::handover::join;
use crate::pipeline::tape::samples;
use crate::pipeline::word::middle;
use crate::pipeline::{Join, Plan};
use crate::testing::seeded;
use crate::transcript::{Handover, Word};

/// "word@start ...", each 0.3 s long, or "word@start-end".
fn words(line: &str) -> Vec<Word> {
    let parse = |item: &str| {
        let (text, times) = item.split_once('@').unwrap();
        let times: Vec<f64> = times.split('-').map(|time| time.parse().unwrap()).collect();
        word(text, times[0], times.get(1).copied().unwrap_or(times[0] + 0.3))
    };
    line.split_whitespace().map(parse).collect()
}

/// Joins over an overlap from 10 to 14 s.
fn joined(left: &str, right: &str) -> (String, Option<String>) {
    let (words, cut) = join(&words(left), &words(right), 10.0..14.0, Join::SharedWord);
    assert_eq!(cut.how == Handover::SharedWord, cut.word.is_some());
    (text(&words), cut.word)
}

#[test]
fn slices_hand_over_at_a_shared_word() {
    let cases = [
        ("nearest the middle", "a@10.5 b@11.9 c@13", "a@10.5 b@11.9 c@13 d@15", "a b c d", "b"),
        ("case", "the@9 meeting@10.2", "Meeting@10.2 ended@15", "the meeting ended", "meeting"),
        ("punctuation", "it@9 ended.@13", "ended,@13 and@15", "it ended, and", "ended,"),
        ("spelling", "a@9 colour@11", "color@11.1 b@15", "a colour b", "colour"),
        ("other scripts", "a@9 Привет@11", "привет!@11 b@15", "a Привет b", "Привет"),
        ("stumps", "go@9.8 on@11.5 wor@13.8-14", "o@10-10.1 on@11.5 works@13.8", "go on works", "on"),
        ("a true repeat", "that@11.6 that@11.9", "that@11.7 that@12 is@15", "that that is", "that"),
        (
            "a repeat heard late",
            "so@11.2 that@11.6 that@11.9 is@12.3",
            "so@11.5 that@11.9 that@12.2 is@12.6",
            "so that that is",
            "that",
        ),
        ("a word on the middle", "to@11.7", "to@12.1", "to", "to"),
        ("right is early", "Für@11.8-11.9 die@11.9-12", "Für@11.72-11.8 die@11.8-11.9", "Für die", "die"),
        (
            "a run beats a lone word",
            "a@10.6 b@11 c@11.3 x@11.6 the@11.9 y@12.3",
            "a@10.6 b@11 c@11.3 p@11.6 the@11.9 q@12.3",
            "a b c p the q",
            "b",
        ),
        ("left was silent before", "a@5 d@12", "b@10.3 c@11 d@12 e@15", "a b c d e", "d"),
        ("right is silent after", "a@10.5 b@12 c@13", "a@10.5 d@20", "a b c d", "a"),
    ];
    for (case, left, right, expected, at) in cases {
        assert_eq!(joined(left, right), (expected.into(), Some(at.into())), "{case}");
    }
}

#[test]
fn with_no_shared_word_each_slice_is_believed_in_its_half_and_where_the_other_is_silent() {
    let cases = [
        ("a pause", "a@9", "b@15", "a b"),
        ("nothing at all", "", "", ""),
        ("they disagree", "a@10.5 b@11.5 c@12.5", "x@10.5 y@11.5 z@12.5", "a b z"),
        ("each puts it in the other's half", "a@11.9", "x@11.78", "a"),
        ("each puts it in its own half", "a@11.8", "x@11.92", "x"),
        ("left went silent", "a@9.6", "b@10 c@11 d@13", "a b c d"),
        ("right is silent", "a@11 b@13 c@13.7", "d@20", "a b c d"),
        ("each heard the other's half", "a@9 c@13", "b@11 d@15", "a b c d"),
        ("stumps", "works@9.5-10.1 be@13.9-14", "ks@10-10.2 because@13.95-14.6", "works because"),
        ("the same word at another time", "yes@10.5", "yes@13", "yes yes"),
        ("a repeat across the overlap's edge", "that@9.1", "that@10.05", "that that"),
    ];
    for (case, left, right, expected) in cases {
        assert_eq!(joined(left, right), (expected.into(), None), "{case}");
    }
}

#[test]
fn the_midpoint_baseline_doubles_and_drops() {
    for (left, right, expected) in [("to@11.7", "to@12.1", "to to"), ("to@12.1", "to@11.7", "")] {
        assert_eq!(text(&join(&words(left), &words(right), 10.0..14.0, Join::Midpoint).0), expected);
    }
}

/// Words of 0.15 s whose starts are `spacing` times `steps` apart. Each window times each of them up to half
/// of `jitter` early or late, so two windows disagree by less than `jitter`. Half of the windows do so by the
/// same amount for all their words, which is the hardest to tell from a repeat.
fn jittered(spellings: &[usize], steps: &[f64], spacing: f64, jitter: f64) -> Script {
    let mut clock = 0.5;
    let mut said = Vec::new();
    for (&spelling, step) in spellings.iter().zip(steps) {
        said.push(word(&name(spelling), clock, clock + 0.15));
        clock += spacing * step;
    }
    let whole = said.clone();
    Script::new(said, clock + 1.0).with(move |window, words| {
        let window = samples(window.start);
        words.retain(|word| whole.contains(word));
        for word in words {
            let key = if chance(window) < 0.5 { 0 } else { samples(word.start) };
            let shift = (chance((window, key)) - 0.5) * jitter;
            (word.start, word.end) = (word.start + shift, word.end + shift);
        }
    })
}

/// Slices of 8 to 30 s with an overlap of 2 to 4 s, placed anywhere.
fn plans() -> impl Strategy<Value = Plan> {
    (8.0..30.0, 2.0..4.0, 0.55..1.0).prop_map(|(slice, overlap, first): (f64, f64, f64)| Plan {
        first_slice: Some(slice * first),
        retry: false,
        ..plan(slice, overlap)
    })
}

/// Mostly even speech, with some pauses.
fn steps() -> impl Strategy<Value = Vec<f64>> {
    vec(prop_oneof![6 => Just(1.0), 3 => 1.0..2.0, 1 => 2.0..12.0], 120)
}

fn holds_in_order(heard: &[Word], said: &[Word]) -> bool {
    let mut heard = heard.iter();
    said.iter().all(|said| heard.any(|heard| heard.word == said.word))
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn jitter_under_half_the_spacing_never_drops_doubles_or_reorders(
        spellings in prop_oneof![Just(1usize), 2..5usize, Just(1000)].prop_flat_map(|size| vec(0..size, 120)),
        steps in steps(), spacing in 0.16..1.0, plan in plans(),
    ) {
        let script = jittered(&spellings, &steps, spacing, spacing * 0.49);
        prop_assert_eq!(script.run(&plan).text, text(&script.words));
    }

    /// Words repeat, even back to back, but not without end: nobody could count "no no no no no" across a
    /// seam from times that are out by a whole word.
    #[test]
    fn more_jitter_may_double_but_never_drops(
        repeats in vec(0..8usize, 120), steps in steps(), spacing in 0.16..0.6, jitter in 0.3..1.0, plan in plans(),
    ) {
        let mut spellings: Vec<usize> = (0..repeats.len()).collect();
        for (index, &back) in repeats.iter().enumerate().skip(3).filter(|(index, back)| index % 3 > 0 && **back < 4) {
            spellings[index] = spellings[index - back];
        }
        let script = jittered(&spellings, &steps, spacing, jitter);
        prop_assert!(holds_in_order(&script.run(&plan).words, &script.words));
    }

    #[test]
    fn slices_that_spell_nothing_alike_still_give_each_word_once(plan in plans()) {
        let script = Script::talking(70.0).with(|window, words| {
            let window = samples(window.start);
            for word in words {
                let shift = (chance(window) - 0.5) * 0.1;
                *word = super::script::word(&name((window, samples(word.start))), word.start + shift, word.end + shift);
            }
        });
        let words = script.run(&plan).words;
        prop_assert_eq!(words.len(), script.words.len());
        prop_assert!(words.iter().zip(&script.words).all(|(heard, said)| (middle(heard) - middle(said)).abs() < 0.1));
    }

    /// `Script::run` makes the assertion, in this and every other test.
    #[test]
    fn times_never_run_backwards_whatever_the_model_says(plan in plans(), wildness in 0.0..20.0) {
        let script = Script::talking(70.0).with(move |window, words| {
            for word in words {
                let wild = |time: f64| match chance((samples(window.start), samples(time))) {
                    ..0.01 => f64::NAN,
                    chance => time + (chance - 0.5) * wildness,
                };
                (word.start, word.end) = (wild(word.start), wild(word.end));
            }
        });
        let words = script.run(&Plan { retry: true, ..plan }).words;
        prop_assert!(words.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
}
