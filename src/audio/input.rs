//! A path or a pipe, as a file that can be read more than once.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use symphonia::core::io::MediaSource;

use super::container::{Container, is_headerless};
use super::telephone::Law;
use crate::error::{Context, ErrorKind, Result};

/// A pipe that starts with this many bytes of text or zeros is read no further: it may never end.
const PATIENCE: u64 = 4 << 20;

/// All that a decoder is started with.
#[derive(Clone)]
pub(super) struct Input {
    /// What messages call the recording.
    pub name: String,
    /// The program for what is not built in.
    pub ffmpeg: OsString,
    /// What its extension says that it is.
    pub named_law: Option<Law>,
    file: Arc<File>,
}

/// Reads a shared file from a position of its own.
struct Reader {
    file: Arc<File>,
    position: u64,
}

impl Input {
    /// `-` is standard input.
    pub(super) fn open(path: &Path, ffmpeg: &OsStr) -> Result<Input> {
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        let named_law = path.extension().and_then(Law::of_extension);
        Ok(Input { file: Arc::new(open(path, &name)?), name, ffmpeg: ffmpeg.into(), named_law })
    }

    /// Its law, if it is named as telephone audio with no header and its first bytes do not gainsay that.
    pub(super) fn law(&self) -> Option<Law> {
        let mut head = Vec::new();
        self.named_law
            .filter(|_| self.reader().take(1024).read_to_end(&mut head).is_ok() && is_headerless(&head))
    }

    /// The bytes from their start, whoever else is reading them.
    pub(super) fn reader(&self) -> Box<dyn MediaSource> {
        Box::new(Reader { file: self.file.clone(), position: 0 })
    }

    /// The file at its start, for another process to read.
    pub(super) fn handle(&self) -> io::Result<File> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        Ok(file)
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => self.file.metadata()?.len().checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl MediaSource for Reader {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        self.file.metadata().ok().map(|metadata| metadata.len())
    }
}

/// The recording's bytes, of which there is at least one.
fn open(path: &Path, name: &str) -> Result<File> {
    let refuse = |why: &str| Err(ErrorKind::Input.error(format_args!("{name} {why}")));
    let unreadable = format!("cannot read {name}");
    let file = if path == Path::new("-") {
        if io::stdin().is_terminal() {
            return refuse("is a terminal; pipe a recording in, or name a file");
        }
        spool(io::stdin().lock(), name)?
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
        if metadata.is_file() { file } else { spool(file, name)? }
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
