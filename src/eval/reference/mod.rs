//! References, read as they are published. The format is told from the content.

mod aside;
mod court;
mod gutenberg;
mod oyez;
mod pdf;
#[cfg(test)]
mod tests;

use std::path::Path;

use self::aside::without_asides;
use super::limit::check_length;
use crate::audio::is_recording;
use crate::error::{Context, ErrorKind, Result};
use crate::transcript::read::{cue, document, subtitles, table};

/// What was said in a recording.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Reference {
    /// The words that may have been spoken, not yet normalised.
    pub text: String,
    /// Whether a recording may hold only some of it, as with a book.
    pub partial: bool,
    /// What kind of file it was, for the user to read.
    pub format: &'static str,
}

impl Reference {
    /// A text that was spoken from its first word to its last.
    pub fn exact(text: &str) -> Self {
        Self { text: text.into(), partial: false, format: "plain text" }
    }

    /// Reads a reference, leaving out whatever its format holds that nobody said.
    pub fn read(path: &Path) -> Result<Self> {
        let read = document::read(path)
            .and_then(|bytes| Self::parse(&bytes).context(ErrorKind::Input, path.display()));
        read.map_err(|error| match path.is_file() && is_recording(path) {
            true => {
                let order = "is a recording; the recording comes first and the reference second";
                ErrorKind::Input.error(format_args!("{} {order}", path.display())).caused_by(error)
            }
            false => error,
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let text = if bytes.starts_with(b"%PDF-") { pdf::text(bytes)? } else { document::decode(bytes)? };
        let (text, partial, format) = if let Some(json) = document::json(&text) {
            (oyez::speech(json)?, true, "Oyez transcript")
        } else if let Some(book) = gutenberg::book(&text) {
            (book, true, "Project Gutenberg text")
        } else if let Some(speech) = court::speech(&text) {
            (speech, true, "Supreme Court transcript")
        } else if let Some(cues) = subtitles::cues(&text) {
            (without_asides(&cue::join(&cues), &[('[', ']')]), false, "subtitles")
        } else if let Some(table) = table::read(&text) {
            (cue::join(&table.cues), false, "table")
        } else if let Some(utterances) = librispeech(&text) {
            (utterances, false, "LibriSpeech transcript")
        } else {
            (text, false, "plain text")
        };
        check_length(&text)?;
        Ok(Self { text, partial, format })
    }
}

/// A `.trans.txt` file: each line starts with `SPEAKER-CHAPTER-UTTERANCE`, the last of four digits.
fn librispeech(text: &str) -> Option<String> {
    fn utterance(line: &str) -> Option<&str> {
        let (id, words) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let parts: Vec<_> = id.splitn(4, '-').collect();
        let numeric = parts.iter().all(|part| part.parse::<u32>().is_ok());
        (numeric && parts.len() == 3 && parts[2].len() == 4).then_some(words)
    }
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Some(lines.map(utterance).collect::<Option<Vec<_>>>()?.join("\n")).filter(|words| !words.is_empty())
}
