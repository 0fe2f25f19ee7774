//! Making the most of a job's record that is damaged, so that it fails alone and can be listed, run and deleted.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::job::{Blame, Job, Kind, Status};

/// The fields of `record` that can still be read, over those that the row's `columns` repeat. Both are JSON objects,
/// unless they are damaged. A job that had not completed has failed, since its request may be what was lost.
pub(super) fn salvage(id: String, record: &[u8], columns: &[u8]) -> Job {
    let fields = |json| serde_json::from_str::<Map<_, _>>(&String::from_utf8_lossy(json)).unwrap_or_default();
    let (columns, record) = (fields(columns), fields(record));
    let name = columns.get("file_name").and_then(Value::as_str).unwrap_or_default();
    let mut job = Job::new(Kind::Kept, Status::Failed, name);
    for (key, value) in columns.into_iter().chain(record) {
        let mut with_field = json!(job);
        with_field[key] = value;
        job = Job::deserialize(with_field).unwrap_or(job);
    }
    if job.status != Status::Completed {
        let why = "its record in the job database is damaged; start it again or delete it".to_owned();
        job = job.failed(Blame::Server, why);
    }
    Job { id, ..job }
}
