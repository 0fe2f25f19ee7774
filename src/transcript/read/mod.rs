//! Reading transcripts, as this program and others write them. The format is told from the content.

pub(crate) mod cue;
pub(crate) mod document;
mod json;
pub(crate) mod subtitles;
pub(crate) mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use self::cue::Cue;
use super::Transcript;
use super::speaker::without_label;
use crate::error::{Context, ErrorKind, Result};
use crate::text;

/// Over 11 days. A later time is in some other unit.
const LATEST: f64 = 1e6;

/// The transcript in a file, or None if it is not text and so may be a recording. Where the file gives no
/// times, every word's are 0, as is the duration.
pub(crate) fn read_transcript(path: &Path) -> Result<Option<Transcript>> {
    // A pipe can be read only once, so it is left to the audio decoder.
    let piped = path == Path::new("-") || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
    if piped || !text::is_text(&text::head(path, 8192)?) {
        return Ok(None);
    }
    parse(&document::read(path)?).map(Some).context(ErrorKind::Input, path.display())
}

fn parse(bytes: &[u8]) -> Result<Transcript> {
    let text = document::decode(bytes)?;
    let mut transcript = if let Some(json) = document::json(&text) {
        json::transcript(json)?
    } else if let Some(cues) = subtitles::cues(&text) {
        cue::transcript(&cues)?
    } else if let Some(table) = table::read(&text) {
        cue::transcript(&table.timed_cues()?)?
    } else {
        let mut spoken = String::with_capacity(text.len());
        spoken.extend(text.split_inclusive('\n').map(without_label));
        cue::transcript(&[Cue { time: None, text: spoken }])?
    };
    let mut times =
        transcript.words.iter().flat_map(|word| [word.start, word.end]).chain([transcript.duration]);
    if let Some(time) = times.find(|time| !(0.0..=LATEST).contains(time)) {
        return Err(
            ErrorKind::Input.error(format!("it holds the time {time}; times must be seconds from the start"))
        );
    }
    transcript.duration = transcript.words.iter().map(|word| word.end).fold(transcript.duration, f64::max);
    Ok(transcript)
}
