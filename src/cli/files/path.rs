//! Comparing paths.

use std::path::{Path, PathBuf};

use crate::atomic::folder_of;

/// One spelling for each file, whether or not it exists yet.
pub(super) fn identity(path: &Path) -> PathBuf {
    let within = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(within).unwrap_or_else(|| path.to_owned())
}
