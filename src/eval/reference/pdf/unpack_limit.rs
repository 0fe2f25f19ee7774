//! How much a PDF may unpack to.
//!
//! A PDF's pages are compressed, and may share their contents, so a few kilobytes can stand for gigabytes. Real
//! documents unpack to a few times their size.

use lopdf::{DecompressError, Stream};

use crate::error::{Error, ErrorKind, Result};

/// A PDF may unpack to `GROWTH` times its size, kept between `LEAST` and `MOST` bytes.
const GROWTH: usize = 30;
const LEAST: usize = 1 << 20;
const MOST: usize = 64 << 20;

/// The bytes that a PDF may still unpack to.
pub(super) struct UnpackLimit {
    whole: usize,
    left: usize,
}

impl UnpackLimit {
    /// For a file of this many bytes.
    pub fn new(file_size: usize) -> Self {
        let whole = file_size.saturating_mul(GROWTH).clamp(LEAST, MOST);
        Self { whole, left: whole }
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.left = self.left.checked_sub(bytes).ok_or_else(|| self.exceeded())?;
        Ok(())
    }

    /// What `stream` would cost. It is unpacked no further than the allowance reaches.
    pub fn unpacked_size(&self, stream: &Stream) -> usize {
        match stream.decompressed_content_with_limit(self.left) {
            Ok(content) => content.len(),
            Err(cause) if is_too_large(&cause) => usize::MAX,
            Err(_) => stream.content.len(),
        }
    }

    pub fn exceeded(&self) -> Error {
        let limit = self.whole as f64 / f64::from(1 << 20);
        ErrorKind::Input.error(format_args!(
            "the PDF unpacks to over {limit:.1} MiB, the limit for a file of its size; save it as plain text"
        ))
    }
}

/// Whether lopdf stopped unpacking at the limit that it was given.
pub(super) fn is_too_large(cause: &lopdf::Error) -> bool {
    matches!(cause, lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }))
}
