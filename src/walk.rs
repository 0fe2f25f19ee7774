//! What our walks through folders have in common.

use std::io;

use walkdir::DirEntry;

/// Whether an entry is not hidden. The folder that was asked for counts as shown, whatever its name.
pub(crate) fn is_shown(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// The system's reason for a failure, which the walk's own message leaves out. Only a walk that follows links can
/// fail without one.
pub(crate) fn reason(error: walkdir::Error) -> io::Error {
    error.into_io_error().unwrap_or(io::ErrorKind::Other.into())
}
