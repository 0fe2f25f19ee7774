//! Comparing paths.

use std::path::{Path, PathBuf};

/// One spelling for each file, whether or not it exists yet.
pub(super) fn identity(path: &Path) -> PathBuf {
    let within = || Some(parent(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(within).unwrap_or_else(|| path.to_owned())
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
