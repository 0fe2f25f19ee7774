//! Whether two hearings are of the same word.

use crate::transcript::Word;

/// The share of letters that two spellings of one word have in common: "colour" and "color" pass, "the" and
/// "then" do not.
const SIMILAR: f64 = 0.79;

pub(super) fn middle(word: &Word) -> f64 {
    word.start.midpoint(word.end)
}

/// The mean of their confidences. 0 for no words.
pub(super) fn confidence(words: &[Word]) -> f32 {
    words.iter().map(|word| word.confidence).sum::<f32>() / words.len().max(1) as f32
}

/// Seconds between two words' middles.
pub(super) fn distance(a: &Word, b: &Word) -> f64 {
    (middle(a) - middle(b)).abs()
}

/// Whether they are spelled alike, ignoring case and punctuation.
pub(super) fn same_text(a: &Word, b: &Word) -> bool {
    let letters = |word: &Word| -> String {
        word.word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    let (left, right) = (letters(a), letters(b));
    if left.is_empty() || right.is_empty() {
        return a.word == b.word;
    }
    strsim::normalized_levenshtein(&left, &right) >= SIMILAR
}

/// Whether they claim the same sound, however they spell it: one's middle lies inside the other.
pub(super) fn same_sound(a: &Word, b: &Word) -> bool {
    let holds = |outer: &Word, inner: &Word| (outer.start..=outer.end).contains(&middle(inner));
    holds(a, b) || holds(b, a)
}

/// The one of `words` that is nearest in time to `word`.
pub(super) fn nearest<'a>(word: &Word, words: impl IntoIterator<Item = &'a Word>) -> Option<&'a Word> {
    words.into_iter().min_by(|a, b| distance(word, a).total_cmp(&distance(word, b)))
}

/// `word`, with its times moved no more than it takes to lie between `from` and `to`.
pub(super) fn clamped(word: Word, from: f64, to: f64) -> Word {
    let start = word.start.min(to).max(from);
    Word { start, end: word.end.min(to).max(start), ..word }
}
