//! References, read as they are published. The format is told from the content.

mod aside;
mod court;
mod gutenberg;
mod oyez;
mod pdf;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use self::aside::without_asides;
use super::limit::check_length;
use crate::audio::is_recording;
use crate::error::{Context, ErrorKind, Result};
use crate::transcript::Turn;
use crate::transcript::read::cue::{self, Cue};
use crate::transcript::read::{document, labels, rttm, subtitles, table};

/// What was said in a recording.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Reference {
    /// The words that may have been spoken, not yet normalised.
    pub text: String,
    /// Whether a recording may hold only some of it, as with a book.
    pub partial: bool,
    /// What kind of file it was, for the user to read.
    pub format: &'static str,
    /// Who says the text: for each run of words, the index of its first and its speaker, if that is known.
    pub speakers: Vec<(usize, Option<String>)>,
    /// Who spoke when, in the order of their starts. Only RTTM has these, and it has no text.
    pub turns: Vec<Turn>,
}

impl Reference {
    /// A text that was spoken from its first word to its last.
    pub fn exact(text: &str) -> Self {
        Self::of_cues(vec![Cue::untimed(text)], false, "plain text")
    }

    fn of_cues(cues: Vec<Cue>, partial: bool, format: &'static str) -> Self {
        let (text, mut words) = (cue::join(&cues), 0);
        let (mut speakers, mut spellings) = (Vec::new(), HashMap::new());
        for cue in cues {
            // A name that is typed again and again is not always typed alike.
            let as_first_typed = |name: String| {
                let key = name.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
                spellings.entry(key).or_insert(name).clone()
            };
            speakers.push((words, cue.speaker.map(as_first_typed)));
            words += cue.text.split_whitespace().count();
        }
        speakers.dedup_by(|later, earlier| later.1 == earlier.1);
        Self { text, partial, format, speakers, turns: Vec::new() }
    }

    /// Who says the word of `text` that has this index, among those that white space parts.
    pub(super) fn speaker(&self, word: usize) -> Option<&str> {
        self.speakers[..self.speakers.partition_point(|&(first, _)| first <= word)].last()?.1.as_deref()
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
        let (cues, partial, format) = if let Some(json) = document::json(&text) {
            (oyez::speech(json)?, true, "Oyez transcript")
        } else if let Some(turns) = rttm::turns(&text) {
            return Ok(Self { turns: turns?, ..Self::of_cues(Vec::new(), false, "RTTM") });
        } else if let Some(book) = gutenberg::book(&text) {
            (vec![Cue::untimed(book)], true, "Project Gutenberg text")
        } else if let Some(speech) = court::speech(&text) {
            (speech, true, "Supreme Court transcript")
        } else if let Some(cues) = subtitles::cues(&text) {
            (without_asides(&cues, &[('[', ']')]), false, "subtitles")
        } else if let Some(table) = table::read(&text) {
            (table.cues, false, "table")
        } else if let Some(utterances) = librispeech(&text) {
            (vec![Cue::untimed(utterances)], false, "LibriSpeech transcript")
        } else {
            (labels::cues(&text), false, "plain text")
        };
        let reference = Self::of_cues(cues, partial, format);
        check_length(&reference.text)?;
        Ok(reference)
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
