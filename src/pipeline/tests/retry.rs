use std::collections::HashSet;
use std::ops::Range;

use super::script::{Script, chance, plan, talk, text, word};
use crate::pipeline::Plan;
use crate::pipeline::tape::samples;
use crate::pipeline::word::middle;
use crate::transcript::{Transcript, Word};

/// A fault: windows longer than any retry's lose the words in `lost`.
fn long_windows_lose(lost: Range<f64>) -> impl Fn(&Range<f64>, &mut Vec<Word>) + Send + Sync {
    move |window, words| {
        words.retain(|word| window.end - window.start < 31.0 || !lost.contains(&middle(word)))
    }
}

fn gaps(transcript: &Transcript) -> Vec<(f64, f64)> {
    let tenths = |time: f64| (time * 10.0).round() / 10.0;
    transcript.gaps.iter().map(|gap| (tenths(gap.start), tenths(gap.end))).collect()
}

#[test]
fn lost_speech_comes_back_wherever_it_lies() {
    let cases = [
        ("the middle", 50.0..54.0, 1),
        ("the start", 0.0..10.0, 1),
        ("the end", 290.0..300.0, 1),
        ("across a seam", 110.0..125.0, 1),
        ("40 s", 20.0..60.0, 2),
        ("a whole slice", 116.0..236.0, 6),
        ("everything", 0.0..300.0, 15),
    ];
    for (case, lost, most_windows) in cases {
        let script = Script::talking(300.0).with(long_windows_lose(lost.clone()));
        let transcript = script.run(&Plan::default());
        assert_eq!(transcript.text, text(&script.words), "{case}");
        assert_eq!(gaps(&transcript), [], "{case}");
        let missing = script.words.iter().filter(|word| lost.contains(&middle(word))).count();
        assert_eq!(transcript.retries.iter().map(|retry| retry.recovered).sum::<usize>(), missing, "{case}");
        let attempts: usize = transcript.retries.iter().map(|retry| retry.attempts).sum();
        assert!(attempts == script.windows().len() - 3 && attempts <= most_windows, "{case}: {attempts}");
    }
}

#[test]
fn clean_speech_costs_neither_a_retry_nor_the_detector() {
    let script = Script::new([talk(0.2, 100.0), talk(100.5, 300.05)].concat(), 300.1);
    assert_eq!(script.run(&Plan::default()).retries, []);
    assert_eq!((script.windows().len(), script.shown.lock().unwrap().len()), (3, 0));
}

#[test]
fn music_a_breath_and_the_tail_of_a_word_trigger_no_retry() {
    let noises = vec![9.9..10.4, 14.0..14.25, 199.6..200.0];
    let script = Script { noises, ..Script::new([talk(0.0, 10.0), talk(200.0, 210.0)].concat(), 220.0) };
    let transcript = script.run(&Plan::default());
    assert_eq!((transcript.retries.len(), transcript.gaps.len(), script.windows().len()), (0, 0, 2));
    let shown = script.shown.lock().unwrap();
    assert_eq!((shown[0].start, shown.last().unwrap().end), (9.9, 220.0));
}

#[test]
fn a_short_loss_comes_back_or_is_listed() {
    let cases = [
        ("the start", 0.0..0.8, 20.0),
        ("the end", 19.2..20.0, 20.0),
        ("inside", 10.0..11.2, 20.0),
        ("all of a short recording", 0.0..0.8, 0.8),
    ];
    for (case, lost, duration) in cases {
        let script = Script::talking(duration).with(move |window, words| {
            words.retain(|word| *window != (0.0..duration) || !lost.contains(&middle(word)));
        });
        assert_eq!(script.run(&Plan::default()).text, text(&script.words), "{case}");
        assert_eq!(script.run(&Plan { retry: false, ..Plan::default() }).gaps.len(), 1, "{case}");
    }
}

