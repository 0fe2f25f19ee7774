//! G.711 telephone audio with no header, which only a file's name or a media type can tell from noise.

use std::ffi::OsStr;

/// It is always mono, at this rate.
pub(super) const RATE: u32 = 8000;

/// How a byte stands for a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Law {
    A,
    Mu,
}

impl Law {
    pub(super) fn of_extension(extension: &OsStr) -> Option<Law> {
        match extension.to_str()?.to_ascii_lowercase().as_str() {
            "al" | "alaw" | "alw" | "g711a" | "pcma" => Some(Law::A),
            "g711u" | "mu" | "mulaw" | "pcmu" | "ul" | "ulaw" | "ulw" => Some(Law::Mu),
            _ => None,
        }
    }
}

/// The extension under which an upload of this media type must be stored in order to be read, unless its `own` will do.
pub(crate) fn telephone_extension(media_type: &str, own: &str) -> Option<&'static str> {
    let media_type = media_type.to_ascii_lowercase().replace([' ', '\t', '"'], "");
    let mut parts = media_type.split(';');
    let extension = match parts.next()? {
        "audio/basic" | "audio/pcmu" | "audio/x-mulaw" => "ulaw",
        "audio/pcma" | "audio/x-alaw" | "audio/x-alaw-basic" => "alaw",
        _ => return None,
    };
    let is_usual = parts.all(|parameter| match parameter.split_once('=') {
        Some(("rate", rate)) => rate.parse() == Ok(RATE),
        Some(("channels", channels)) => channels == "1",
        _ => true,
    });
    (is_usual && Law::of_extension(own.as_ref()).is_none()).then_some(extension)
}
