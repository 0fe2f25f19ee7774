//! What a search must know about each entry of the vocabulary.

use crate::language::Script;
use crate::speech::parakeet::vocabulary::Vocabulary;

/// The punctuation that follows a word.
pub(super) const CLOSING: [char; 6] = ['.', ',', '?', '!', ':', ';'];

#[derive(Default)]
pub(in crate::speech::parakeet) struct Pieces {
    /// An id that it lacks, such as blank's, spells nothing.
    by_id: Vec<Piece>,
    pub(super) is_multilingual: bool,
}

#[derive(Default)]
pub(super) struct Piece {
    /// What it spells, in lower case. A space comes first if it begins a word.
    pub text: String,
    pub has_capital: bool,
    /// That of its first letter.
    pub script: Option<Script>,
    /// Whether it stands for a character that has no piece.
    pub is_unknown: bool,
}

impl Pieces {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let piece = |id| {
            let written = String::from_utf8_lossy(&vocabulary.spelling(id)).into_owned();
            let text = written.to_lowercase();
            let script = text.chars().find(|letter| letter.is_alphabetic()).map(Script::of);
            Piece { has_capital: text != written, text, script, is_unknown: vocabulary.is_unknown(id) }
        };
        Self {
            by_id: (0..vocabulary.len()).map(piece).collect(),
            is_multilingual: vocabulary.is_multilingual,
        }
    }

    pub(super) fn get(&self, id: usize) -> &Piece {
        static NOTHING: Piece =
            Piece { text: String::new(), has_capital: false, script: None, is_unknown: false };
        self.by_id.get(id).unwrap_or(&NOTHING)
    }
}

impl Piece {
    pub fn begins_word(&self) -> bool {
        self.text.starts_with(' ')
    }

    pub fn ends_sentence(&self) -> bool {
        self.text.ends_with(['.', '?', '!'])
    }

    /// Whether it is punctuation that follows a word.
    pub fn closes_word(&self) -> bool {
        self.text.starts_with(CLOSING)
    }
}
