//! How much can be scored at once.

use super::normalise;
use crate::error::{ErrorKind, Result};

/// About 100 hours of speech, or the longest of novels.
const MOST_WORDS: usize = 1_000_000;

/// Bytes of text that are normalised at a time, to be counted.
const PIECE: usize = 64 << 10;

/// Refuses a text that has too many words to be scored.
///
/// Spaces alone do not tell: `a,a,a` is three words once it is normalised, and `777` is four. So the text is
/// also normalised, a piece at a time, and only until the limit is passed.
pub(crate) fn check_length(text: &str) -> Result<()> {
    check(text, MOST_WORDS)
}

fn check(text: &str, most: usize) -> Result<()> {
    let too_long = || Err(ErrorKind::Input.error(format!("it has over {most} words; give a part of it")));
    if text.split_whitespace().nth(most).is_some() {
        return too_long();
    }
    let (mut words, mut rest) = (0, text);
    while !rest.is_empty() {
        let piece = &rest[..rest.floor_char_boundary(PIECE)];
        let last_space = piece.rfind(char::is_whitespace).filter(|&at| at > 0);
        let piece = &piece[..last_space.unwrap_or(piece.len())];
        words += normalise::words(piece).len();
        if words > most {
            return too_long();
        }
        rest = &rest[piece.len()..];
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_counted_as_they_will_be_scored() {
        for (unit, words) in [("word ", 1), ("é,", 1), ("%", 1), ("a-b\n", 2), ("777 ", 4)] {
            let text = unit.repeat(30_000);
            assert!(check(&text, 30_000 * words + 1).is_ok(), "{unit}");
            let error = check(&text, 30_000 * words - 1).unwrap_err().to_string();
            assert!(error.contains("words; give a part"), "{error}");
        }
    }
}
