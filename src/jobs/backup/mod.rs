//! Copying a data folder, whose server may be running, to a folder that opens as one.
//!
//! The database is copied first, at one moment, and then the audio of its jobs. The copy takes its place last, and only
//! after that is anything removed. So until a backup is whole, the earlier one still is.

mod catalogue;
mod destination;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use self::catalogue::{Catalogue, Fate, Recorded};
use self::destination::Destination;
use super::copy::{cannot_read, check_room, copy};
use super::folder::{DataFolder, Incoming, Layout};
use super::snapshot;
use crate::atomic;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::report::Report;

/// What a backup holds, and what it took to make.
#[derive(Default)]
pub(crate) struct BackedUp {
    pub jobs: usize,
    /// Of those, the ones whose audio has expired or been lost.
    pub silent: usize,
    /// Recordings that the destination did not have.
    pub copied: usize,
    /// Recordings of the earlier backup that are no longer kept.
    pub removed: usize,
}

/// Makes `destination` a backup of the folder `data`. It must be absent, empty, or an earlier backup of the same.
pub(crate) fn backup(data: &Path, destination: &Path, report: &dyn Report) -> Result<BackedUp> {
    let source = Layout(data);
    let database = source.database();
    if database.metadata().map_err(cannot_read(&database))?.len() == 0 {
        return Err(ErrorKind::Input.error(format_args!("{} is empty", database.display())));
    }
    // Were the recordings on a disk that is not mounted, the backup would lose its own.
    fs::read_dir(source.recordings()).map_err(cannot_read(&source.recordings()))?;
    let destination = Destination::open(destination, data)?;
    let folder = &destination.folder;
    let (live, snapshot) = take(&database, folder)?;
    let catalogue = Catalogue::open(&snapshot.path)?;
    catalogue.forget_requests()?;
    destination.check_descent(&catalogue)?;

    let (mut done, mut kept) = (BackedUp::default(), HashSet::new());
    let recordings = catalogue.recordings()?;
    for (at, recorded @ Recorded { id, extension }) in recordings.iter().enumerate() {
        report.preparing("copying", Some(at as f64 / recordings.len() as f64));
        let to = folder.layout().audio(id, extension);
        match open_audio(source, recorded)? {
            Some(file) if length(to.metadata()) != length(file.metadata()) => {
                let incoming = folder.incoming(id.clone());
                copy(file, &source.audio(id, extension), folder, &incoming)?;
                folder.make_durable(&incoming)?;
                fs::rename(&incoming.path, &to).map_err(cannot_write(&to))?;
                done.copied += 1;
            }
            Some(_) => {}
            None => {
                match live.as_ref().map(|live| live.fate(id)).transpose()? {
                    Some(Fate::Deleted(tombstone)) => catalogue.delete(id, tombstone.as_deref())?,
                    _ => done.silent += 1,
                }
                continue;
            }
        }
        kept.insert(to);
    }
    copy_signed_out(source, folder.layout())?;
    done.jobs = catalogue.count()?;
    let latest = catalogue.latest_change()?;
    drop(catalogue);
    done.removed = destination.finish(&snapshot, latest, &kept)?;
    Ok(done)
}

/// A copy of the database, and the original unless SQLite cannot open that where it is, as on a read-only disk.
fn take(database: &Path, folder: &DataFolder) -> Result<(Option<Catalogue>, Incoming)> {
    let live = match Catalogue::open(database) {
        Err(error) if error.kind() == ErrorKind::Storage => {
            return Ok((None, snapshot::take(database, folder)?));
        }
        live => live?,
    };
    check_room(folder, length(database.metadata()).unwrap_or(0))?;
    let snapshot = folder.incoming(uuid::Uuid::new_v4().to_string());
    live.copy_to(&snapshot.path)?;
    Ok((Some(live), snapshot))
}

/// Without it, a server that is started on the backup would take those tokens again.
fn copy_signed_out(source: Layout, destination: Layout) -> Result<()> {
    let (from, to) = (source.signed_out(), destination.signed_out());
    match fs::read(&from) {
        Ok(tokens) => atomic::replace(&to, |file| file.write_all(&tokens)).map_err(cannot_write(&to)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cannot_read(&from)(cause)),
    }
}

/// A job's audio, which once open can be read to its end though the job is deleted. It is in `incoming` for a moment after
/// its job is made, and may move between two looks.
fn open_audio(source: Layout, Recorded { id, extension }: &Recorded) -> Result<Option<File>> {
    let kept = source.audio(id, extension);
    for path in [&kept, &source.incoming(id), &kept] {
        match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            file => return file.map(Some).map_err(cannot_read(path)),
        }
    }
    Ok(None)
}

/// A recording never changes, and gets its name only when it is whole. So the same length means the same file.
fn length(file: io::Result<fs::Metadata>) -> Option<u64> {
    file.ok().map(|file| file.len())
}
