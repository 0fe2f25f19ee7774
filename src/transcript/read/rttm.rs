//! RTTM: who spoke when, without words.

use super::{LATEST, cue};
use crate::error::{ErrorKind, Result};
use crate::transcript::Turn;

/// The most turns in a file.
const MOST_TURNS: usize = 300_000;

/// The turns of an RTTM file, in the order of their starts. None if `text` is not one.
///
/// Comments and lines of other types than `SPEAKER` are passed over.
pub(crate) fn turns(text: &str) -> Option<Result<Vec<Turn>>> {
    let is_speakers = |(_, line): &(usize, &str)| line.split_whitespace().next() == Some("SPEAKER");
    let lines = (1..).zip(text.lines()).filter(is_speakers);
    lines.clone().any(|(_, line)| fields(line).is_some()).then(|| of_one_recording(lines))
}

fn of_one_recording<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Vec<Turn>> {
    let (mut turns, mut first) = (Vec::new(), None);
    for (number, line) in lines {
        let refuse = |why: &str| Err(ErrorKind::Input.error(format_args!("line {number} {why}")));
        let Some((recording, turn)) = fields(line) else {
            return refuse("is not RTTM's `SPEAKER FILE 1 START LENGTH <NA> <NA> NAME <NA> <NA>`");
        };
        if !(0.0..=turn.end).contains(&turn.start) || turn.end > LATEST {
            return refuse(&format!("must have a start and a length from 0 to {LATEST} seconds"));
        }
        if *first.get_or_insert(recording) != recording {
            return refuse("is of a second recording; give the lines of one");
        }
        if turns.len() == MOST_TURNS {
            return refuse(&format!("is past the limit of {MOST_TURNS} turns"));
        }
        turns.push(turn);
    }
    turns.sort_by(|a, b| a.start.total_cmp(&b.start));
    Ok(turns)
}

/// The recording that a line names, and its turn.
fn fields(line: &str) -> Option<(&str, Turn)> {
    let fields: Vec<_> = line.split_whitespace().take(100).collect();
    let [_, recording, _, start, length, _, _, rest @ ..] = &fields[..] else { return None };
    // The last two fields may be left out. A name with spaces, which RTTM does not allow, makes more of them.
    let speaker = rest.get(..rest.len().saturating_sub(2).max(1))?.join(" ");
    let start = cue::seconds(start)?;
    Some((recording, Turn { start, end: start + cue::seconds(length)?, speaker }))
}
