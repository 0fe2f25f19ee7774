//! Where words from two hearings meet.
//!
//! A model gives a capital to the first word that it hears and a full stop to the last, whether or not a sentence
//! begins or ends there. It does the same on both sides of speech that it drops.

use crate::language::Language;
use crate::transcript::{Word, ends_sentence};

/// Seconds. After a longer pause a sentence may well have ended.
const PAUSE: f64 = 1.0;
/// Function words that have a capital in mid-sentence too: English "I", and the polite "you" of German.
const ALWAYS_CAPITAL: &[&str] = &["I", "Sie", "Ihnen", "Ihr", "Ihre"];

/// Takes away a full stop or a capital that the word on the other side does not bear out.
pub(super) fn smooth(left: &mut Word, right: &mut Word, language: Option<Language>) {
    // Some models write nothing but capitals.
    if right.start - left.end > PAUSE || !left.word.contains(char::is_lowercase) {
        return;
    }
    if !left.word.ends_with(['.', '?', '!', ':']) {
        // Any other word may be a name.
        let stem = right.word.split(['\'', ',']).next().unwrap_or_default();
        if language.is_some_and(|it| it.has_common_word(stem))
            && !ALWAYS_CAPITAL.contains(&stem)
            && !stem.chars().skip(1).any(char::is_uppercase)
        {
            right.word = right.word.to_lowercase();
        }
    } else if left.word.strip_suffix('.').is_some_and(|bare| !bare.contains('.'))
        && ends_sentence(std::slice::from_ref(left), 0)
        && right.word.starts_with(char::is_lowercase)
        && !right.word.contains(char::is_uppercase)
    {
        left.word.pop();
    }
}

/// Gives `word` the punctuation after it that it has in a hearing with the words that follow it.
pub(super) fn end_like(word: &mut Word, heard: &Word) {
    let stem = |text: &str| text.trim_end_matches(['.', ',', '?', '!', ':', ';']).len();
    word.word.replace_range(stem(&word.word).., &heard.word[stem(&heard.word)..]);
}

/// Gives `word` the capital, or the lack of one, that it has in a hearing with the words before it.
pub(super) fn begin_like(word: &mut Word, heard: &Word) {
    if let (Some(own), Some(other)) = (word.word.chars().next(), heard.word.chars().next())
        && own.to_lowercase().eq(other.to_lowercase())
    {
        word.word.replace_range(..own.len_utf8(), other.encode_utf8(&mut [0; 4]));
    }
}