#[test]
fn a_retry_cuts_a_quiet_tail_off() {
    let script = Script::new(talk(0.0, 2.0), 3.0).with(|window, words| words.retain(|_| window.end < 2.2));
    assert_eq!(script.run(&Plan::default()).text, text(&script.words));
}

#[test]
fn guesses_do_not_fill_a_short_hole() {
    let script = Script::talking(40.0).with(|window, words| {
        long_windows_lose(10.0..12.0)(window, words);
        words
            .iter_mut()
            .filter(|word| (10.0..12.0).contains(&word.start))
            .for_each(|word| word.confidence = 0.2);
    });
    let transcript = script.run(&Plan::default());
    assert_eq!((gaps(&transcript), transcript.retries[0].attempts), (vec![(10.0, 11.9)], 2));
}

#[test]
fn without_retry_gaps_are_still_listed() {
    let script = Script::talking(300.0).with(long_windows_lose(20.0..260.0));
    let transcript = script.run(&Plan { retry: false, ..Plan::default() });
    assert_eq!(
        (gaps(&transcript), transcript.retries.len(), script.windows().len()),
        (vec![(20.0, 259.9)], 0, 3)
    );
}

#[test]
fn speech_that_never_gives_words_gets_five_different_windows_and_is_listed() {
    let script =
        Script::talking(100.0).with(|_, words| words.retain(|word| !(50.0..56.0).contains(&middle(word))));
    let transcript = script.run(&Plan::default());
    assert_eq!(gaps(&transcript), [(50.0, 55.9)]);
    assert_eq!(
        (transcript.retries.len(), transcript.retries[0].attempts, transcript.retries[0].recovered),
        (1, 5, 0)
    );
    let windows = script.windows();
    let near = |at: usize, start: f64, end: f64| {
        (windows[at].start - start).abs() < 0.3 && (windows[at].end - end).abs() < 0.3
    };
    assert!(near(1, 48.5, 57.4), "the first has its neighbours: {windows:?}");
    assert!(near(2, 50.0, 55.9), "the second has only the speech: {windows:?}");
}

#[test]
fn no_window_is_tried_twice_and_the_work_is_bounded() {
    for (slice, duration) in [(120.0, 3.5), (120.0, 8.0), (120.0, 400.0), (20.0, 100.0), (1.0, 20.0)] {
        let script = Script::talking(duration).with(|_, words| words.clear());
        let transcript = script.run(&plan(slice, 0.2));
        let windows = script.calls.lock().unwrap().concat();
        assert_eq!(windows.iter().collect::<HashSet<_>>().len(), windows.len());
        assert!(windows.iter().all(|window| window.len() <= samples(slice)));
        assert!(
            windows.iter().map(Range::len).sum::<usize>() < samples(duration * 9.0),
            "{slice} {duration}"
        );
        assert_eq!(gaps(&transcript), [(0.0, duration - if duration == 3.5 { 0.0 } else { 0.1 })]);
    }
}

#[test]
fn what_partly_came_back_is_tried_again_for_the_rest() {
    let script = Script::talking(100.0).with(|window, words| {
        let lost = match window.start {
            ..1.0 => 40.0..60.0,
            ..41.0 => 50.0..52.0,
            _ => 0.0..0.0,
        };
        words.retain(|word| !lost.contains(&middle(word)));
    });
    let transcript = script.run(&Plan::default());
    assert_eq!((transcript.text, transcript.retries[0].attempts), (text(&script.words), 2));
}

#[test]
fn a_retry_rewrites_nothing_and_does_not_repeat_the_words_at_its_edges() {
    for shift in [-0.25, 0.0, 0.25] {
        let script = Script::talking(100.0).with(move |window, words| {
            long_windows_lose(40.0..50.0)(window, words);
            if window.end - window.start < 31.0 {
                // Only a window that hears both neighbours again answers.
                words.retain(|_| window.start < 39.0);
                for heard in words {
                    *heard = word(&heard.word.to_uppercase(), heard.start + shift, heard.end + shift);
                }
            }
        });
        let without = script.run(&Plan { retry: false, ..Plan::default() }).words;
        let with = script.run(&Plan::default());
        assert_eq!(with.text.to_lowercase(), text(&script.words), "{shift}");
        let is_kept = |old: &Word| {
            let is_it = |new: &Word| {
                (new.start, new.end) == (old.start, old.end) && new.word.eq_ignore_ascii_case(&old.word)
            };
            with.words.iter().any(is_it)
        };
        assert!(without.iter().all(is_kept), "{shift}");
    }
}

