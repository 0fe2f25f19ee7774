//! Spellings of a name that cannot be told apart by ear.

/// Letters that stand for one sound, each with its stand-in, in the order in which they are replaced.
const ALIKE: &[(&str, &str)] =
    &[("ph", "f"), ("ck", "k"), ("ce", "se"), ("ci", "si"), ("ch", "č"), ("c", "k"), ("x", "ks")];
/// Endings that are one unstressed sound after two consonants. After one they differ: "Julie" and "July".
const FINAL_I: &[&str] = &["ie", "ey", "y"];

/// The same for words in lower case that sound the same, as "jimmy" and "jimmie" or "karl" and "carl" do.
pub(super) fn key(words: &str) -> String {
    words.split(' ').map(key_of_word).collect::<Vec<_>>().join(" ")
}

fn key_of_word(word: &str) -> String {
    let stem = FINAL_I.iter().find_map(|ending| word.strip_suffix(ending));
    let word = match stem.filter(|stem| stem.chars().rev().take(2).all(is_consonant)) {
        Some(stem) => format!("{stem}i"),
        None => word.to_owned(),
    };
    let word = ALIKE.iter().fold(word, |word, (from, to)| word.replace(from, to));
    let mut letters: Vec<char> = word.chars().collect();
    letters.dedup_by(|a, b| a == b && is_consonant(*a));
    letters.iter_mut().rev().skip(1).filter(|letter| **letter == 'y').for_each(|letter| *letter = 'i');
    letters.into_iter().collect()
}

fn is_consonant(letter: char) -> bool {
    letter.is_ascii_alphabetic() && !"aeiouy".contains(letter)
}
