use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::testing::seeded;
use crate::transcript::Word;

/// Turns written as `A 0 4, B 3 5`.
fn turns(text: &str) -> Vec<Turn> {
    let turn = |turn: &str| {
        let fields: Vec<_> = turn.split(' ').collect();
        Turn { speaker: fields[0].into(), start: fields[1].parse().unwrap(), end: fields[2].parse().unwrap() }
    };
    text.split(", ").filter(|turn| !turn.is_empty()).map(turn).collect()
}

/// Speech, missed, false alarm and confusion.
fn seconds(found: &[Turn], reference: &[Turn], collar: f64) -> [f64; 4] {
    let errors = TimeErrors::new(found, reference, collar);
    [errors.speech, errors.missed, errors.false_alarm, errors.confusion]
}

#[test]
fn errors_in_time_are_told_apart() {
    for (found, reference, collar, expected) in [
        ("x 0 4, y 4 6", "A 0 4, B 4 6", 0.0, [6.0, 0.0, 0.0, 0.0]),
        ("x 1 7", "A 0 4, B 3 6", 0.0, [7.0, 2.0, 1.0, 2.0]),
        ("", "A 0 4", 0.0, [4.0, 4.0, 0.0, 0.0]),
        ("x 0 2, y 2 3, z 3 4", "A 0 4", 0.0, [4.0, 0.0, 0.0, 2.0]),
        // To give x the speaker whom it has most in common with would leave 8 s wrong.
        ("x 0 9, y 9 13", "A 0 5, B 5 9, A 9 13", 0.0, [13.0, 0.0, 0.0, 5.0]),
        // One person's turns that overlap both count.
        ("x 0 6", "A 0 4, A 2 6", 0.0, [8.0, 2.0, 0.0, 0.0]),
        // Half of a collar lies on each side, and a turn of no length has none.
        ("x 0 5", "A 1 4, B 2 2", 1.0, [2.0, 0.0, 1.0, 0.0]),
        ("x 0 5", "A 1 2", 2.0, [0.0, 0.0, 2.0, 0.0]),
    ] {
        assert_eq!(
            seconds(&turns(found), &turns(reference), collar),
            expected,
            "{found} against {reference}"
        );
    }
    assert_eq!(TimeErrors::new(&turns("x 0 5"), &turns("A 1 2"), 2.0).rate(), 1.0);
}

proptest! {
    #![proptest_config(seeded(200))]

    /// Each of 16 seconds has any of three speakers on each side.
    #[test]
    fn errors_in_time_are_the_least_of_any_mapping(frames in vec((0u32..8, 0u32..8), 16)) {
        let side = |pick: fn(&(u32, u32)) -> u32| {
            let cells = (0..16u8).flat_map(|at| (0..3).map(move |bit| (at, bit)));
            let talking = cells.filter(|&(at, bit)| pick(&frames[usize::from(at)]) >> bit & 1 == 1);
            talking.map(|(at, bit)| Turn { start: at.into(), end: (at + 1).into(), speaker: bit.to_string() })
                .collect::<Vec<_>>()
        };
        let errors = |order: [u32; 3]| frames.iter().map(|&(found, said)| {
            let mapped: u32 = (0..3).map(|bit| (found >> bit & 1) << order[bit]).sum();
            found.count_ones().max(said.count_ones()) - (mapped & said).count_ones()
        }).sum::<u32>();
        let least = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]].map(errors).into_iter().min();
        let [_, missed, false_alarm, confusion] = seconds(&side(|it| it.0), &side(|it| it.1), 0.0);
        prop_assert_eq!(Some(missed + false_alarm + confusion), least.map(f64::from));
    }
}

/// A word a second, each with a letter for its speaker or `-` for none.
fn labelled(speakers: &str) -> Transcript {
    let word = |(at, speaker): (u32, char)| Word {
        speaker: (speaker != '-').then(|| speaker.into()),
        ..Word::new("la", at.into(), (at + 1).into(), 1.0)
    };
    Transcript::from_words((0..).zip(speakers.chars()).map(word).collect(), 0.1)
}

#[test]
fn a_word_is_right_if_its_speaker_is_among_those_who_talk_then() {
    let reference = turns("A 0 4, B 2 6");
    for (speakers, wrong) in [("xxxxyyy", 0), ("xxyyyyx", 0), ("xyxyxyx", 2), ("xxxxxxx", 2), ("xx-yyzz", 2)]
    {
        let words = SpeakerScore::by_time(&labelled(speakers), &reference, 0.0).unwrap().words.unwrap();
        assert_eq!((words.wrong, words.judged), (wrong, 6), "{speakers}");
    }
}

#[test]
fn too_many_speakers_are_refused() {
    let crowd: String = ('\u{4e00}'..).take(MOST_SPEAKERS + 1).collect();
    let error = SpeakerScore::by_time(&labelled(&crowd), &turns("A 0 4"), 0.0).unwrap_err();
    assert!(error.to_string().contains("over 1000 speakers"), "{error}");
}
