//! What references and transcripts have in common as files, whatever their format.

use std::path::Path;

use crate::error::{ErrorKind, Result};
use crate::text;

const MOST_MIB: u64 = 64;

/// The bytes of a file that should be a document.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    text::read_bytes(path, MOST_MIB)
}

/// The text of a file, with every line ending in `\n`.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let refuse = |what: &str| Err(ErrorKind::Input.error(what));
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return refuse("it is an office document or an archive; save it as plain text");
    }
    // Files that were joined keep a byte order mark each, and DOS ended a file with Ctrl-Z.
    let text = text::decode(bytes)?.trim_end_matches('\u{1a}').replace('\u{feff}', "");
    let start = text.trim_start().chars().take(16).collect::<String>().to_ascii_lowercase();
    if ["{\\rtf", "<!doctype", "<html", "<?xml"].iter().any(|mark| start.starts_with(mark)) {
        return refuse("it is RTF, HTML or XML; save it as plain text");
    }
    let text = text.replace("\r\n", "\n").replace(['\r', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'], "\n");
    // Text captured from a terminal keeps its colour codes.
    Ok(without(&text, |_, rest| {
        Some(rest.strip_prefix("\u{1b}[")?.bytes().take(32).position(|byte| byte.is_ascii_alphabetic())? + 3)
    }))
}

/// The JSON in `text`, without any Markdown fence or comment lines around it. None for prose, even if that
/// begins with a bracket.
pub(crate) fn json(text: &str) -> Option<&str> {
    let mut json = text.trim();
    while ["```", "//", "#"].iter().any(|mark| json.starts_with(mark)) {
        json = json.split_once('\n')?.1.trim_start();
    }
    let mut marks = json.chars().filter(|c| !c.is_whitespace());
    let opens = matches!((marks.next(), marks.next()), (Some('{'), Some('"' | '}')) | (Some('['), Some('{')));
    opens.then(|| json.trim_end_matches('`'))
}

/// `text` without the stretches that `unwanted` names. It is given what is kept so far and what is left, and
/// answers with the length in bytes of a stretch that begins there.
pub(crate) fn without(text: &str, unwanted: impl Fn(&str, &str) -> Option<usize>) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(next) = rest.chars().next() {
        let length = unwanted(&kept, rest).unwrap_or_else(|| {
            kept.push(next);
            next.len_utf8()
        });
        rest = &rest[length..];
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_colour_codes_leave_the_same_text() {
        let text = "“It’s the café’s £5,” she said.\nYes.\n";
        let files = [
            format!("\u{1b}[1;32m{text}\u{1b}[0m"),
            format!("{text}\u{1a}"),
            text.replace("Yes", "\u{feff}Yes"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
        ];
        for file in files {
            assert_eq!(decode(file.as_bytes()).unwrap(), text, "{file:?}");
        }
    }

    #[test]
    fn what_is_not_plain_text_is_named() {
        let cases: [(&[u8], &str); 4] = [
            (b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0", "not text"),
            (b"PK\x03\x04", "office document"),
            (b"{\\rtf1 hello}", "RTF"),
            (b"\n<!DOCTYPE html>", "HTML"),
        ];
        for (file, cause) in cases {
            assert!(decode(file).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
