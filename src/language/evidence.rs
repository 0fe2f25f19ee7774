//! What the words and letters of a text say for and against each of the model's languages.
//!
//! Trigrams need a long sentence, and speech is full of short ones. A few function words settle those.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::marks::MARKS;
use super::{Language, Script};

/// A set of the model's languages: a bit for each entry of [`MARKS`].
type Set = u32;

/// What a word with a letter that a language lacks costs it, where each of its common words gains it 1. A word
/// with a capital may be a foreign name, and costs less.
const FOREIGN_WORD: f32 = 1.5;
const FOREIGN_NAME: f32 = 0.5;

static WORDS: LazyLock<HashMap<&str, Set>> =
    LazyLock::new(|| sets(|at| MARKS[at].words.split(' ').collect()));

static LETTERS: LazyLock<HashMap<char, Set>> = LazyLock::new(|| {
    sets(|at| {
        let is_latin = Language(MARKS[at].code).script() == Script::Latin;
        MARKS[at].letters.chars().chain(('a'..='z').filter(|_| is_latin)).collect()
    })
});

/// For each item, the languages that have it.
fn sets<T: Eq + std::hash::Hash>(items_of: impl Fn(usize) -> Vec<T>) -> HashMap<T, Set> {
    let mut sets = HashMap::new();
    for at in 0..MARKS.len() {
        items_of(at).into_iter().for_each(|item| *sets.entry(item).or_default() |= 1 << at);
    }
    sets
}

/// The tally of one text.
pub(crate) struct Evidence {
    /// For each entry of [`MARKS`]: how many of the words are common in it, and that less what counts against it.
    common: [usize; MARKS.len()],
    scores: [f32; MARKS.len()],
    /// How many words have letters.
    pub(super) words: usize,
    /// How many of them begin in each [`Script`].
    scripts: [usize; 4],
}

impl Evidence {
    pub fn of(text: &str) -> Evidence {
        let mut evidence = Evidence { common: [0; _], scores: [0.0; _], words: 0, scripts: [0; _] };
        let mut previous = String::new();
        for word in text.split_whitespace().map(bare).filter(|word| !word.is_empty()) {
            let folded = fold(word);
            // "No, no, no" says no more than "no".
            if folded != previous {
                evidence.add(&folded, word.starts_with(char::is_uppercase));
            }
            previous = folded;
        }
        evidence
    }

    fn add(&mut self, word: &str, has_capital: bool) {
        let common = common_in(word);
        let letters = word.chars().filter(|c| c.is_alphabetic());
        let spellable = letters.fold(Set::MAX, |set, c| set & LETTERS.get(&c).copied().unwrap_or(0));
        for at in 0..MARKS.len() {
            if common >> at & 1 == 1 {
                self.common[at] += 1;
                self.scores[at] += 1.0;
            } else if spellable >> at & 1 == 0 {
                self.scores[at] -= if has_capital { FOREIGN_NAME } else { FOREIGN_WORD };
            }
        }
        self.words += 1;
        self.scripts[word.chars().next().map_or(Script::Other, Script::of) as usize] += 1;
    }

    /// The language that the text says most for.
    pub(super) fn best(&self) -> Language {
        let best = (0..MARKS.len()).max_by(|&a, &b| self.scores[a].total_cmp(&self.scores[b]));
        Language(MARKS[best.unwrap_or(0)].code)
    }

    /// By about how many words the text says more for `language` than for any other. Negative if another leads.
    /// Nothing is known for or against a language that is not the model's.
    pub fn lead(&self, language: Language) -> f32 {
        let own = index(language);
        let others = (0..MARKS.len()).filter(|&at| Some(at) != own).map(|at| self.scores[at]);
        own.map_or(0.0, |at| self.scores[at]) - others.fold(f32::MIN, f32::max)
    }

    /// The share of the words that are common in `language`.
    pub(super) fn coverage(&self, language: Language) -> f32 {
        index(language).map_or(0.0, |at| self.common[at] as f32 / self.words.max(1) as f32)
    }

    /// Whether at least half of the words are in the script of `language`.
    pub fn is_in_script_of(&self, language: Language) -> bool {
        2 * self.scripts[language.script() as usize] >= self.words
    }

    /// Whether `word` is common in any of the languages that the text says most for.
    pub fn takes_as_common(&self, word: &str) -> bool {
        let common = WORDS.get(&*fold(word)).copied().unwrap_or(0);
        let most = self.scores.into_iter().fold(f32::MIN, f32::max);
        (0..MARKS.len()).any(|at| common >> at & 1 == 1 && self.scores[at] == most)
    }
}

impl Language {
    /// Whether `word` is one of its function words, or of the commonest words of talk.
    pub fn has_common_word(self, word: &str) -> bool {
        index(self).zip(WORDS.get(&*fold(word))).is_some_and(|(at, common)| common >> at & 1 == 1)
    }
}

fn index(language: Language) -> Option<usize> {
    MARKS.iter().position(|marks| marks.code == language.0)
}

/// Without the punctuation round it. A final apostrophe belongs to some Maltese words.
fn bare(word: &str) -> &str {
    word.trim_start_matches(|c: char| !c.is_alphabetic())
        .trim_end_matches(|c: char| !c.is_alphabetic() && !"'’".contains(c))
}

fn fold(word: &str) -> String {
    word.to_lowercase().replace('’', "'")
}

/// The languages in which the word is common, or else the article or pronoun that it hangs on.
fn common_in(word: &str) -> Set {
    let clitic = || WORDS.get(&word[..=word.find(['\'', '-'])?]);
    WORDS.get(word).or_else(clitic).or_else(|| WORDS.get(word.trim_end_matches('\''))).copied().unwrap_or(0)
}
