//! Text files, in whatever encoding they were saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Context, ErrorKind, Result};

const MOST_MIB: u64 = 64;

/// The bytes of a file that should be a document.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = head(path, (MOST_MIB << 20) + 1)?;
    if bytes.len() as u64 > MOST_MIB << 20 {
        let path = path.display();
        return Err(ErrorKind::Input.error(format!("{path} is over {MOST_MIB} MiB, too large for a text")));
    }
    Ok(bytes)
}

/// Up to `length` bytes from the start of a file.
pub(super) fn head(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(length).read_to_end(&mut bytes))
        .context(ErrorKind::Input, format_args!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// The text of a file, with every line ending in `\n`.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    let refuse = |what: &str| Err(ErrorKind::Input.error(what));
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return refuse("it is an office document or an archive; save it as plain text");
    }
    let Some(text) = characters(bytes) else {
        return refuse(
            "it holds bytes that are not text; the recording comes first and the reference second",
        );
    };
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

/// The characters in `bytes`, unless they are not text.
pub(super) fn characters(bytes: &[u8]) -> Option<String> {
    let wide = |unit: fn([u8; 4]) -> u32| {
        bytes.as_chunks().0.iter().map(|&four| char::from_u32(unit(four))).collect::<Option<String>>()
    };
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] => wide(u32::from_le_bytes)?,
        [0, 0, 0xfe, 0xff, ..] => wide(u32::from_be_bytes)?,
        _ => encoding(bytes).decode_without_bom_handling(bytes).0.into_owned(),
    };
    // Files that were joined keep a byte order mark each, and old programs pad the end.
    let text = text.trim_end_matches(['\0', '\u{1a}']).replace('\u{feff}', "");
    (!text.contains(|c| matches!(c, '\0'..='\u{8}'))).then_some(text)
}

fn encoding(bytes: &[u8]) -> &'static Encoding {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding;
    }
    // Without a mark, UTF-16 shows in the zero half of each space and Latin letter.
    let units = bytes.as_chunks::<2>().0;
    let zeros = |half: usize| units.iter().filter(|unit| unit[half] == 0 && unit[1 - half] != 0).count();
    for (encoding, half) in [(UTF_16LE, 1), (UTF_16BE, 0)] {
        if zeros(half) > 4 * zeros(1 - half) && zeros(half) > units.len() / 20 {
            return encoding;
        }
    }
    // Older encodings are almost never valid UTF-8 by chance, so a few stray bytes do not outvote the rest.
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += chunk.invalid().len();
    }
    if valid >= invalid {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

/// The JSON in `text`, without any Markdown fence or comment lines around it. None for prose, even if that
/// begins with a bracket.
pub(super) fn json(text: &str) -> Option<&str> {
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
pub(super) fn without(text: &str, unwanted: impl Fn(&str, &str) -> Option<usize>) -> String {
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
    use encoding_rs::{WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let english = "“It’s the café’s £5,” she said — twice.\nYes.\n";
        let russian = "Мы слышали каждое слово этой записи.\nДа.\n";
        for (text, legacy) in [(english, WINDOWS_1252), (russian, WINDOWS_1251)] {
            let marked = format!("\u{feff}{text}");
            let files: [Vec<u8>; 11] = [
                format!("\u{1b}[1;32m{text}\u{1b}[0m").into(),
                text.into(),
                marked.clone().into(),
                text.replace('\n', "\r\n").into(),
                text.replace('\n', "\r").into(),
                legacy.encode(text).0.into(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
            ];
            for (index, file) in files.iter().enumerate() {
                assert_eq!(decode(file).unwrap(), text, "file {index}");
            }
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
