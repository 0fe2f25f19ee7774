//! Writing a transcript so that its file is always whole: the old one or the new.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use super::{Format, Transcript};
use crate::error::{Result, cannot_write};

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

impl Transcript {
    /// Writes the transcript to `path`, whole or not at all. If that fails, a file that was there is kept.
    ///
    /// A symbolic link is followed. A pipe or a device, such as `/dev/stdout`, is written to directly.
    pub fn save(&self, path: &Path, format: Format) -> Result<()> {
        let text = self.render(format);
        replace(path, |file| file.write_all(text.as_bytes())).map_err(cannot_write(path))
    }
}

pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut fs::File) -> io::Result<()>) -> io::Result<()> {
    let mut target = path.to_path_buf();
    let mut is_descriptor = false;
    for _ in 0..MOST_LINKS {
        // `/dev/stdout` leads here. Replacing the file behind it would cut off the shell's redirection.
        let real_folder = folder(&target).canonicalize()?;
        is_descriptor = real_folder == Path::new("/dev/fd")
            || (real_folder.starts_with("/proc") && real_folder.ends_with("fd"));
        match fs::read_link(&target) {
            Ok(link) if !is_descriptor => target = real_folder.join(link),
            _ => break,
        }
    }
    let old = match fs::metadata(&target) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        other => Some(other?),
    };
    if let Some(old) = &old {
        // Opening it also refuses a directory, and a read-only file, which a rename would replace regardless.
        let mut file = OpenOptions::new().write(true).append(is_descriptor).open(&target)?;
        if is_descriptor || !old.is_file() {
            return write(&mut file);
        }
    }

    // Opened by hand, since a temporary file is otherwise private, whatever the umask says.
    let mut temporary = tempfile::Builder::new()
        .prefix(".transcribe-")
        .suffix(".tmp")
        .make_in(folder(&target), |path| OpenOptions::new().write(true).create_new(true).open(path))?;
    if let Some(old) = old {
        // Some file systems, such as FAT, have no permissions to set.
        let _ = temporary.as_file().set_permissions(old.permissions());
    }
    write(temporary.as_file_mut())?;
    temporary.as_file().sync_all()?;
    temporary.persist(&target)?;
    // Makes the new name last through a power cut, on the systems that let a folder be opened.
    let _ = fs::File::open(folder(&target)).and_then(|folder| folder.sync_all());
    Ok(())
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
