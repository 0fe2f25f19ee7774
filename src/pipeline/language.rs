//! What the words so far say about the recording's language.

use super::word::confidence;
use crate::language::{Language, identify};
use crate::transcript::Word;

/// The latest words that are asked, about three minutes of them, and the confidence that each needs.
pub(super) const RECENT: usize = 500;
const SURE: f32 = 0.85;
/// The mean confidence below which the model is guessing, and the words that it takes to tell.
const GUESSING: f32 = 0.5;
const FEWEST: usize = 6;

/// The language of the latest words that the model is sure of.
pub(super) fn prevailing(settled: &[Word], new: &[Word]) -> Option<Language> {
    let words = settled[settled.len().saturating_sub(RECENT)..].iter().chain(new);
    let sure: Vec<_> = words.filter(|word| word.confidence >= SURE).map(|word| &*word.word).collect();
    identify(&sure.join(" "))
}

/// Whether the words are what the model makes of a language that it was never taught.
pub(super) fn seems_unknown(words: &[Word]) -> bool {
    words.len() >= FEWEST
        && confidence(words) < GUESSING
        && !prevailing(words, &[]).is_some_and(Language::is_in_model)
}
