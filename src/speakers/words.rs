//! Giving each word a speaker.
//!
//! Neither the words' times nor the turns' edges are exact, but people seldom take over in mid-sentence. So a change
//! costs more there than it gains for up to three words, and next to nothing after a pause or a sentence's end.

use std::ops::Range;

use super::activity::Activity;
use super::frame;
use super::viterbi::best_path;
use crate::transcript::{Word, breaks_between, ends_sentence};

/// Seconds of a word that count. One before a pause can take in the pause.
const LONGEST_WORD: f64 = 0.8;

/// A word scores up to 1 for a speaker: this much for their activity in it, and the rest for being near to any.
const ACTIVITY: f32 = 0.7;
/// Seconds at which nearness is worth half.
const HALF_NEAR: f32 = 0.5;

/// What a change of speaker costs in mid-clause, after a clause, and after a sentence or a full pause.
const IN_CLAUSE: f32 = 1.6;
const AFTER_CLAUSE: f32 = 0.7;
const AFTER_SENTENCE: f32 = 0.1;
const FULL_PAUSE: f64 = 0.6;

/// The speaker of each word. `activity` must have one.
pub(super) fn speakers(words: &[Word], activity: &Activity) -> Vec<usize> {
    best_path(words.len(), activity.speakers(), |index, scores| {
        let frames = frames(&words[index]);
        for (speaker, score) in scores.iter_mut().enumerate() {
            let share = activity.during(speaker, &frames) as f32 / frames.len() as f32;
            let nearness = |distance| HALF_NEAR / (HALF_NEAR + frame::seconds(distance));
            *score = ACTIVITY * share
                + (1.0 - ACTIVITY) * activity.distance(speaker, &frames).map_or(0.0, nearness);
        }
        index.checked_sub(1).map_or(0.0, |before| cost_of_change_after(words, before))
    })
}

/// At least one.
pub(super) fn frames(word: &Word) -> Range<usize> {
    let start = frame::at(word.start);
    start..frame::at(word.end.min(word.start + LONGEST_WORD)).max(start + 1)
}

fn cost_of_change_after(words: &[Word], index: usize) -> f32 {
    let (word, next) = (&words[index], &words[index + 1]);
    if ends_sentence(words, index) {
        return AFTER_SENTENCE;
    }
    let unpaused = if breaks_between(word, next) { AFTER_CLAUSE } else { IN_CLAUSE };
    let pause = next.start - word.end.min(word.start + LONGEST_WORD);
    unpaused + (AFTER_SENTENCE - unpaused) * (pause / FULL_PAUSE).clamp(0.0, 1.0) as f32
}
