//! Speakers' names before lines of text and subtitles, as in `Ann: Good day.`

use super::cue::Cue;
use crate::transcript::speaker::{LONGEST_NAME, is_numbered};

/// Tells a name before a colon from words before one.
pub(super) struct Labels {
    /// Whether any name counts. If not, only those that programs make up do, such as `Speaker 1`.
    takes_any_name: bool,
    speaker: Option<String>,
}

impl Labels {
    /// For a file of these lines. Speech can have a colon too, but not near the start of every line.
    pub fn of<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut lines = lines.filter(|line| !line.trim().is_empty());
        let takes_any_name = lines.clone().nth(1).is_some() && lines.all(|line| split(line).is_some());
        Self { takes_any_name, speaker: None }
    }

    /// The next line's speaker and words. One without a label goes on from the line before.
    pub fn read<'a>(&mut self, line: &'a str) -> (&Option<String>, &'a str) {
        let label = split(line).filter(|(name, _)| self.takes_any_name || is_numbered(name));
        let Some((name, words)) = label else { return (&self.speaker, line) };
        // We write word joiners into subtitles, to keep a name from being taken for markup.
        self.speaker = Some(name.trim().replace('\u{2060}', ""));
        (&self.speaker, words)
    }
}

fn split(line: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().filter(|&c| c != '\u{2060}').nth(LONGEST_NAME).is_none();
    line.split_once(": ").filter(|(name, _)| is_name(name))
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
