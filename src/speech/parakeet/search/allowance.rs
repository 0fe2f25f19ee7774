//! How much less likely than the greedy words a term may be, and still take their place. All is in nats.
//!
//! Likelihood alone would not do: once a long word is begun the predictor finishes it cheaply, whatever was said.
//! So a term earns its allowance by the letters that it shares with what the model heard.

use crate::language::Language;

/// What each shared letter earns against a name, and against an ordinary word.
const LETTER_OF_A_NAME: f32 = 2.2;
const LETTER_OF_A_WORD: f32 = 1.0;
/// The most that a term earns.
const MOST: f32 = 20.0;
/// The share of that which it gets against another form of the same word.
const INFLECTED: f32 = 0.5;
/// Times the logarithm of the list's length: in a long list, each term is less likely to be said.
const LIST_HANDICAP: f32 = 0.8;
/// Letters that a term which is still being spelled may borrow against.
const LETTERS_AHEAD: usize = 4;

/// The greedy words that a term would replace.
pub(super) struct Rival {
    /// In lower case.
    pub text: String,
    /// Whether the model took it for a name. It spells those by ear, and ordinary words as they should be.
    pub is_name: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// What each term loses for being one of many.
    handicap: f32,
    is_english: bool,
}

impl Allowance {
    pub fn new(terms: usize, language: Option<Language>) -> Self {
        let is_english = language.is_none_or(|language| language == Language::ENGLISH);
        Self { handicap: LIST_HANDICAP * (terms as f32).ln(), is_english }
    }

    /// For a whole term, in lower case.
    pub fn of_term(self, term: &str, rival: &Rival) -> f32 {
        let (term, heard) = (letters(term), letters(&rival.text));
        let share = if self.is_inflection(&term, &heard) { INFLECTED } else { 1.0 };
        share * self.earned(term.len(), strsim::generic_levenshtein(&term, &heard), rival) - self.handicap
    }

    /// The most that any term which begins with `start` is likely to get.
    pub fn of_start(self, start: &str, rival: &Rival) -> f32 {
        let (start, mut heard) = (letters(start), letters(&rival.text));
        heard.truncate(start.len());
        self.earned(start.len() + LETTERS_AHEAD, strsim::generic_levenshtein(&start, &heard), rival)
            - self.handicap
    }

    fn earned(self, letters: usize, differences: usize, rival: &Rival) -> f32 {
        let per_letter = if rival.is_name { LETTER_OF_A_NAME } else { LETTER_OF_A_WORD };
        (per_letter * letters.saturating_sub(differences) as f32).min(MOST)
    }

    /// Whether the two may be forms of one word, of which the model probably heard the right one. English only adds
    /// endings; the other languages change them too.
    fn is_inflection(self, term: &[char], heard: &[char]) -> bool {
        let shared = term.iter().zip(heard).take_while(|(a, b)| a == b).count();
        term != heard && shared + usize::from(!self.is_english) >= term.len().min(heard.len())
    }
}

fn letters(text: &str) -> Vec<char> {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}
