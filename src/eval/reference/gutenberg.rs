//! Project Gutenberg's plain text.

use crate::transcript::read::document;

/// The book alone, without licence, credits or markup. None if `text` is not one of Project Gutenberg's.
pub(super) fn book(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    // The book begins after "*** START OF THE PROJECT GUTENBERG EBOOK TITLE ***", which may wrap over three
    // lines. The oldest editions have no such line, and begin where their licence, the "small print", ends.
    let marker = lines.iter().position(|line| {
        let line = squeezed(line);
        (line.starts_with("***STARTOF") && line.contains("PROJECTGUTENBERG"))
            || line.starts_with("*END*THESMALLPRINT")
    })?;
    let wraps = lines[marker..].iter().take(3).position(|line| line.trim_end().ends_with('*')).unwrap_or(0);
    let body = &lines[marker + wraps + 1..];
    let end = body.iter().position(|line| {
        let line = squeezed(line);
        line.trim_start_matches('*').starts_with("ENDOF") && line.contains("PROJECTGUTENBERG")
    });
    let mut body = &body[..end.unwrap_or(body.len())];

    // The first paragraph often credits the volunteers.
    body = &body[body.iter().take_while(|line| line.trim().is_empty()).count()..];
    let credits = ["PRODUCEDBY", "E-TEXTPREPAREDBY", "TRANSCRIBEDFROM"];
    if body.first().is_some_and(|line| credits.iter().any(|credit| squeezed(line).starts_with(credit))) {
        body = &body[body.iter().take_while(|line| !line.trim().is_empty()).count()..];
    }
    Some(document::without(&body.join("\n"), |_, rest| markup(rest)))
}

/// The start of a line in capitals and without spaces, since editions differ in both.
fn squeezed(line: &str) -> String {
    line.chars().take(200).filter(|c| !c.is_whitespace()).map(|c| c.to_ascii_uppercase()).collect()
}

/// The length of the mark that `rest` begins with: `_` for italics, which may fall inside a word, a footnote's
/// number, a page number or an illustration.
fn markup(rest: &str) -> Option<usize> {
    if rest.starts_with('_') {
        return Some(1);
    }
    let after = rest.strip_prefix('[')?;
    let is_named = after.starts_with("Illustration") || after.starts_with("Pg ");
    let length = after.bytes().take(if is_named { 600 } else { 11 }).position(|byte| byte == b']')?;
    let is_footnote = length == 1 || after[..length].parse::<u32>().is_ok();
    (is_named || is_footnote).then_some(length + 2)
}
