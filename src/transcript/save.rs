//! Writing a transcript so that its file is always whole: the old one or the new.

use std::io::Write;
use std::path::Path;

use super::{Format, Transcript};
use crate::atomic;
use crate::error::{Result, cannot_write};

impl Transcript {
    /// Writes the transcript to `path`, whole or not at all. If that fails, a file that was there is kept.
    ///
    /// A symbolic link is followed. A pipe or a device, such as `/dev/stdout`, is written to directly.
    /// RTTM calls the recording by the stem of `path`.
    pub fn save(&self, path: &Path, format: Format) -> Result<()> {
        let text = self.render_named(format, &path.file_stem().unwrap_or_default().to_string_lossy());
        atomic::replace(path, |file| file.write_all(text.as_bytes())).map_err(cannot_write(path))
    }
}
