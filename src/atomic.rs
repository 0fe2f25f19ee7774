//! Atomic writes: a file is always whole, the old one or the new, even after a crash or a power cut.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::lock::locked;

/// What a temporary file's name begins and ends with.
const PREFIX: &str = ".transcribe-";
const SUFFIX: &str = ".tmp";
/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a path leads once its symbolic links are followed.
enum Target {
    /// A name in a folder, which may not exist yet.
    Named(PathBuf),
    /// One of the process's open files, where `/dev/stdout` leads. Replacing the file behind it would cut off
    /// the shell's redirection.
    Descriptor(PathBuf),
}

/// Has `write` fill a temporary file, which then takes the place of `path` and keeps its permissions. If anything
/// fails, a file that was there is kept, and no other is left. One that a killed process left in the same folder is removed.
///
/// A symbolic link is followed. A pipe or a device cannot be replaced, and is written to directly.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let target = match follow_links(path)? {
        Target::Named(target) => target,
        Target::Descriptor(target) => return write(&mut OpenOptions::new().append(true).open(target)?),
    };
    let old = match fs::metadata(&target) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        other => Some(other?),
    };
    if let Some(old) = &old {
        // Opening it also refuses a directory, and a read-only file, which a rename would replace regardless.
        let mut file = OpenOptions::new().write(true).open(&target)?;
        if !old.is_file() {
            return write(&mut file);
        }
    }

    clear_abandoned(folder_of(&target));
    let mut temporary =
        tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder_of(&target), create_locked)?;
    if let Some(old) = old {
        // Some file systems, such as FAT, have no permissions to set.
        let _ = temporary.as_file().set_permissions(old.permissions());
    }
    write(temporary.as_file_mut())?;
    temporary.as_file().sync_all()?;
    temporary.persist(&target)?;
    sync_folder(folder_of(&target));
    Ok(())
}

/// Makes a temporary file, whose lock tells other processes that its writer lives. It is opened by hand, since it
/// would otherwise be private, whatever the umask says.
fn create_locked(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    // Where there are no locks, nothing is cleared either.
    let _ = file.lock();
    // Another process may have cleared it before it was locked. This error has another name tried.
    if path.exists() { Ok(file) } else { Err(io::ErrorKind::AlreadyExists.into()) }
}

/// Removes the temporary files in `folder` whose writers have died. A folder may be vast, so each is read only once.
fn clear_abandoned(folder: &Path) {
    static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !locked(&CLEARED).insert(folder.to_owned()) {
        return;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_ours =
            entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        if is_ours
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = OpenOptions::new().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Makes the names in a folder last through a power cut, on the systems that let a folder be opened.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Follows one link at a time, since `canonicalize` fails on a link to a file that is yet to be written, and
/// would go on through a descriptor. A loop is left for the system to refuse when the file is opened.
fn follow_links(path: &Path) -> io::Result<Target> {
    let mut target = path.to_path_buf();
    for _ in 0..MOST_LINKS {
        let folder = folder_of(&target).canonicalize()?;
        if folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd")) {
            return Ok(Target::Descriptor(target));
        }
        let Ok(link) = fs::read_link(&target) else { break };
        target = folder.join(link);
    }
    Ok(Target::Named(target))
}

/// The folder that holds `path`, which for a bare name is the current one.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
