//! Remarks that a reporter or a subtitler adds, which nobody said.

use crate::transcript::read::document;

/// Drops remarks such as "(Laughter.)" and "[Music]". Citations such as "7421(a)" and "subsection (b)" are
/// spoken, and stay.
pub(super) fn without_asides(text: &str, brackets: &[(char, char)]) -> String {
    document::without(text, |before, rest| {
        let (_, close) = brackets.iter().find(|pair| rest.starts_with(pair.0))?;
        let mut after = rest.char_indices().skip(1).take(200);
        let (length, bracket) = after.find(|(_, c)| [*close, '(', '['].contains(c))?;
        let cited = rest[1..length].len() < 5 || before.ends_with(char::is_alphanumeric);
        (bracket == *close && !cited).then_some(length + 1)
    })
}
