//! A recording that is to be transcribed, and what has become of it.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::speakers::Voice;
use crate::transcriber::{ChannelChoice, Request, TrackChoice};

/// Microseconds since 1970.
pub(crate) type Micros = i64;

pub(crate) fn now() -> Micros {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_micros() as Micros)
}

/// What Scriberr puts before the cause of a failure, as our routes do.
pub(crate) const FAILURE_PREAMBLE: &str = "single-track processing failed: transcription failed: ";

/// The longest recording of each lane, in seconds, but for the last. Each lane is a queue with runners of its own,
/// so a job waits only for jobs of about its own length.
const LANES: [f64; 4] = [30.0, 240.0, 1800.0, 14_400.0];
/// A job moves at this many times its lane's longest, so that a length that was nearly right costs nothing.
const LANE_SLACK: f64 = 1.1;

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
    FullDisk,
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
    /// Whether voices came with that request, until its run has ended. They are not stored, so a restart loses them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_voices: bool,
    /// The client's own words for it, which only the server's routes read, to repeat them.
    pub parameters: serde_json::Value,
    /// Whether it was queued on upload for a client that may still send its own `start`, which is then not refused.
    pub started_unasked: bool,
    /// Whether it may come from Scriberr's folder watcher, which never tries a file again. It is then queued however
    /// many jobs wait, and takes no other's place.
    #[serde(default)]
    pub is_watched: bool,
    pub lane: usize,
    /// How many words its followers have had from runs that were stopped. The next run does not repeat them.
    #[serde(default)]
    pub words_told: usize,
    /// Seconds: what the file claims, and after a run what it held.
    pub duration: Option<f64>,
    pub failure: Option<(Blame, String)>,
    /// What the latest run had to say.
    pub notices: Vec<String>,
    /// Set while it waits or runs only to have its speakers labelled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labelling: Option<Labelling>,
    /// What the latest labelling had to say, whether it came with a run or after one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labelling_notices: Vec<String>,
    /// Goes up whenever its transcript or the edits of that change.
    #[serde(default)]
    pub revision: u64,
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
    /// Its `updated_at` as it came from Scriberr, until it is started here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Micros>,
    /// Whether it was imported with no audio, and has been given none since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub came_without_audio: bool,
    /// Whether its audio was removed for its age. Any other that is absent has been lost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub audio_expired: bool,
    /// Where its audio is, which follows the data folder.
    #[serde(skip)]
    pub audio_path: PathBuf,
    /// The share that is transcribed.
    #[serde(skip)]
    pub progress: f64,
    /// False once its audio has been removed.
    #[serde(skip)]
    pub has_audio: bool,
    /// Whether any run has completed, though a later one may be under way or have failed.
    #[serde(skip)]
    pub has_transcript: bool,
    /// What keeps it from going on.
    #[serde(skip)]
    pub hindrance: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Execution {
    pub number: u32,
    pub started_at: Micros,
    pub completed_at: Micros,
    pub parameters: serde_json::Value,
    /// What it heard of the recording, if that was stored. The job's own request may since have become another.
    #[serde(default)]
    pub heard: Option<(ChannelChoice, TrackChoice)>,
}

/// The request and the parameters that a job will have once its speakers are labelled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Labelling {
    pub request: Request,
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
            has_own_voices: false,
            parameters: serde_json::Value::Null,
            started_unasked: false,
            is_watched: false,
            lane: 0,
            words_told: 0,
            duration: None,
            failure: None,
            notices: Vec::new(),
            labelling: None,
            labelling_notices: Vec::new(),
            revision: 0,
            created_at: now,
            updated_at: now,
            queued_at: now,
            deleted_at: None,
            started_at: None,
            execution: None,
            stalls: Stalls::default(),
            imported: None,
            came_without_audio: false,
            audio_expired: false,
            audio_path: PathBuf::new(),
            progress: 0.0,
            has_audio: true,
            has_transcript: false,
            hindrance: None,
        }
    }

    /// The job with people of its own to look for. Its stored request then asks for labels, with them or without.
    pub fn with_voices(mut self, voices: Vec<Voice>) -> Self {
        self.has_own_voices = !voices.is_empty();
        self.request.diarize |= self.has_own_voices;
        self.request.voices = voices;
        self
    }

    pub(super) fn failed(self, blame: Blame, why: String) -> Self {
        Self { status: Status::Failed, failure: Some((blame, why)), labelling: None, ..self }
    }

    pub(super) fn cancelled(self) -> Self {
        self.failed(Blame::Killed, "Job was cancelled by user".to_owned())
    }

    /// Whether a run that will give it a new transcript is waiting or under way.
    pub fn awaits_transcript(&self) -> bool {
        self.status.is_queued() && self.labelling.is_none()
    }

    /// The channels and the track that its transcript was made of.
    pub(super) fn heard(&self) -> (ChannelChoice, TrackChoice) {
        let is_its_request = self.status == Status::Completed || self.labelling.is_some();
        let asked = is_its_request.then_some((self.request.channels, self.request.track));
        self.execution.as_ref().and_then(|run| run.heard).or(asked).unwrap_or_default()
    }

    /// All that stays of a deleted job.
    pub(super) fn tombstone(&self) -> Self {
        let Self { created_at, updated_at, queued_at, .. } = *self;
        let blank = Self::new(self.kind, self.status, "");
        Self { id: self.id.clone(), created_at, updated_at, queued_at, deleted_at: Some(now()), ..blank }
    }

    /// The lane to move to, if `heard` seconds of it are well beyond what its own is for.
    pub(super) fn outgrown_lane(&self, heard: f64) -> Option<usize> {
        (Self::lane_for(heard / LANE_SLACK) > self.lane).then(|| Self::lane_for(heard))
    }

    pub(super) fn lane_for(seconds: f64) -> usize {
        LANES.partition_point(|&longest| longest < seconds)
    }

    pub fn has_expired(&self) -> bool {
        // An awaited job is left only if its removal has failed.
        let since = if self.kind == Kind::Awaited { self.updated_at } else { self.created_at };
        self.kind != Kind::Kept && !self.status.is_queued() && now() > since + Self::QUICK_LIFE
    }
}
