//! What each token id spells.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use crate::error::{ErrorKind, Result};
use crate::language::Script;
use crate::weights::{read_json, read_text};

/// The most entries in a vocabulary.
pub(super) const MAX_PIECES: usize = 1 << 18;

/// SentencePiece pieces by id.
#[derive(Debug, Clone)]
pub(crate) struct Vocabulary {
    /// Empty where the file skips an id.
    pieces: Vec<String>,
    /// Whether it has more than one alphabet.
    pub(super) is_multilingual: bool,
}

/// What is needed of `tokenizer.json`.
#[derive(Deserialize)]
struct Tokenizer {
    model: Model,
    #[serde(default)]
    added_tokens: Vec<Added>,
}

#[derive(Deserialize)]
struct Model {
    vocab: Pieces,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a BPE or Unigram vocabulary")]
enum Pieces {
    /// Each piece's id.
    Bpe(HashMap<String, usize>),
    /// Pieces and their scores, in order of id.
    Unigram(Vec<(String, f64)>),
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
}

impl Vocabulary {
    /// From pieces in order of id, as a `.nemo` file's configuration lists them.
    pub fn new(pieces: Vec<String>) -> Vocabulary {
        let has =
            |script| pieces.iter().any(|piece| piece.chars().any(|letter| Script::of(letter) == script));
        Vocabulary { is_multilingual: has(Script::Latin) && has(Script::Cyrillic), pieces }
    }

    /// From the `tokenizer.json` of a `transformers` folder.
    pub fn from_tokenizer_json(path: &Path) -> Result<Vocabulary> {
        let Tokenizer { model, added_tokens } = read_json(path)?;
        let mut entries: Vec<_> = match model.vocab {
            Pieces::Bpe(ids) => ids.into_iter().map(|(piece, id)| (id, piece)).collect(),
            Pieces::Unigram(scores) => scores.into_iter().map(|(piece, _)| piece).enumerate().collect(),
        };
        entries.extend(added_tokens.into_iter().map(|token| (token.id, token.content)));
        Vocabulary::from_entries(path, entries)
    }

    /// From the `vocab.txt` of the stock ONNX layout: a piece, a space and an id on each line.
    pub fn from_vocab_txt(path: &Path) -> Result<Vocabulary> {
        let entry = |(at, line): (usize, &str)| {
            let entry = line.trim_end().rsplit_once(' ');
            entry.and_then(|(piece, id)| Some((id.parse().ok()?, piece.to_owned()))).ok_or_else(|| {
                let why = format!("{}: line {} is not a piece and its id", path.display(), at + 1);
                ErrorKind::Model.error(why)
            })
        };
        let text = read_text(path)?;
        let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        Vocabulary::from_entries(path, lines.map(entry).collect::<Result<_>>()?)
    }

    fn from_entries(path: &Path, entries: Vec<(usize, String)>) -> Result<Vocabulary> {
        let Some(last) = entries.iter().map(|entry| entry.0).max().filter(|&last| last < MAX_PIECES) else {
            let why = format!("{}: a vocabulary must have 1 to {MAX_PIECES} pieces", path.display());
            return Err(ErrorKind::Model.error(why));
        };
        let mut pieces = vec![String::new(); last + 1];
        for (id, piece) in entries {
            pieces[id] = piece;
        }
        Ok(Vocabulary::new(pieces))
    }

    /// One more than the highest id. That counts blank in a `vocab.txt`; elsewhere it may not.
    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    /// The id of the piece called blank. NeMo gives it no name and puts it after the rest.
    pub fn blank(&self) -> usize {
        let named = self.pieces.iter().rposition(|piece| piece == "<blk>" || piece == "<blank>");
        named.unwrap_or(self.len())
    }

    /// Whether this can belong to a model with `vocab` outputs: each but blank has a piece, and no text is left over.
    pub(super) fn fits(&self, vocab: usize, blank: usize) -> bool {
        (0..vocab).all(|id| id == blank || self.pieces.get(id).is_some_and(|piece| !piece.is_empty()))
            && (vocab..self.len()).all(|id| self.spelling(id).is_empty())
    }

    /// Whether the piece stands for any character that has none of its own.
    pub(super) fn is_unknown(&self, id: usize) -> bool {
        self.pieces.get(id).is_some_and(|piece| piece == "<unk>")
    }

    /// The UTF-8 that a token adds to the text, a space opening a word. A byte piece gives part of a character.
    pub(super) fn spelling(&self, id: usize) -> Vec<u8> {
        let piece = self.pieces.get(id).map_or("", String::as_str);
        // Control tokens are told by their brackets, not by id or flag: v3 keeps its digits among them.
        match piece.strip_prefix('<').and_then(|piece| piece.strip_suffix('>')) {
            None | Some("") => piece.replace('▁', " ").into_bytes(),
            Some(name) => {
                Vec::from_iter(name.strip_prefix("0x").and_then(|hex| u8::from_str_radix(hex, 16).ok()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(parse: fn(&Path) -> Result<Vocabulary>, text: &str) -> Result<Vocabulary> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        parse(file.path())
    }

    #[test]
    fn every_format_gives_the_same_pieces() {
        let added = r#""added_tokens": [{"id": 3, "content": "<blk>"}, {"id": 2, "content": "7"}]"#;
        let bpe = format!(r#"{{"model": {{"vocab": {{"▁a": 1, "<unk>": 0}}, "merges": []}}, {added}}}"#);
        let unigram = format!(r#"{{"model": {{"vocab": [["<unk>", 0], ["▁a", -1.5]]}}, {added}}}"#);
        for vocabulary in [
            read(Vocabulary::from_tokenizer_json, &bpe),
            read(Vocabulary::from_tokenizer_json, &format!("\u{feff}{unigram}")),
            read(Vocabulary::from_vocab_txt, "<unk> 0\n▁a 1\n7 2\n<blk> 3\n"),
            read(Vocabulary::from_vocab_txt, "\u{feff}<unk> 0\r\n▁a 1\r\n7 2 \r\n<blk> 3\r\n\r\n"),
        ] {
            let vocabulary = vocabulary.unwrap();
            assert_eq!(vocabulary.pieces, ["<unk>", "▁a", "7", "<blk>"]);
            assert_eq!((vocabulary.len(), vocabulary.blank()), (4, 3));
            assert!(vocabulary.fits(4, 3) && !vocabulary.fits(6, 5) && !vocabulary.fits(2, 1));
        }
    }

    #[test]
    fn a_bad_list_is_refused() {
        for (text, why) in [("a 0\nb\n", "line 2"), ("", "1 to 262144"), ("a 99999999999", "1 to 262144")] {
            let error = read(Vocabulary::from_vocab_txt, text).unwrap_err().to_string();
            assert!(error.contains(why), "{error}");
        }
    }
}
