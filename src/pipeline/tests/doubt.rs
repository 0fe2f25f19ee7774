//! Doubtful passages: discarded off speech, and heard again alone on it.

use std::ops::Range;

use super::script::{Script, run, talk, text, word};
use crate::pipeline::Plan;
use crate::pipeline::word::middle;
use crate::report::Recorded;
use crate::transcript::Word;

fn multilingual() -> Plan {
    Plan { multilingual: true, ..Plan::default() }
}

/// Talk in turns of 8 s, with 2 s between them.
fn turns(duration: f64) -> Script {
    let starts = (0..).map(|turn| f64::from(turn) * 10.0).take_while(|&start| start < duration);
    Script::new(starts.flat_map(|start| talk(start, start + 8.0)).collect(), duration)
}

/// A fault: windows of over `longest` seconds garble the words in `passage`, and are unsure of them.
fn garbles(passage: Range<f64>, longest: f64) -> impl Fn(&Range<f64>, &mut Vec<Word>) + Send + Sync {
    move |window, words| {
        for word in words.iter_mut().filter(|word| passage.contains(&middle(word))) {
            if window.end - window.start > longest {
                (word.word, word.confidence) = (word.word.chars().rev().collect(), 0.3);
            }
        }
    }
}

#[test]
fn a_doubtful_passage_is_heard_alone_one_utterance_at_a_time() {
    // The second lies across the handover, and the third ends the recording.
    for passage in [40.0..60.0, 110.0..130.0, 230.0..250.0] {
        let script = turns(250.0).with(garbles(passage.clone(), 9.0));
        let transcript = script.run(&multilingual());
        assert_eq!(transcript.text, text(&script.words), "{passage:?}");
        assert_eq!((script.windows().len(), transcript.retries.len()), (3 + 2, 0), "{passage:?}");
    }
}

#[test]
fn a_long_utterance_is_heard_in_two_only_if_it_stays_doubtful() {
    // Two turns, with too short a pause to tell them apart.
    let said = [talk(0.0, 8.0), talk(10.0, 18.0), talk(18.5, 26.0), talk(28.0, 36.0)].concat();
    for (longest, hearings) in [(20.0, 1), (9.0, 3)] {
        let script = Script::new(said.clone(), 40.0).with(garbles(10.0..26.0, longest));
        assert_eq!(script.run(&multilingual()).text, text(&script.words));
        assert_eq!(script.windows().len(), 1 + hearings);
    }
}

#[test]
fn a_second_hearing_that_is_no_better_is_not_kept() {
    let worse: [fn(&mut Vec<Word>); 2] =
        [|words| words.iter_mut().for_each(|word| word.confidence = 0.2), |words| words.truncate(2)];
    for spoil in worse {
        let script = turns(100.0).with(move |window, words| match window.end - window.start > 9.0 {
            true => garbles(40.0..50.0, 9.0)(window, words),
            false => spoil(words),
        });
        assert_eq!(script.run(&multilingual()).words, script.run(&Plan::default()).words);
        assert_eq!(script.windows().len(), 2 + 1);
    }
}

#[test]
fn a_second_hearing_does_not_double_its_neighbours() {
    // They are long enough to be no part of the doubtful passage.
    let said = [vec![word("Okay.", 0.0, 4.0)], talk(4.0, 7.95), vec![word("Right.", 7.9, 12.0)]].concat();
    let script = Script::new(said, 20.0).with(|window, words| {
        if window.end - window.start > 9.0 {
            garbles(4.0..7.9, 9.0)(window, words);
            words.iter_mut().nth_back(1).unwrap().word.push('.');
        } else {
            *words = [vec![word("Okay", 4.0, 4.1)], talk(4.0, 7.95), vec![word("right", 7.8, 7.9)]].concat();
        }
    });
    assert_eq!(script.run(&multilingual()).text, text(&script.words));
}

#[test]
fn nothing_is_heard_again_without_retry_or_by_a_model_of_one_language() {
    for plan in [Plan::default(), Plan { retry: false, ..multilingual() }] {
        let script = turns(100.0).with(garbles(40.0..50.0, 9.0));
        assert_eq!(script.run(&plan).words.len(), script.words.len());
        assert_eq!(script.windows().len(), 1);
    }
}

#[test]
fn only_doubtful_words_that_lie_on_no_speech_are_discarded() {
    let said = [talk(0.0, 10.0), vec![Word::new("Yes.", 15.0, 15.4, 0.2)], talk(40.0, 50.0)].concat();
    let (invented, sure) = (Word::new("Yeah.", 20.0, 20.4, 0.5), word("Psst.", 30.0, 30.4));
    let extra = [invented.clone(), sure];
    let script = Script::new(said, 50.0).with(move |_, words| {
        words.extend(extra.clone());
        words.sort_by(|a, b| a.start.total_cmp(&b.start));
    });
    let transcript = script.run(&Plan::default());
    assert_eq!(transcript.discarded, [invented]);
    assert!(transcript.text.contains(" Yes. Psst. "), "{}", transcript.text);
}

#[test]
fn a_recording_that_is_all_guesses_is_warned_of() {
    for (passage, is_warned_of) in [(0.0..30.0, true), (0.0..10.0, false)] {
        let (script, report) = (turns(30.0).with(garbles(passage, 0.0)), Recorded::default());
        run(&mut script.playback(), &script, &script, &multilingual(), &report).unwrap();
        assert_eq!(report.text().contains("none of its 25"), is_warned_of, "{}", report.text());
    }
}
