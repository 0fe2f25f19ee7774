use proptest::prelude::*;

use super::script::run;
use super::script::{FRAME, Script, plan, talk, text};
use crate::error::ErrorKind;
use crate::pipeline::pause::last_pause;
use crate::pipeline::tape::{MOST_HELD, samples, seconds};
use crate::pipeline::{CutAt, Plan};
use crate::report::{Quiet, Recorded};
use crate::testing::seeded;
use crate::transcript::Handover;

fn windows(script: &Script) -> Vec<(f64, f64)> {
    script.windows().into_iter().map(|window| (window.start, window.end)).collect()
}

#[test]
fn slices_lie_where_the_plan_puts_them() {
    let shifted = Plan { first_slice: Some(12.0), ..plan(20.0, 4.0) };
    let cases = [
        ("one slice", Plan::default(), 50.0, vec![(0.0, 50.0)]),
        ("ends with the slice", Plan::default(), 120.0, vec![(0.0, 120.0)]),
        ("ends with the second", Plan::default(), 236.0, vec![(0.0, 120.0), (116.0, 236.0)]),
        ("long last slice", Plan::default(), 200.0, vec![(0.0, 120.0), (116.0, 200.0)]),
        ("filled to 30 s", Plan::default(), 122.0, vec![(0.0, 120.0), (92.0, 122.0)]),
        ("filled to the slice", plan(20.0, 4.0), 22.0, vec![(0.0, 20.0), (2.0, 22.0)]),
        ("hard cuts", plan(25.0, 0.0), 51.0, vec![(0.0, 25.0), (25.0, 50.0), (50.0, 51.0)]),
        ("shifted", shifted, 44.0, vec![(0.0, 12.0), (8.0, 28.0), (24.0, 44.0)]),
    ];
    for (case, plan, duration, expected) in cases {
        let script = Script::talking(duration);
        let transcript = script.run(&plan);
        assert_eq!(windows(&script), expected, "{case}");
        assert_eq!((transcript.duration, transcript.cuts.len()), (duration, expected.len() - 1), "{case}");
        assert!(
            transcript.cuts.iter().all(|cut| (cut.how == Handover::Hard) == (plan.overlap == 0.0)),
            "{case}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn windows_cover_everything_start_on_frames_and_never_exceed_the_slice(
        slice in 1.0..40.0, share in 0.001..0.999, duration in 0.1..90.0, pause: bool, batch in 1..5usize,
    ) {
        let cut = if pause { CutAt::Pause } else { CutAt::Fixed };
        let script = Script { batch, ..Script::talking(duration) };
        script.run(&Plan { cut, ..plan(slice, slice * share) });
        let mut covered = 0;
        for window in script.calls.lock().unwrap().concat() {
            prop_assert!(window.len() <= samples(slice) && window.start % FRAME == 0 && window.start <= covered);
            covered = covered.max(window.end);
        }
        prop_assert_eq!(covered, samples(duration));
    }
}

#[test]
fn slices_go_in_batches() {
    let script = Script { batch: 3, ..Script::talking(116.0) };
    assert_eq!(script.run(&plan(20.0, 4.0)).text, text(&script.words));
    assert_eq!(script.calls.lock().unwrap().iter().map(Vec::len).collect::<Vec<_>>(), [3, 3, 1]);
}

#[test]
fn the_audio_held_does_not_grow_with_the_recording() {
    let hour = 3600.0;
    let cases = [
        ("speech", Script::talking(hour)),
        ("music", Script::new(talk(0.0, 5.0), hour)),
        ("silence", Script { zeros: vec![0.0..hour; 1], ..Script::new(Vec::new(), hour) }),
        ("speech that gives no words", Script::talking(hour / 3.0).with(|_, words| words.clear())),
    ];
    for (case, script) in cases {
        run(&mut script.playback(), &script, &script, &Plan::default(), &Quiet).unwrap();
        let held = seconds(MOST_HELD.take());
        assert!((120.0..220.0).contains(&held), "{case}: {held} s");
        // Each further call under way holds one more batch.
        let script = Script { at_once: 3, ..script };
        run(&mut script.playback(), &script, &script, &Plan::default(), &Quiet).unwrap();
        let held = seconds(MOST_HELD.take());
        assert!(held < 220.0 + 2.0 * 121.0, "{case}: {held} s");
    }
}

#[test]
fn digital_silence_is_trimmed_and_never_recognised() {
    let cases = [
        ("trailing", vec![(12.0, 15.0)], 15.0, vec![(0.0, 12.0)]),
        ("leading", vec![(0.0, 0.5)], 4.0, vec![(0.48, 4.0)]),
        ("a short lead stays", vec![(0.0, 0.2)], 4.0, vec![(0.0, 4.0)]),
        ("a whole slice", vec![(10.0, 40.0)], 52.0, vec![(0.0, 10.0), (40.0, 52.0)]),
        ("nothing else", vec![(0.0, 100.0)], 100.0, vec![]),
        ("10 ms", vec![], 0.01, vec![]),
        ("no samples", vec![], 0.0, vec![]),
    ];
    for (case, zeros, duration, expected) in cases {
        let zeros = zeros.into_iter().map(|(start, end)| start..end).collect();
        let script = Script { zeros, ..Script::new(Vec::new(), duration) };
        let transcript = script.run(&plan(20.0, 4.0));
        assert_eq!(windows(&script), expected, "{case}");
        assert_eq!((transcript.text.as_str(), transcript.duration), ("", duration), "{case}");
    }
}

#[test]
fn words_keep_their_times_in_a_trimmed_window() {
    let script = Script { zeros: vec![0.0..5.0, 9.0..12.0], ..Script::new(talk(5.0, 9.0), 12.0) };
    let words = script.run(&Plan::default()).words;
    assert_eq!((words.len(), words[0].start, words[9].end), (10, 5.0, 8.9));
}

#[test]
fn a_pause_cut_centres_the_overlap_on_the_last_pause() {
    // The pause at 19 s leaves no room for half an overlap, and the one at 17.5 s is too short.
    let zeros = vec![11.0..12.0, 15.0..15.4, 17.5..17.6, 19.0..19.5];
    for (overlap, expected) in [(4.0, (13.2, 17.2)), (0.0, (19.2, 19.2))] {
        let script = Script { zeros: zeros.clone(), ..Script::new(Vec::new(), 30.0) };
        let cuts = script.run(&Plan { cut: CutAt::Pause, ..plan(20.0, overlap) }).cuts;
        assert_eq!((cuts[0].overlap_start, cuts[0].overlap_end), expected);
    }
}

#[test]
fn a_pause_is_quiet_beside_its_surroundings() {
    let tone = |levels: [f32; 3]| -> Vec<f32> {
        levels.iter().flat_map(|&level| (0..16_000).map(move |n| level * (n as f32 * 0.3).sin())).collect()
    };
    assert_eq!(last_pause(&tone([0.5, 0.05, 0.5])), Some(24_000));
    assert_eq!(last_pause(&tone([0.005, 0.0005, 0.005])), Some(24_000));
    assert_eq!(last_pause(&tone([0.5, 0.4, 0.5])), None);
    assert_eq!(last_pause(&[]), None);
}

#[test]
fn impossible_plans_are_refused() {
    let cases = [
        (plan(0.5, 0.0), "--slice"),
        (plan(120.5, 4.0), "--slice"),
        (plan(f64::NAN, 4.0), "--slice"),
        (plan(f64::INFINITY, 4.0), "--slice"),
        (plan(10.0, 10.0), "--overlap"),
        (plan(10.0, -1.0), "--overlap"),
        (plan(10.0, f64::NAN), "--overlap"),
        (Plan { first_slice: Some(4.0), ..plan(10.0, 4.0) }, "first slice"),
        (Plan { first_slice: Some(11.0), ..plan(10.0, 4.0) }, "first slice"),
    ];
    for (plan, culprit) in cases {
        let error = plan.validate().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Setting && error.to_string().contains(culprit),
            "{plan:?}: {error}"
        );
    }
}

#[test]
fn an_overlap_is_held_to_half_the_slice() {
    let (script, report) = (Script::talking(16.0), Recorded::default());
    let transcript = run(&mut script.playback(), &script, &script, &plan(8.0, 7.9), &report).unwrap();
    assert_eq!(windows(&script), [(0.0, 8.0), (4.0, 12.0), (8.0, 16.0)]);
    assert_eq!(transcript.text, text(&script.words));
    assert_eq!(report.text(), "notice: overlapping by 4 s, half of a slice, instead of 7.9 s");
}
