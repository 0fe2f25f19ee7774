//! Tokens to timed words.

#[cfg(test)]
mod tests;

use super::unknown::{self, restored};
use super::vocabulary::Vocabulary;
use crate::speech::token::Token;
use crate::transcript::Word;

/// Marks that end a clause, and so never stand alone.
const CLOSING: &str = ".,?!:;…。、，？！،؟।";

/// Other marks that nobody pronounces. `%`, `/` and currency signs are pronounced, so they take time.
const SILENT: &str = "¿¡-‐–—'\"‘’‚“”„«»‹›()[]{}「」·";

impl Vocabulary {
    /// The words that `tokens` spell, timed in seconds from frame 0.
    ///
    /// Punctuation stays with its word but takes no time and has no say in the confidence: the model emits
    /// it anywhere in the pause. No word ends after the next begins.
    pub fn words(&self, tokens: &[Token], frame_seconds: f64) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        for draft in self.drafts(tokens) {
            let Some(word) = draft.finish(frame_seconds) else { continue };
            match words.last_mut() {
                Some(last) if is_all(&word.word, &[CLOSING]) => last.word.push_str(&word.word),
                // It closes a sentence from before this window.
                None if is_all(&word.word, &[CLOSING]) => {}
                Some(last) => {
                    last.end = last.end.min(word.start).max(last.start);
                    words.push(word);
                }
                None => words.push(word),
            }
        }
        words
    }

    /// Splits the tokens' text at its spaces. The first word needs none before it.
    fn drafts(&self, tokens: &[Token]) -> Vec<Draft> {
        let (mut drafts, mut draft) = (Vec::new(), Draft::default());
        for token in tokens {
            if self.is_unknown(token.id) {
                draft.bytes.extend_from_slice(unknown::MARK.as_bytes());
                continue;
            }
            let spelling = self.spelling(token.id);
            // A bare `▁` is where a number's sound begins, as no digit carries one of its own.
            let bare = spelling == b" ";
            for (at, part) in spelling.split(u8::is_ascii_whitespace).enumerate() {
                if at > 0 {
                    drafts.push(std::mem::take(&mut draft));
                }
                if !part.is_empty() || (bare && at > 0) {
                    draft.push(part, token);
                }
            }
        }
        drafts.push(draft);
        drafts
    }
}

/// A word that is still being spelled.
#[derive(Default)]
struct Draft {
    bytes: Vec<u8>,
    spoken: Vec<Token>,
    first_mark: Option<Token>,
}

impl Draft {
    fn push(&mut self, bytes: &[u8], token: &Token) {
        self.bytes.extend_from_slice(bytes);
        if !bytes.is_empty() && str::from_utf8(bytes).is_ok_and(|text| is_all(text, &[CLOSING, SILENT])) {
            self.first_mark.get_or_insert(*token);
        } else {
            self.spoken.push(*token);
        }
    }

    fn finish(self, frame_seconds: f64) -> Option<Word> {
        // Byte pieces may leave a character unfinished, or spell one that is not text.
        let characters = self.bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
        let word = restored(&characters.filter(|character| !character.is_control()).collect::<String>());
        if word.is_empty() {
            return None;
        }
        let (start, end, confidence) = match self.first_mark {
            // Punctuation alone, such as a dash.
            Some(mark) if is_all(&word, &[CLOSING, SILENT]) => (mark.frame, mark.frame, mark.probability),
            _ => (
                self.spoken.first()?.frame,
                self.spoken.iter().map(|token| token.frame + token.duration).max()?,
                self.spoken.iter().map(|token| token.probability).fold(1.0, f32::min),
            ),
        };
        Some(Word::new(word, start as f64 * frame_seconds, end as f64 * frame_seconds, confidence))
    }
}

fn is_all(text: &str, sets: &[&str]) -> bool {
    text.chars().all(|character| sets.iter().any(|set| set.contains(character)))
}
