//! Remarks that a reporter or a subtitler adds, which nobody said.

use crate::transcript::read::cue::{self, Cue};
use crate::transcript::read::document;

/// Drops remarks such as "(Laughter.)" and "[Music]". Citations such as "7421(a)" and "subsection (b)" are
/// spoken, and stay.
///
/// A remark may run over several cues, so each run of one speaker's becomes one.
pub(super) fn without_asides(cues: &[Cue], brackets: &[(char, char)]) -> Vec<Cue> {
    let turn = |run: &[Cue]| Cue {
        speaker: run[0].speaker.clone(),
        ..Cue::untimed(spoken(&cue::join(run), brackets))
    };
    cues.chunk_by(|a, b| a.speaker == b.speaker).map(turn).collect()
}

fn spoken(text: &str, brackets: &[(char, char)]) -> String {
    document::without(text, |before, rest| {
        let (_, close) = brackets.iter().find(|pair| rest.starts_with(pair.0))?;
        let mut after = rest.char_indices().skip(1).take(200);
        let (length, bracket) = after.find(|(_, c)| [*close, '(', '['].contains(c))?;
        let cited = rest[1..length].len() < 5 || before.ends_with(char::is_alphanumeric);
        (bracket == *close && !cited).then_some(length + 1)
    })
}
