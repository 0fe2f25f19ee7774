//! What a backup needs of a job database. Unlike a server it never upgrades one, since an older release may be running on
//! it, and it reads no more of a row than it must, so that a damaged one is copied like any other.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, Params};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::jobs::folder::is_id;
use crate::jobs::job::{Job, Kind, Micros, Status};
use crate::jobs::schema::VERSION;

/// How long a read waits for a server's write.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Catalogue(Connection);

/// What has become of a job.
pub(super) enum Fate {
    Kept,
    /// With the record that it left, if any.
    Deleted(Option<String>),
}

/// What names a job's audio.
pub(super) struct Recorded {
    pub id: String,
    pub extension: String,
}

fn failed(cause: rusqlite::Error) -> Error {
    ErrorKind::Storage.because("the job database failed", cause)
}

impl Catalogue {
    /// For writing, even to read: only such a connection can undo a write that a crash cut short.
    pub fn open(path: &Path) -> Result<Self> {
        let what = format!("cannot open {}", path.display());
        let open = || -> rusqlite::Result<_> {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.busy_timeout(PATIENCE)?;
            connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")?;
            let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok((connection, version))
        };
        match open().context(ErrorKind::Storage, &what)? {
            (_, version) if version > VERSION => {
                Err(ErrorKind::Setting.error(format_args!("{what}: it is from a newer release")))
            }
            (connection, _) => Ok(Self(connection)),
        }
    }

    /// The only read of any length. The copy is one file, and has nothing of deleted rows.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let name = path.as_os_str().as_encoded_bytes();
        let copied = self.0.execute("VACUUM INTO CAST(?1 AS TEXT)", [name]);
        copied.map(drop).context(ErrorKind::Storage, "cannot copy the job database")
    }

    /// Nothing is kept of a request whose client was waiting for it.
    pub fn forget_requests(&self) -> Result<()> {
        self.execute("DELETE FROM jobs WHERE kind = 'request'", [])
    }

    /// Every job whose id is safe in a path, as all are that a server gave. A damaged record's extension is taken from
    /// its file's name, as the server takes it.
    pub fn recordings(&self) -> Result<Vec<Recorded>> {
        let sql = "SELECT id, CASE WHEN json_valid(record) THEN record ->> 'extension' END, file_name
                   FROM jobs WHERE deleted_at IS NULL ORDER BY rowid";
        let read = |row: &rusqlite::Row| {
            let text = |column| row.get::<_, String>(column).ok();
            let name =
                text(1).map(|extension| format!(".{extension}")).or_else(|| text(2)).unwrap_or_default();
            let Job { extension, .. } = Job::new(Kind::Kept, Status::Uploaded, &name);
            Ok(text(0).filter(|id| is_id(id)).map(|id| Recorded { id, extension }))
        };
        let mut statement = self.0.prepare(sql).map_err(failed)?;
        statement
            .query_map([], read)
            .and_then(|rows| rows.filter_map(|row| row.transpose()).collect())
            .map_err(failed)
    }

    pub fn fate(&self, id: &str) -> Result<Fate> {
        let sql = "SELECT CASE WHEN deleted_at IS NOT NULL THEN record END FROM jobs WHERE id = ?1";
        Ok(match self.column::<Option<String>>(sql, [id])?.pop() {
            Some(None) => Fate::Kept,
            row => Fate::Deleted(row.flatten()),
        })
    }

    /// Repeats in this copy a deletion that the server has made since.
    pub fn delete(&self, id: &str, tombstone: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM jobs WHERE id = ?1", [id])?;
        self.execute("DELETE FROM webhooks WHERE instr(body, ?1)", [format!(r#""job_id":"{id}""#)])?;
        tombstone.map_or(Ok(()), |record| {
            self.execute("INSERT INTO jobs (id, record) VALUES (?1, ?2)", [id, record])
        })
    }

    /// The ids of the jobs that are kept until they are deleted, whether or not they have been.
    pub fn lasting(&self) -> Result<Vec<String>> {
        self.column("SELECT id FROM jobs WHERE kind = 'kept'", [])
    }

    pub fn count(&self) -> Result<usize> {
        Ok(self.column::<u32>("SELECT count(*) FROM jobs WHERE deleted_at IS NULL", [])?[0] as usize)
    }

    pub fn latest_change(&self) -> Result<Micros> {
        let sql = "SELECT coalesce(max(updated_at), 0) FROM jobs WHERE typeof(updated_at) = 'integer'";
        Ok(self.column(sql, [])?[0])
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.0.execute(sql, values).map(drop).map_err(failed)
    }

    fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare(sql).map_err(failed)?;
        statement.query_map(values, |row| row.get(0)).and_then(Iterator::collect).map_err(failed)
    }
}
