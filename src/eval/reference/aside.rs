//! Remarks that a reporter or a subtitler adds, which nobody said.

use crate::transcript::read::document;

/// Drops remarks such as "(Laughter.)" and "[Music]". Citations such as "7421(a)" and "subsection (b)" are
/// spoken, and stay.
pub(super) fn without_asides(text: &str, brackets: &[(char, char)]) -> String {
    document::without(text, |before, rest| {
        let (_, close) = brackets.iter().find(|pair| rest.starts_with(pair.0))?;
        let (length, _) = rest.char_indices().take(200).find(|(_, c)| c == close)?;
        let inside = &rest[1..length];
        let cited = inside.len() < 5 || before.ends_with(char::is_alphanumeric);
        (!cited && !inside.contains(['(', '['])).then_some(length + 1)
    })
}
