//! A path or a pipe, as a file that can be read more than once.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use super::container::Container;
use crate::error::{Context, ErrorKind, Result};

/// A pipe that starts with this many bytes of text or zeros is read no further: it may never end.
const PATIENCE: u64 = 4 << 20;

/// What messages call the recording at `path`.
pub(super) fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// The recording's bytes, of which there is at least one. `-` is standard input.
pub(super) fn open(path: &Path) -> Result<File> {
    let name = name(path);
    let refuse = |why: &str| Err(ErrorKind::Input.error(format_args!("{name} {why}")));
    let unreadable = format!("cannot read {name}");
    let file = if path == Path::new("-") {
        if io::stdin().is_terminal() {
            return refuse("is a terminal; pipe a recording in, or name a file");
        }
        spool(io::stdin().lock(), &name)?
    } else {
        let metadata = match fs::metadata(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return refuse("does not exist"),
            other => other.context(ErrorKind::Input, &unreadable)?,
        };
        if metadata.is_dir() {
            return refuse("is a directory; name the recordings in it");
        }
        let file = File::open(path).context(ErrorKind::Input, &unreadable)?;
        if file.is_terminal() {
            return refuse("is a terminal; pipe a recording in, or name a file");
        }
        if metadata.is_file() { file } else { spool(file, &name)? }
    };
    if file.metadata().context(ErrorKind::Input, &unreadable)?.len() == 0 {
        return refuse("is empty");
    }
    Ok(file)
}

/// Copies a pipe to a nameless temporary file. An MP4 may keep its index at the end, and a file that the
/// built-in decoders refuse must be read again by ffmpeg.
fn spool(mut pipe: impl Read, name: &str) -> Result<File> {
    let no_room =
        format!("cannot keep {name} in {} (TMPDIR names another folder)", std::env::temp_dir().display());
    let mut file = tempfile::tempfile().context(ErrorKind::Storage, &no_room)?;
    let mut bytes = Vec::new();
    let mut first = true;
    loop {
        bytes.clear();
        (&mut pipe)
            .take(PATIENCE)
            .read_to_end(&mut bytes)
            .context(ErrorKind::Input, format_args!("cannot read {name}"))?;
        file.write_all(&bytes).context(ErrorKind::Storage, &no_room)?;
        let is_not_audio = first
            && bytes.is_ascii()
            && !bytes.starts_with(b"ID3")
            && Container::of(&bytes) == Container::Unknown;
        if is_not_audio || (bytes.len() as u64) < PATIENCE {
            return Ok(file);
        }
        first = false;
    }
}
