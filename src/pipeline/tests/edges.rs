//! Where a retry's words meet their neighbours.

use super::script::{Script, talk, word};
use crate::pipeline::Plan;
use crate::transcript::Word;

const SAID: &str = "It was in the quiet of the hour and the low drone of the voice that we all fell asleep.";

fn timed(text: &str, from: f64) -> Vec<Word> {
    let times = talk(from, 100.0);
    text.split(' ').zip(times).map(|(text, time)| word(text, time.start, time.end)).collect()
}

/// The text, when the slice gives `before`, loses the rest of "the hour and the low drone", and gives `after`. A retry
/// gives its first word a capital and its last a full stop.
fn mended(before: &str, after: &str, hears_neighbours: bool) -> String {
    let said = timed(SAID, 0.0);
    let (first, last) = (said[6].start, said[12].start);
    // However many words it gives before the loss, they are timed before it.
    let pace = first / before.split(' ').count() as f64;
    let squeezed = before.split(' ').zip(0..).map(|(text, at)| (text, f64::from(at) * pace));
    let mut slice: Vec<_> = squeezed.map(|(text, start)| word(text, start, start + pace - 0.1)).collect();
    slice.extend(timed(after, last));
    let script = Script::new(said, 40.0).with(move |window, words| {
        if window.end - window.start > 31.0 {
            return words.clone_from(&slice);
        }
        words.retain(|word| hears_neighbours || (first - 0.01..last - 0.01).contains(&word.start));
        if let [first, .., last] = &mut words[..] {
            first.word = first.word[..1].to_uppercase() + &first.word[1..];
            last.word = last.word.trim_end_matches('.').to_owned() + ".";
        }
    });
    script.run(&Plan::default()).text
}

#[test]
fn no_false_full_stop_or_capital_is_left() {
    assert_eq!(mended("It was in the quiet of.", "Of the voice that we all fell asleep.", true), SAID);
    assert_eq!(mended("It was in the quiet of", "of the voice that we all fell asleep.", false), SAID);
}

#[test]
fn words_that_the_slice_timed_too_early_are_not_doubled() {
    for hears_neighbours in [true, false] {
        let after = "of the voice that we all fell asleep.";
        assert_eq!(mended("It was in the quiet of the hour and", after, hears_neighbours), SAID);
    }
}
