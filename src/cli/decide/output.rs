//! Where results go: standard output, or a file that is never overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::cli::print;
use crate::error::{ErrorKind, Result, cannot_write};

/// A file that gets no line is removed again, so that the command can be repeated.
pub(super) struct Output {
    file: Option<(PathBuf, File)>,
    is_used: bool,
}

impl Output {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self { file: None, is_used: false });
        };
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot_write(path))?;
        let file = File::create_new(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => ErrorKind::Setting.error(format_args!(
                "{} exists already: remove it, or name another --output",
                path.display()
            )),
            _ => cannot_write(path)(cause),
        })?;
        Ok(Self { file: Some((path.to_owned(), file)), is_used: false })
    }

    pub fn line(&mut self, line: &str) -> Result<()> {
        let line = format!("{line}\n");
        let Some((path, file)) = &mut self.file else { return print(&line) };
        file.write_all(line.as_bytes()).map_err(cannot_write(path))?;
        self.is_used = true;
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Some((path, file)) = self.file.take().filter(|_| !self.is_used) {
            drop(file);
            let _ = fs::remove_file(path);
        }
    }
}
