//! What a backup needs of a job database. Unlike a server it never upgrades one, since an older release may be running on
//! it, and it reads no more of a row than it must, so that a damaged one is copied like any other.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::jobs::folder::is_id;
use crate::jobs::job::{Job, Kind, Micros, Status};
use crate::jobs::schema::{VERSION, padded};

/// How long a read waits for a server's write.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Catalogue(Connection);

/// What has become of a job.
pub(super) enum Fate {
    Kept,
    AudioExpired,
    /// With the record that it left, if any.
    Deleted(Option<String>),
}

/// What a job's record says of its audio.
pub(super) struct Recorded {
    pub id: String,
    pub extension: String,
    pub audio_expired: bool,
    pub came_without_audio: bool,
}

/// SQL for a field of the record, which is null if the record is damaged.
fn field(name: &str) -> String {
    format!("CASE WHEN json_valid(record) THEN record ->> '{name}' END")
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
        let [extension, expired, without] = ["extension", "audio_expired", "came_without_audio"].map(field);
        let sql = format!(
            "SELECT id, {extension}, file_name, {expired} IS 1, {without} IS 1
             FROM jobs WHERE deleted_at IS NULL ORDER BY rowid"
        );
        let read = |row: &rusqlite::Row| {
            let text = |column| row.get::<_, String>(column).ok();
            let name =
                text(1).map(|extension| format!(".{extension}")).or_else(|| text(2)).unwrap_or_default();
            let Job { extension, .. } = Job::new(Kind::Kept, Status::Uploaded, &name);
            let (audio_expired, came_without_audio) = (row.get(3)?, row.get(4)?);
            Ok(text(0).filter(|id| is_id(id)).map(|id| Recorded {
                id,
                extension,
                audio_expired,
                came_without_audio,
            }))
        };
        let mut statement = self.0.prepare(&sql).map_err(failed)?;
        statement
            .query_map([], read)
            .and_then(|rows| rows.filter_map(|row| row.transpose()).collect())
            .map_err(failed)
    }

    pub fn fate(&self, id: &str) -> Result<Fate> {
        let expired = field("audio_expired");
        let sql = format!(
            "SELECT CASE WHEN deleted_at IS NOT NULL THEN record END, {expired} IS 1 FROM jobs WHERE id = ?1"
        );
        let row = self.0.query_row(&sql, [id], |row| Ok((row.get(0)?, row.get(1)?)));
        Ok(match row.optional().map_err(failed)? {
            Some((None, false)) => Fate::Kept,
            Some((None, true)) => Fate::AudioExpired,
            Some((tombstone, _)) => Fate::Deleted(tombstone),
            None => Fate::Deleted(None),
        })
    }

    /// Repeats in this copy an expiry that the server has recorded since.
    pub fn expire_audio(&self, id: &str) -> Result<()> {
        let sql = "UPDATE jobs SET record = ?2 || json_set(record, '$.audio_expired', json('true'))
                   WHERE id = ?1 AND json_valid(record)";
        self.execute(sql, [id, &padded("")])
    }

    /// Repeats in this copy a deletion that the server has made since.
    pub fn delete(&self, id: &str, tombstone: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM jobs WHERE id = ?1", [id])?;
        self.execute("DELETE FROM webhooks WHERE instr(body, ?1)", [format!(r#""job_id":"{id}""#)])?;
        tombstone.map_or(Ok(()), |record| {
            self.execute("INSERT INTO jobs (id, record) VALUES (?1, ?2)", [id, record])
        })
    }

    /// The ids of all rows, whatever state their records are in.
    pub fn ids(&self) -> Result<HashSet<String>> {
        self.ids_where("TRUE")
    }

    /// The ids of the jobs that are kept until they are deleted, whether or not they have been. The server takes one
    /// whose kind is damaged for such a job.
    pub fn lasting(&self) -> Result<HashSet<String>> {
        self.ids_where("kind IS NOT 'quick' AND kind IS NOT 'request'")
    }

    fn ids_where(&self, condition: &str) -> Result<HashSet<String>> {
        let sql = format!("SELECT CAST(id AS BLOB) FROM jobs WHERE id IS NOT NULL AND {condition}");
        Ok(self.column(&sql, [])?.into_iter().filter_map(|id| String::from_utf8(id).ok()).collect())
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
