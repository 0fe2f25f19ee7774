//! Where conversions, checkpoints and receipts go when the cache is read-only.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Whether `folder`, or the nearest one above it that exists, refuses new files to this user.
pub(super) fn is_read_only(folder: &Path) -> bool {
    let probe = folder.ancestors().find(|folder| folder.exists()).map(tempfile::tempfile_in);
    matches!(probe, Some(Err(cause)) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem))
}

/// A folder that only this user can write to: in their cache folder, else in the temporary one.
pub(super) fn find() -> Option<PathBuf> {
    let temporary = std::env::temp_dir().join(format!("transcribe-spare-{}", user()));
    let mut candidates =
        dirs::cache_dir().map(|caches| caches.join("transcribe-spare")).into_iter().chain([temporary]);
    candidates.find(|folder| {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).is_ok() && is_private(folder) && !is_read_only(folder)
    })
}

#[cfg(unix)]
fn user() -> u32 {
    // SAFETY: this call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Anyone can make a folder of this name in a shared temporary one, and put their own graphs in it.
#[cfg(unix)]
fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user() && it.mode() & 0o022 == 0)
}

// Elsewhere each user has a temporary folder of their own.
#[cfg(not(unix))]
fn user() -> u32 {
    0
}

#[cfg(not(unix))]
fn is_private(_: &Path) -> bool {
    true
}
