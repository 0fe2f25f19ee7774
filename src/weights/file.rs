//! An open model file that many threads can read at once.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::store;

/// The end of every message about a file that stops too soon.
pub(super) const TRUNCATED: &str = "the file is truncated; fetch it again";

pub(super) struct ModelFile {
    /// The name to use in messages.
    pub path: PathBuf,
    pub file: File,
    pub len: u64,
}

impl ModelFile {
    pub fn open(path: &Path) -> Result<ModelFile> {
        let unreadable = format!("cannot read {}", path.display());
        let metadata = path.metadata().context(ErrorKind::Model, &unreadable)?;
        if !metadata.is_file() {
            return Err(ErrorKind::Model.error(format_args!("{unreadable}: it is not a file")));
        }
        let file = File::open(path).context(ErrorKind::Model, &unreadable)?;
        let file = ModelFile { path: path.to_owned(), file, len: metadata.len() };
        // A clone made without Git LFS holds a few lines of text in place of each large file.
        if file.has_at(0, b"version https://git-lfs") {
            return Err(file.fault("it is a Git LFS pointer, not the file itself; run `git lfs pull` there"));
        }
        Ok(file)
    }

    /// An error that blames this file.
    pub fn fault(&self, why: impl Display) -> Error {
        ErrorKind::Model.error(format_args!("{}: {why}", self.path.display()))
    }

    /// An error that blames this file for a failure to read it.
    pub fn unreadable(&self, cause: io::Error) -> Error {
        ErrorKind::Model.because(self.path.display(), cause)
    }

    /// Whether these bytes stand at `offset`.
    pub fn has_at(&self, offset: u64, magic: &[u8]) -> bool {
        let mut found = vec![0; magic.len()];
        self.read_at(offset, &mut found).is_ok() && found == magic
    }

    /// Fills `buffer` from `offset`.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.section(offset, buffer.len() as u64).read_exact(buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other(TRUNCATED),
            _ => cause,
        })
    }

    /// `len` bytes from `start`, as if they were a file.
    pub fn section(&self, start: u64, len: u64) -> Section<'_> {
        Section { file: &self.file, start, len, position: 0 }
    }
}

/// Part of a file, with a position of its own.
pub(super) struct Section<'a> {
    file: &'a File,
    start: u64,
    len: u64,
    position: u64,
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let offset = self.start.saturating_add(self.position);
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.file, &mut buffer[..wanted], offset)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.file, &mut buffer[..wanted], offset)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Section<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A digest of which files these are and when they last changed.
#[derive(Default)]
pub(super) struct Fingerprint(Sha256);

impl Fingerprint {
    /// Adds which file this is, its size, and the `header` read from it.
    ///
    /// A file in the cache is known by what was fetched, so a copy of the cache finds its conversions. Any other may be
    /// edited at any time, and is known by its real path and modification time.
    pub fn add(&mut self, file: &ModelFile, header: &[u8]) {
        match store::identity(&file.path) {
            Some(identity) => self.0.update(identity),
            None => {
                let path = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
                let modified = file.file.metadata().and_then(|metadata| metadata.modified()).ok();
                let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                self.0.update(path.as_os_str().as_encoded_bytes());
                self.0.update(format!("\0{}", modified.unwrap_or_default().as_nanos()));
            }
        }
        self.0.update(format!("\0{} {}\0", file.len, header.len()));
        self.0.update(header);
    }

    pub fn finish(self) -> String {
        hex::encode(&self.0.finalize()[..16])
    }
}
