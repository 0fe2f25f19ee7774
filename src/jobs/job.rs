//! A recording that is to be transcribed, and what has become of it.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::transcriber::Request;

/// Microseconds since 1970.
pub(crate) type Micros = i64;

pub(crate) fn now() -> Micros {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_micros() as Micros)
}

/// The longest recording of each lane, in seconds, but for the last. Each lane is a queue with runners of its own,
/// so a job waits only for jobs of about its own length.
const LANES: [f64; 4] = [30.0, 240.0, 1800.0, 14_400.0];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Uploaded,
    Pending,
    Processing,
    Completed,
    Failed,
}

/// How long a job is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// Until it is deleted.
    Kept,
    /// For [`Job::QUICK_LIFE`].
    Quick,
    /// While its client waits for the reply.
    #[serde(rename = "request")]
    Awaited,
}

/// Why a job failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Blame {
    Recording,
    Killed,
    Server,
}

/// A row of the database. Its JSON is the stored format: a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub id: String,
    pub kind: Kind,
    pub status: Status,
    pub title: Option<String>,
    /// As the client named it. It is never part of a path.
    pub file_name: String,
    /// That of the stored file: a few letters and digits, or nothing.
    pub extension: String,
    /// What is to be done with the recording.
    #[serde(default)]
    pub request: Request,
    /// The client's own words for it, which only the server's routes read, to repeat them.
    pub parameters: serde_json::Value,
    /// Whether it was queued on upload for a client that may still send its own `start`, which is then not refused.
    pub started_unasked: bool,
    pub lane: usize,
    /// Seconds: what the file claims, and after a run what it held.
    pub duration: Option<f64>,
    pub failure: Option<(Blame, String)>,
    /// What the latest run had to say.
    pub notices: Vec<String>,
    pub created_at: Micros,
    pub updated_at: Micros,
    pub queued_at: Micros,
    pub deleted_at: Option<Micros>,
    /// When the latest run began.
    pub started_at: Option<Micros>,
    /// The latest run that completed.
    pub execution: Option<Execution>,
    #[serde(default)]
    pub stalls: Stalls,
    /// Where its audio is, which follows the data folder.
    #[serde(skip)]
    pub audio_path: PathBuf,
    /// The share that is transcribed.
    #[serde(skip)]
    pub progress: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Execution {
    pub number: u32,
    pub started_at: Micros,
    pub completed_at: Micros,
    pub parameters: serde_json::Value,
}

/// How many times in a row the server has died while running a job, with the job's checkpoint no larger than before.
///
/// A job goes on after every restart. If it is what kills the server, that would never end, so it fails at a limit.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Stalls {
    pub count: u32,
    checkpoint_bytes: u64,
}

impl Stalls {
    /// High, since a crash is seldom the running job's doing.
    pub const MOST: u32 = 25;

    pub fn after_crash(self, checkpoint_bytes: u64) -> Self {
        let count = if checkpoint_bytes > self.checkpoint_bytes { 0 } else { self.count + 1 };
        Self { count, checkpoint_bytes }
    }
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Uploaded, Self::Pending, Self::Processing, Self::Completed, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Uploaded => "uploaded",
            Self::Pending => "pending",
            Self::Processing => "processing",
            Self::Completed => "completed",
            Self::Failed => "failed",
        }
    }

    pub fn is_queued(self) -> bool {
        matches!(self, Self::Pending | Self::Processing)
    }
}

impl Job {
    pub const QUICK_LIFE: Micros = 6 * 3600 * 1_000_000;
    pub const LANES: usize = LANES.len() + 1;

    pub fn new(kind: Kind, status: Status, file_name: &str) -> Self {
        let is_plain = |text: &&str| text.len() <= 8 && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let extension = file_name.rsplit_once('.').map(|(_, extension)| extension).filter(is_plain);
        let now = now();
        Self {
            id: String::new(),
            kind,
            status,
            title: None,
            file_name: file_name.to_owned(),
            extension: extension.unwrap_or("").to_owned(),
            request: Request::default(),
            parameters: serde_json::Value::Null,
            started_unasked: false,
            lane: 0,
            duration: None,
            failure: None,
            notices: Vec::new(),
            created_at: now,
            updated_at: now,
            queued_at: now,
            deleted_at: None,
            started_at: None,
            execution: None,
            stalls: Stalls::default(),
            audio_path: PathBuf::new(),
            progress: 0.0,
        }
    }

    pub(super) fn lane_for(seconds: f64) -> usize {
        LANES.partition_point(|&longest| longest < seconds)
    }

    pub fn has_expired(&self) -> bool {
        self.kind == Kind::Quick && !self.status.is_queued() && now() > self.created_at + Self::QUICK_LIFE
    }
}
