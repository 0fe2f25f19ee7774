//! Telling recordings from the other files in a folder, without decoding them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::container::{Container, id3_size, is_headerless};
use super::telephone::Law;

/// A file with such a name is taken whatever it holds, so that a broken recording is reported and not passed over.
const RECORDINGS: &str = "3ga 3gp aac ac3 aif aifc aiff alaw amr ape asf au avi awb caf dss ds2 flac flv m2ts m4a m4b m4v mka mkv mov \
                          mp2 mp3 mp4 mpeg mpg mpga mulaw oga ogg ogv opus ra spx ulaw vob w64 wav weba webm wma wmv wv";
/// Pictures that are packed as MP4 is, and downloads that are not yet whole.
const OTHERS: &str = "avif cr3 heic heif crdownload download part partial tmp";

/// Whether the file is meant to hold sound, by its name or else by its first bytes.
pub(crate) fn is_recording(path: &Path) -> bool {
    // Opening a pipe would block.
    if (path.exists() && !path.is_file()) || has_extension(path, OTHERS) {
        return false;
    }
    let mut head = Vec::new();
    has_recording_extension(path)
        || (File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head)).is_ok()
            && (id3_size(&head).is_some()
                || Container::of(&head) != Container::Unknown
                || (path.extension().and_then(Law::of_extension).is_some() && is_headerless(&head))))
}

/// Whether the file is named as audio or video is. It is not opened.
pub(crate) fn has_recording_extension(path: &Path) -> bool {
    has_extension(path, RECORDINGS)
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension()
        .is_some_and(|own| extensions.split(' ').any(|extension| own.eq_ignore_ascii_case(extension)))
}
