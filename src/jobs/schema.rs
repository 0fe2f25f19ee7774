//! The database's file: how it is opened, how text lies in it, and how an earlier release's is upgraded.
//!
//! It has a rollback journal and no write-ahead log. So reading needs no room on the disk, no second file keeps
//! deleted words, and between two writes the one file is the whole database.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use crate::budget::MIB;
use crate::error::{Context, ErrorKind, Result};

pub(super) const VERSION: u32 = 3;
/// Bytes in a page of the file.
const PAGE: usize = 4096;
/// Lets the file shrink when room is needed. It takes effect on a new file, or at a `VACUUM`.
const SHRINKABLE: &str = "PRAGMA auto_vacuum = INCREMENTAL";
/// How long opening waits for a reader in another process, such as a backup.
const PATIENCE: Duration = Duration::from_secs(600);

/// `text` behind a page of spaces, which is how all that a user said or typed is stored.
///
/// The start of a row lies in a page of a B-tree, and when SQLite rebalances the tree it leaves copies there that
/// `secure_delete` never clears. The rest lies in overflow pages, which never move and are zeroed when freed.
pub(super) fn padded(text: &str) -> String {
    [&" ".repeat(PAGE), text].concat()
}

pub(super) fn open(path: &Path) -> Result<Connection> {
    let what = format!("cannot open {}", path.display());
    let connect = || {
        let connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        // Version 1 has a write-ahead log. Only this mode reads one without making a file, for which there may be
        // no room.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok::<_, rusqlite::Error>((connection, version))
    };
    let (connection, version) = connect().context(ErrorKind::Storage, &what)?;
    if version > VERSION {
        return Err(ErrorKind::Setting.error(format_args!(
            "{what}: its schema is version {version}, from a newer release; this one knows {VERSION}"
        )));
    }
    let settings = "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;";
    connection.execute_batch(settings).context(ErrorKind::Storage, &what)?;
    let current = leave_write_ahead_log(&connection).and_then(|()| match version {
        0 => create(&connection),
        1 => upgrade_to_2(&connection, path)
            .and_then(|fits| if fits { upgrade_to_3(&connection) } else { Ok(()) }),
        2 => upgrade_to_3(&connection),
        _ => Ok(()),
    });
    match current {
        // An earlier version can be served as it is, with no edits or voices, and its owner may need the server in order to make room.
        Err(cause) if version > 0 => {
            tracing::warn!("the upgrade of {} is left to the next start: {cause}", path.display());
        }
        current => current.context(ErrorKind::Storage, &what)?,
    }
    // Only now, or the upgrade would copy the whole database into memory.
    connection.execute_batch("PRAGMA temp_store = MEMORY").context(ErrorKind::Storage, &what)?;
    Ok(connection)
}

/// Moves any write-ahead log into the database, and lets other processes read.
pub(super) fn leave_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    // The lock goes only at the next read.
    connection
        .execute_batch("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; PRAGMA user_version;")
}

fn create(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "page_size", PAGE as u32)?;
    connection.execute_batch(SHRINKABLE)?;
    let transaction = connection.unchecked_transaction()?;
    transaction.execute_batch(include_str!("schema/1.sql"))?;
    transaction.execute_batch(include_str!("schema/3.sql"))?;
    transaction.pragma_update(None, "user_version", VERSION)?;
    transaction.commit()
}

/// False if the disk has no room for it.
fn upgrade_to_2(connection: &Connection, path: &Path) -> rusqlite::Result<bool> {
    // Three padded values for each job. `VACUUM` makes a copy of that, and then a journal.
    let sql = "SELECT 3 * page_size * (page_count + 3 * (SELECT count(*) FROM jobs))
               FROM pragma_page_size, pragma_page_count";
    let needed = connection.query_row(sql, [], |row| row.get::<_, i64>(0))? as u64;
    // One that failed half-way would keep the room that it had taken.
    if fs4::statvfs(path).is_ok_and(|disk| disk.total_space() > 0 && disk.available_space() < needed) {
        let (path, needed) = (path.display(), needed.div_ceil(MIB));
        tracing::warn!("the upgrade of {path} is left to a start with {needed} MiB free");
        return Ok(false);
    }
    tracing::info!("upgrading the job database");
    connection.execute_batch(include_str!("schema/2.sql"))?;
    connection.execute_batch(SHRINKABLE)?;
    // This drops the copies that the unpadded rows have left.
    connection.execute_batch("VACUUM")?;
    connection.pragma_update(None, "user_version", 2).map(|()| true)
}

fn upgrade_to_3(connection: &Connection) -> rusqlite::Result<()> {
    let transaction = connection.unchecked_transaction()?;
    transaction.execute_batch(include_str!("schema/3.sql"))?;
    transaction.pragma_update(None, "user_version", 3)?;
    transaction.commit()
}
