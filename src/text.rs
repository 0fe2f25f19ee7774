//! The one place where bytes become text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::error::{Context, ErrorKind, Result};

/// chardetng takes a country's domain as its hint. A Western European one makes it prefer Windows-1252 to the
/// other Latin code pages, without which it reads "naïve" as "naīve" and "£5" as "Ł5".
const WESTERN: &[u8] = b"uk";

/// How many bytes chardetng is shown past the leading ASCII, which it skips. It takes 0.1 s over each megabyte.
const SAMPLE: usize = 64 << 10;

/// The text in `bytes`, without its byte order mark: UTF-8, UTF-16 that has a mark, or else the legacy code page
/// that chardetng finds likeliest, which is Windows-1252 for any Latin script.
///
/// The error speaks of "it", for the caller to say which file or request that is.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let (text, malformed) = decode_lossily(bytes);
    if text.contains('\0') {
        let why = "it holds NUL bytes, so it is not text, or is UTF-32 or unmarked UTF-16; save it as UTF-8";
        return Err(ErrorKind::Input.error(why));
    }
    if malformed {
        return Err(ErrorKind::Input.error("it is damaged text, or mixes encodings; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Whether a file that starts with these bytes is text. Sound and other binary data hold low control codes.
pub(crate) fn is_text(start: &[u8]) -> bool {
    !decode_lossily(start).0.contains(|c| matches!(c, '\0'..='\u{8}'))
}

/// The text, and whether any of it was malformed. A byte order mark overrules the guess.
fn decode_lossily(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let shown = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..shown], shown == bytes.len());
    let (text, _, malformed) = detector.guess(Some(WESTERN), Utf8Detection::Allow).decode(bytes);
    (text, malformed)
}

/// The text of a file of at most `most_mib` MiB. Every error names the file.
pub(crate) fn read(path: &Path, most_mib: u64) -> Result<String> {
    decode(&read_bytes(path, most_mib)?).map_err(|error| error.within(path.display()))
}

/// The bytes of a file of at most `most_mib` MiB.
pub(crate) fn read_bytes(path: &Path, most_mib: u64) -> Result<Vec<u8>> {
    read_to_end(open(path)?, path.display(), most_mib)
}

fn open(path: &Path) -> Result<File> {
    let what = format!("cannot read {}", path.display());
    match File::open(path) {
        _ if path.is_dir() => {
            Err(ErrorKind::Input.error(format_args!("{what}: it is a folder; name a file")))
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            Err(ErrorKind::Input.error(format_args!("{what}: there is no such file")).caused_by(cause))
        }
        opened => opened.context(ErrorKind::Input, what),
    }
}

/// All that `source` gives, if that is at most `most_mib` MiB. Errors call it `name`.
pub(crate) fn read_to_end(source: impl Read, name: impl std::fmt::Display, most_mib: u64) -> Result<Vec<u8>> {
    let (most, mut bytes) = (most_mib << 20, Vec::new());
    let length = source.take(most + 1).read_to_end(&mut bytes);
    if length.context(ErrorKind::Input, format_args!("cannot read {name}"))? as u64 > most {
        return Err(
            ErrorKind::Input.error(format_args!("{name} is over the limit of {most_mib} MiB for text"))
        );
    }
    Ok(bytes)
}

/// Up to `length` bytes from the start of a file.
pub(crate) fn head(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?
        .take(length)
        .read_to_end(&mut bytes)
        .context(ErrorKind::Input, format_args!("cannot read {}", path.display()))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let western =
            ["", "café", "José Müller", "naïve", "£5", "œuvre", "così", "“It’s”", "¿Qué?", "São Paulo"];
        let russian = ("Мы слышали каждое слово этой записи.", WINDOWS_1251);
        for (text, code_page) in western.map(|text| (text, WINDOWS_1252)).into_iter().chain([russian]) {
            let marked = format!("\u{feff}{text}");
            let files: [Vec<u8>; 5] = [
                text.into(),
                marked.clone().into(),
                code_page.encode(text).0.into(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            ];
            for (index, file) in files.iter().enumerate() {
                assert_eq!(decode(file).unwrap(), text, "file {index}");
                assert!(is_text(file));
            }
        }
    }

    #[test]
    fn a_long_text_is_read_wherever_its_accents_fall() {
        let late = "plain ".repeat(SAMPLE) + "café";
        assert_eq!(decode(&WINDOWS_1252.encode(&late).0).unwrap(), late);
        // The sample ends inside a character.
        let wide = "—".repeat(SAMPLE);
        assert_eq!(decode(wide.as_bytes()).unwrap(), wide);
    }

    #[test]
    fn what_is_not_text_is_refused() {
        let mixed = ["é".repeat(SAMPLE).as_bytes(), b"caf\xe9 au lait"].concat();
        let cases: [(&[u8], &str); 3] =
            [(b"RIFF\x24\0\0\0WAVE", "not text"), (b"H\0i\0", "UTF-16"), (&mixed, "mixes encodings")];
        for (bytes, cause) in cases {
            assert!(decode(bytes).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }

    #[test]
    fn a_file_may_reach_its_limit_but_not_pass_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "a".repeat(1 << 20)).unwrap();
        assert_eq!(read(file.path(), 1).unwrap().len(), 1 << 20);
        std::fs::write(&file, "a".repeat((1 << 20) + 1)).unwrap();
        assert!(read(file.path(), 1).unwrap_err().to_string().contains("over the limit of 1 MiB"));
    }
}
