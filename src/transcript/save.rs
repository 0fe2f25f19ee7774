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
    pub fn save(&self, path: &Path, format: Format) -> Result<()> {
        let text = self.render(format);
        atomic::replace(path, |file| file.write_all(text.as_bytes())).map_err(cannot_write(path))
    }
}
