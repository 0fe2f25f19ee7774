//! Timed stretches of text, which is what other programs' transcripts come down to.

use crate::error::{ErrorKind, Result};
use crate::transcript::speaker::LONGEST_NAME;
use crate::transcript::{Transcript, Word};

/// About 30 hours of speech.
const MOST_WORDS: usize = 300_000;

/// A subtitle, a table's row or an entry of a JSON list.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Cue {
    /// Its start and end in seconds, if the file gives them.
    pub time: Option<(f64, f64)>,
    pub text: String,
    pub speaker: Option<String>,
}

impl Cue {
    /// Text of which no more is known.
    pub fn untimed(text: impl Into<String>) -> Cue {
        Cue { time: None, text: text.into(), speaker: None }
    }
}

/// The cues' text, one a line.
pub(crate) fn join(cues: &[Cue]) -> String {
    cues.iter().map(|cue| cue.text.as_str()).collect::<Vec<_>>().join("\n")
}

/// Shares each cue's time evenly among its words. A cue without one sits at the end of the one before.
pub(super) fn transcript(cues: &[Cue]) -> Result<Transcript> {
    // Counted first, since a word takes some 40 times more memory as a `Word` than in the file.
    check_length(cues.iter().flat_map(|cue| cue.text.split_whitespace()).take(MOST_WORDS + 1).count())?;
    let mut words: Vec<Word> = Vec::new();
    for cue in cues {
        let reached = words.last().map_or(0.0, |last| last.end);
        let (start, end) = cue.time.unwrap_or((reached, reached));
        let each = (end - start).max(0.0) / cue.text.split_whitespace().count() as f64;
        // Every word has a copy of the name, so that of a damaged file must not be as long as the file.
        let speaker = cue.speaker.as_ref().map(|name| name.chars().take(LONGEST_NAME).collect::<String>());
        words.extend(cue.text.split_whitespace().enumerate().map(|(index, word)| {
            let word = Word::new(word, start + each * index as f64, start + each * (index + 1) as f64, 1.0);
            Word { speaker: speaker.clone(), ..word }
        }));
    }
    Ok(Transcript { text: join(cues), words, ..Transcript::default() })
}

/// Refuses a transcript of this many words, if that is too many.
pub(super) fn check_length(words: usize) -> Result<()> {
    if words > MOST_WORDS {
        return Err(ErrorKind::Input.error(format!("it has over {MOST_WORDS} words; give a part of it")));
    }
    Ok(())
}

/// `[[hours:]minutes:]seconds`, with a decimal point or comma, and perhaps spaces or apostrophes between thousands.
pub(super) fn seconds(clock: &str) -> Option<f64> {
    let number = |part: &str| {
        let digits = part.replace(|c: char| c.is_whitespace() || matches!(c, '\'' | '’'), "");
        digits.replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite())
    };
    clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + number(part)?))
}
