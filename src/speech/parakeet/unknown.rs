//! The letters that v3's vocabulary lacks. The model emits its unknown piece exactly where ё and a final ς belong.
//!
//! That piece also stands for quotation marks and dashes, so it becomes a letter only where one can stand.

use crate::language::Script;

/// The unknown piece, in a word that is being spelled.
pub(super) const MARK: &str = "\u{fffd}";

/// The common Russian words that end in ё, without it, and how those that begin with it go on.
const BEFORE_FINAL_YO: &str = "вс ещ е не мо тво сво чь ничь ч бель жиль сырь ружь копь врань старь";
const AFTER_FIRST_YO: &[&str] = &["жик", "лк", "лоч", "мк", "рз", "рш"];
/// A final ς follows one of these.
const GREEK_VOWELS: &str = "αεηιουωάέήίόύώϊϋΐΰ";

/// `word` with each [`MARK`] as its letter, or left out.
pub(super) fn restored(word: &str) -> String {
    // Quotation marks round one word.
    let quoted = word.strip_prefix(MARK).and_then(|rest| rest.rsplit_once(MARK));
    if let Some((inner, rest)) = quoted.filter(|(_, rest)| !rest.contains(char::is_alphabetic)) {
        return restored(inner) + rest;
    }
    let mut parts = word.split(MARK);
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for after in parts {
        whole.extend(letter(&whole.to_lowercase(), after));
        whole += after;
    }
    whole
}

fn letter(before: &str, after: &str) -> Option<char> {
    let is_no_letter = |c: char| !c.is_alphabetic();
    let (before, after) = (before.rsplit(is_no_letter).next()?, after.split(is_no_letter).next()?);
    match (before.chars().next_back().map(Script::of), after.chars().next().map(Script::of)) {
        (Some(Script::Greek), None) => before.ends_with(|c| GREEK_VOWELS.contains(c)).then_some('ς'),
        // Before these Ukrainian has an apostrophe, and Russian never has ё.
        (Some(Script::Cyrillic), Some(Script::Cyrillic)) if after.starts_with(['я', 'ю', 'є', 'ї']) => {
            Some('\'')
        }
        (Some(Script::Cyrillic), Some(Script::Cyrillic)) => {
            after.starts_with(char::is_lowercase).then_some('ё')
        }
        (Some(Script::Cyrillic), None) => {
            BEFORE_FINAL_YO.split(' ').any(|word| word == before).then_some('ё')
        }
        (None, Some(Script::Cyrillic)) => {
            (after == "ж" || AFTER_FIRST_YO.iter().any(|rest| after.starts_with(rest))).then_some('ё')
        }
        _ => None,
    }
}
