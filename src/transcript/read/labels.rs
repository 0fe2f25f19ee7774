//! Speakers' names before lines of text and subtitles, as in `Ann: Good day.`

use std::collections::HashSet;

use super::cue::Cue;
use crate::transcript::speaker::{LONGEST_NAME, is_numbered};

/// Words in a name that counts only because it recurs.
const MOST_WORDS: usize = 4;

/// Tells a name before a colon from words before one.
pub(super) struct Labels {
    /// Whether any name counts. If not, those that programs make up do, such as `Speaker 1`, and the `recurring`.
    takes_any_name: bool,
    recurring: HashSet<String>,
    speaker: Option<String>,
}

impl Labels {
    /// For a file of these lines. Speech can have a colon too, but not near the start of every line, nor again and
    /// again after the same few words in a text that opens with them.
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<_> =
            lines.filter(|line| !line.trim().is_empty()).map(|line| Some(split(line)?.0)).collect();
        let mut seen = HashSet::new();
        let again = names
            .iter()
            .flatten()
            .filter(|name| name.split_whitespace().count() <= MOST_WORDS && !seen.insert(*name));
        let mut recurring: HashSet<_> = again.map(|&name| name.to_owned()).collect();
        if recurring.len() < 2
            || !names.first().copied().flatten().is_some_and(|first| recurring.contains(first))
        {
            recurring.clear();
        }
        Self {
            takes_any_name: names.len() > 1 && names.iter().all(Option::is_some),
            recurring,
            speaker: None,
        }
    }

    /// The next line's speaker and words. One without a label goes on from the line before.
    pub fn read<'a>(&mut self, line: &'a str) -> (&Option<String>, &'a str) {
        let counts = |name: &str| self.takes_any_name || is_numbered(name) || self.recurring.contains(name);
        let Some((name, words)) = split(line).filter(|(name, _)| counts(name)) else {
            return (&self.speaker, line);
        };
        // We write word joiners into subtitles, to keep a name from being taken for markup.
        self.speaker = Some(name.replace('\u{2060}', ""));
        (&self.speaker, words)
    }
}

/// What is before the first colon that ends a word, less any time such as `[00:03]`, and what is after it.
fn split(line: &str) -> Option<(&str, &str)> {
    let ends_word = |&at: &usize| line[at + 1..].chars().next().is_none_or(char::is_whitespace);
    let colon = line.match_indices(':').map(|(at, _)| at).find(ends_word)?;
    let (name, mut words) = (line[..colon].trim(), line[colon + 1..].chars());
    let is_time =
        |text: &str| text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":.,[]()".contains(c));
    let name = name
        .split_once(char::is_whitespace)
        .filter(|(first, _)| is_time(first))
        .map_or(name, |(_, rest)| rest.trim());
    words.next();
    name.chars().filter(|&c| c != '\u{2060}').nth(LONGEST_NAME).is_none().then_some((name, words.as_str()))
}

/// Plain text without its labels: a cue for each run of one speaker's lines.
pub(crate) fn cues(text: &str) -> Vec<Cue> {
    let mut labels = Labels::of(text.lines());
    let mut cues: Vec<Cue> = Vec::new();
    for line in text.split_inclusive('\n') {
        let (speaker, words) = labels.read(line);
        match cues.last_mut() {
            Some(last) if last.speaker == *speaker => last.text.push_str(words),
            _ => cues.push(Cue { time: None, text: words.into(), speaker: speaker.clone() }),
        }
    }
    cues
}
