//! A consistent copy of an SQLite database that may be in use, made by reading its files and nothing else. SQLite's own
//! readers write: they make the `-shm` and `-wal` files, and keep their place in the first.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;

use super::copy::{cannot_read, copy};
use super::folder::{DataFolder, Incoming};
use crate::error::{Context, ErrorKind, Result};

/// What SQLite adds to a database's name for the files that may hold its latest changes.
const LOGS: [&str; 2] = ["-wal", "-journal"];
const WAL_HEADER: u64 = 32;
const TRIES: usize = 10;
const PAUSE: Duration = Duration::from_millis(200);

/// If this is the same before and after the files are copied, the copies fit together.
#[derive(PartialEq)]
enum Epoch {
    /// The write-ahead log's header, which changes when the log starts over. Until then, every page that a checkpoint
    /// writes to the database stays in the log, from which the copy takes it again.
    Log(Vec<u8>),
    /// With no log, the database's length and time.
    File(u64, SystemTime),
}

impl Epoch {
    fn of(database: &Path) -> io::Result<Self> {
        let mut header = Vec::new();
        match File::open(with_suffix(database, LOGS[0])) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            log => drop(log?.take(WAL_HEADER).read_to_end(&mut header)?),
        }
        let file = database.metadata()?;
        Ok(if header.is_empty() { Self::File(file.len(), file.modified()?) } else { Self::Log(header) })
    }
}

pub(super) fn with_suffix(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The copy, as one file in the folder's `incoming`.
pub(super) fn take(database: &Path, folder: &DataFolder) -> Result<Incoming> {
    let database = &database.canonicalize().map_err(cannot_read(database))?;
    let epoch = || Epoch::of(database).map_err(cannot_read(database));
    for _ in 0..TRIES {
        // Always the same names, so that the next copy takes the place of one that was killed.
        let snapshot = folder.incoming(uuid::Uuid::nil().to_string());
        let logs = LOGS.map(|suffix| folder.incoming(format!("{}{suffix}", snapshot.id)));
        let before = epoch()?;
        copy(File::open(database).map_err(cannot_read(database))?, database, folder, &snapshot)?;
        for (suffix, log) in LOGS.into_iter().zip(&logs) {
            let path = with_suffix(database, suffix);
            match File::open(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => drop(fs::remove_file(&log.path)),
                file => copy(file.map_err(cannot_read(&path))?, &path, folder, log)?,
            }
        }
        if epoch()? == before {
            Connection::open(&snapshot.path)
                .and_then(|copy| copy.execute_batch("PRAGMA journal_mode = DELETE"))
                .context(ErrorKind::Input, format_args!("cannot read {}", database.display()))?;
            return Ok(snapshot);
        }
        std::thread::sleep(PAUSE);
    }
    let database = database.display();
    Err(ErrorKind::Input.error(format_args!("{database} keeps changing: stop the program that uses it")))
}
