//! Copying a data folder, whose server may be running, to a folder that opens as one.
//!
//! The database is copied first, at one moment, and then the audio of its jobs. The copy takes its place last, and only
//! after that is anything removed. So until a backup is whole, the earlier one still is.

mod catalogue;
mod destination;
mod recordings;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use self::catalogue::Catalogue;
use self::destination::Destination;
use self::recordings::{Copier, Recordings};
use super::copy::{cannot_read, check_room};
use super::folder::{DataFolder, Incoming, Layout};
use super::snapshot;
use crate::atomic;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::report::Report;

/// What a backup holds, and what it took to make.
pub(crate) struct BackedUp {
    pub jobs: usize,
    pub recordings: Recordings,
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
    let destination = Destination::open(destination, data)?;
    let folder = &destination.folder;
    let (live, snapshot) = take(&database, folder)?;
    let catalogue = Catalogue::open(&snapshot.path)?;
    destination.check_descent(&catalogue)?;
    catalogue.forget_requests()?;

    let copier = Copier { source, live: live.as_ref(), destination: folder, catalogue: &catalogue, report };
    let recordings = copier.run()?;
    copy_signed_out(source, folder.layout())?;
    let jobs = catalogue.count()?;
    let removed = destination.finish(catalogue, &snapshot)?;
    Ok(BackedUp { jobs, recordings, removed })
}

/// A copy of the database, and the original unless SQLite cannot open that where it is, as on a read-only disk.
fn take(database: &Path, folder: &DataFolder) -> Result<(Option<Catalogue>, Incoming)> {
    let live = match Catalogue::open(database) {
        Err(error) if error.kind() == ErrorKind::Storage => {
            return Ok((None, snapshot::take(database, folder)?));
        }
        live => live?,
    };
    check_room(folder, database.metadata().map_or(0, |file| file.len()))?;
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