#[test]
fn a_word_said_twice_at_the_edge_of_a_gap_comes_back() {
    let mut said = talk(0.0, 100.0);
    for index in [99, 100, 124, 125] {
        said[index].word = "that".into();
    }
    let script = Script::new(said, 100.0).with(long_windows_lose(40.0..50.0));
    assert_eq!(script.run(&Plan::default()).text, text(&script.words));
}

#[test]
fn words_are_not_added_where_the_detector_heard_no_speech() {
    let said = [talk(0.0, 44.0), talk(50.0, 100.0)].concat();
    let script = Script::new(said, 100.0).with(|window, words| {
        long_windows_lose(40.0..54.0)(window, words);
        if window.start > 0.0 && window.contains(&47.0) {
            words.insert(words.partition_point(|word| word.start < 47.0), word("Yeah.", 47.0, 47.3));
        }
    });
    assert_eq!(script.run(&Plan::default()).text, text(&script.words));
}

/// Injected dropouts: every slice, and half of all retry windows, lose 3 to 40 s at a place that depends on the
/// exact window.
#[test]
fn nine_in_ten_injected_losses_come_back_and_the_rest_are_listed() {
    for slice in [120.0, 60.0, 20.0] {
        let turns = (0..40).map(|turn| f64::from(turn) * 45.0);
        let said = turns.flat_map(|start| talk(start, start + 40.0 + 5.0 * chance(samples(start)))).collect();
        let script = Script::new(said, 1800.0).with(move |window, words| {
            let draw = |what: u8| chance((samples(window.start), samples(window.end), what));
            let whole = window.end - window.start;
            if whole > slice - 0.01 || draw(0) < 0.5 {
                let length = (3.0 + 37.0 * draw(1)).min(whole);
                let start = window.start + draw(2) * (whole - length);
                words.retain(|word| !(start..start + length).contains(&middle(word)));
            }
        });
        let lost = |transcript: &Transcript| -> Vec<&Word> {
            let heard: HashSet<_> = transcript.words.iter().map(|word| &word.word).collect();
            assert_eq!(heard.len(), transcript.words.len(), "a word was doubled");
            script.words.iter().filter(|word| !heard.contains(&word.word)).collect()
        };
        let before = lost(&script.run(&Plan { retry: false, ..plan(slice, 4.0) })).len();
        let transcript = script.run(&plan(slice, 4.0));
        let after = lost(&transcript);
        println!(
            "{slice} s slices: {before} of {} words lost, {} after retry",
            script.words.len(),
            after.len()
        );
        assert!(before > 500 && after.len() * 10 <= before);

        // Only a loss that leaves less than 1 s between two words can go unlisted, or one that may be a neighbour's tail.
        for word in &after {
            let next = transcript.words.partition_point(|heard| heard.start < middle(word));
            let from = transcript.words[..next].last().map_or(0.0, |heard| heard.end);
            let to = transcript.words.get(next).map_or(1800.0, |heard| heard.start);
            let listed = transcript.gaps.iter().any(|gap| (gap.start..gap.end).contains(&middle(word)));
            let is_alone = after.iter().filter(|lost| (from..to).contains(&middle(lost))).count() == 1;
            let is_tail = from > word.start || is_alone && (word.start - from).min(to - word.end) < 0.101;
            assert!(listed || to - from < 1.001 || is_tail, "{word:?} between {from} and {to}");
        }
    }
}
