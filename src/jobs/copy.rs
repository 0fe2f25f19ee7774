//! What a backup and an import share: filling a data folder with copies of other files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::disk::is_disk_full;
use super::folder::{DataFolder, Incoming};
use crate::error::{Error, ErrorKind, Result, cannot_write};

/// For `map_err`: a failure to read `path`.
pub(super) fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| ErrorKind::Input.because(format_args!("cannot read {}", path.display()), cause)
}

/// Opens a folder for a command. `cure` is what to do if it is in use.
pub(super) fn open_folder(root: &Path, cure: &str) -> Result<DataFolder> {
    DataFolder::open(root).map_err(|error| match error.kind() {
        ErrorKind::Setting => {
            ErrorKind::Setting.error(format_args!("a server or a backup is using {}: {cure}", root.display()))
        }
        _ => error,
    })
}

/// Refuses `bytes` more if they would leave a server on the folder's disk too little room.
pub(super) fn check_room(folder: &DataFolder, bytes: u64) -> Result<()> {
    match folder.disk(None).has_room(bytes) {
        true => Ok(()),
        false => {
            Err(ErrorKind::Storage
                .error(format_args!("the disk of {} is too full", folder.layout().0.display())))
        }
    }
}

/// Copies `file`, which was opened at `from`. The error is of the kind `Storage` if the next file would fare no better.
pub(super) fn copy(mut file: File, from: &Path, folder: &DataFolder, to: &Incoming) -> Result<()> {
    check_room(folder, file.metadata().map_err(cannot_read(from))?.len())?;
    let mut copy = File::create(&to.path).map_err(cannot_write(&to.path))?;
    io::copy(&mut file, &mut copy).map(drop).map_err(|cause| {
        let kind = if is_disk_full(&cause) { ErrorKind::Storage } else { ErrorKind::Input };
        kind.because(format_args!("cannot copy {}", from.display()), cause)
    })
}

/// Whether `path`, which need not exist yet, is `folder` or lies in it.
pub(super) fn is_within(path: &Path, folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| resolved(path).is_some_and(|path| path.starts_with(folder)))
}

/// The path with the links in its existing part followed.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|part| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?)))
}
