//! References, read as they are published.

use std::path::Path;

use crate::error::{Context, ErrorKind, Result};

/// What was said in a recording.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Reference {
    /// The words that may have been spoken, not yet normalised.
    pub text: String,
    /// Whether a recording may hold only some of it, as with a book.
    pub partial: bool,
}

impl Reference {
    /// A text that was spoken from its first word to its last.
    pub fn exact(text: &str) -> Self {
        Self { text: text.into(), partial: false }
    }

    /// Reads a reference.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).context(ErrorKind::Input, path.display())?;
        Ok(Self::exact(&text))
    }
}
