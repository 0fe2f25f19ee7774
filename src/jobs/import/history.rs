//! Scriberr's database, as its releases from 1.0 on have it. Those differ only in having more tables and columns, so a
//! table that is absent reads as empty, and a column as null.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, Params};

use super::row::Row;
use crate::error::{Error, ErrorKind, Result};
use crate::jobs::folder::{DataFolder, Incoming};
use crate::jobs::job::Execution;
use crate::jobs::snapshot;

const JOBS: &str = "transcription_jobs";
/// Where the rewrite that is to be Scriberr 2 keeps its jobs.
const LATER_JOBS: &str = "transcriptions";
/// Tables of what users made that has no place here, with their words for it.
const LEFT_BEHIND: [(&str, &str); 4] = [
    ("notes", "notes"),
    ("chat_sessions", "chats"),
    ("summaries", "summaries"),
    ("transcription_profiles", "profiles"),
];

pub(super) struct History {
    connection: Connection,
    tables: Vec<String>,
    /// What the connection reads. It is removed after that is closed.
    _copy: Incoming,
}

fn failed(cause: rusqlite::Error) -> Error {
    ErrorKind::Input.because("cannot read Scriberr's database", cause)
}

impl History {
    pub fn open(file: &Path, scratch: &DataFolder) -> Result<Self> {
        let copy = snapshot::take(file, scratch)?;
        let connection = Connection::open(&copy.path).map_err(failed)?;
        let mut history = Self { connection, tables: Vec::new(), _copy: copy };
        history.tables = history.column("SELECT name FROM sqlite_schema WHERE type = 'table'", "name")?;
        let why = match (history.has(JOBS), history.has(LATER_JOBS)) {
            (true, false) => return Ok(history),
            (_, true) => "is from a later Scriberr than 1.x, and cannot be imported",
            (false, false) => "is not Scriberr's database",
        };
        Err(ErrorKind::Input.error(format_args!("{} {why}", file.display())))
    }

    /// Those of all jobs, deleted or not, but for the ones that Scriberr makes of each track while it works. They are read
    /// from the index, so that a damaged page of the table costs only its own jobs.
    pub fn ids(&self) -> Result<Vec<String>> {
        self.column(&format!("SELECT id FROM {JOBS} WHERE id NOT GLOB 'track_*' ORDER BY id"), "id")
    }

    pub fn job(&self, id: &str) -> Result<Row> {
        let mut rows = self.rows(&format!("SELECT * FROM {JOBS} WHERE id = ?1"), [id])?;
        rows.pop().ok_or_else(|| ErrorKind::Input.error("its row is damaged"))
    }

    /// The names that the user gave to a job's speakers, by their labels. Of several, the latest counts.
    pub fn names(&self, id: &str) -> Result<HashMap<String, String>> {
        let pair =
            |row: &Row| Some((row.text("original_speaker")?.to_owned(), row.text("custom_name")?.to_owned()));
        Ok(self.of_job("speaker_mappings", id)?.iter().filter_map(pair).collect())
    }

    pub fn tracks(&self, id: &str) -> Result<Vec<Row>> {
        self.of_job("multi_track_files", id)
    }

    /// The latest run that completed.
    pub fn execution(&self, id: &str, parameters: &serde_json::Value) -> Result<Option<Execution>> {
        let runs = self.of_job("transcription_job_executions", id)?;
        let completed = runs.iter().filter(|run| run.text("status") == Some("completed"));
        let times = completed.filter_map(|run| run.time("started_at").zip(run.time("completed_at")));
        let execution = |((started_at, completed_at), number)| Execution {
            number,
            started_at,
            completed_at,
            parameters: parameters.clone(),
            heard: None,
        };
        Ok(times.zip(1..).last().map(execution))
    }

    pub fn left_behind(&self) -> Vec<(usize, &'static str)> {
        let count = |table| {
            let sql = format!("SELECT count(*) FROM {table}");
            self.connection.query_row(&sql, [], |row| row.get::<_, u32>(0)).unwrap_or(0) as usize
        };
        LEFT_BEHIND
            .into_iter()
            .map(|(table, name)| (count(table), name))
            .filter(|&(count, _)| count > 0)
            .collect()
    }

    fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|own| own == table)
    }

    /// A job's rows in another table, oldest first.
    fn of_job(&self, table: &str, id: &str) -> Result<Vec<Row>> {
        if !self.has(table) {
            return Ok(Vec::new());
        }
        self.rows(&format!("SELECT * FROM {table} WHERE transcription_job_id = ?1 ORDER BY rowid"), [id])
    }

    fn column(&self, sql: &str, name: &str) -> Result<Vec<String>> {
        Ok(self.rows(sql, [])?.iter().filter_map(|row| row.text(name)).map(str::to_owned).collect())
    }

    fn rows(&self, sql: &str, values: impl Params) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare(sql).map_err(failed)?;
        statement.query_map(values, Row::read).and_then(Iterator::collect).map_err(failed)
    }
}
