//! Our jobs and transcripts, as Scriberr's objects. What we add comes last in each.

use serde::Serialize;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use utoipa::ToSchema;

use super::parameters::callback_url;
use crate::jobs::{self, Blame, Micros, Queue, Refusal, Status, Webhook, now};
use crate::server::asked::language_notice;
use crate::transcript::Transcript;

const NO_SPEAKERS: &str = "diarization was asked for, but speakers are not labelled";

#[derive(Serialize, ToSchema)]
#[schema(as = Job)]
pub(super) struct JobView {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// `uploaded`, `pending`, `processing`, `completed` or `failed`.
    status: &'static str,
    audio_path: String,
    /// The transcript's JSON, as a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_message: Option<String>,
    /// Whether it was asked for. Speakers are told apart only by `channels` and `track`.
    diarization: bool,
    is_multi_track: bool,
    merge_status: &'static str,
    created_at: String,
    updated_at: String,
    deleted_at: Option<String>,
    /// Only for a quick job.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
    #[schema(value_type = Object)]
    parameters: Value,
    /// As it was uploaded.
    file_name: String,
    /// From 0 to 1.
    progress: f64,
    /// Seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<f64>,
    /// What may have affected the result.
    notices: Vec<String>,
}

pub(super) fn time(micros: Micros) -> String {
    let time = OffsetDateTime::from_unix_timestamp_nanos(i128::from(micros) * 1000);
    time.ok().and_then(|time| time.format(&Rfc3339).ok()).unwrap_or_default()
}

impl JobView {
    pub fn new(job: jobs::Job, transcript: Option<&Transcript>) -> Self {
        let diarization = job.parameters["diarize"] == true;
        let passed_over = language_notice(job.parameters["language"].as_str()).into_iter();
        let passed_over =
            passed_over.chain((diarization && !job.request.has_speakers()).then(|| NO_SPEAKERS.to_owned()));
        Self {
            status: job.status.name(),
            audio_path: job.audio_path.to_string_lossy().into_owned(),
            transcript: transcript.map(|transcript| result(&job, transcript).to_string()),
            error_message: job.failure.map(|(blame, why)| match blame {
                Blame::Killed => why,
                _ => format!("single-track processing failed: transcription failed: {why}"),
            }),
            diarization,
            is_multi_track: false,
            merge_status: "none",
            created_at: time(job.created_at),
            updated_at: time(job.updated_at),
            deleted_at: job.deleted_at.map(time),
            expires_at: (job.kind == jobs::Kind::Quick).then(|| time(job.created_at + jobs::Job::QUICK_LIFE)),
            notices: job.notices.into_iter().chain(passed_over).collect(),
            id: job.id,
            title: job.title,
            parameters: job.parameters,
            file_name: job.file_name,
            progress: job.progress,
            duration: job.duration,
        }
    }

    /// With its transcript, if it has one.
    pub fn whole(queue: &Queue, job: jobs::Job) -> Result<Self, Refusal> {
        let transcript = transcript_of(queue, &job)?;
        Ok(Self::new(job, transcript.as_ref()))
    }

    pub fn error(&self) -> &str {
        self.error_message.as_deref().unwrap_or("")
    }
}

pub(super) fn transcript_of(queue: &Queue, job: &jobs::Job) -> Result<Option<Transcript>, Refusal> {
    Ok(if job.status == Status::Completed { queue.transcript(&job.id)? } else { None })
}

/// Scriberr's `TranscriptResult`.
pub(super) fn result(job: &jobs::Job, transcript: &Transcript) -> Value {
    let Transcript { words, segments, duration, gaps, retries, cuts, .. } = transcript;
    let rounded = |value: f64, scale: f64| (value * scale).round() / scale;
    let scored = words.iter().map(|word| {
        let (start, end) = (rounded(word.start, 1e3), rounded(word.end, 1e3));
        let score = rounded(word.confidence.into(), 1e4);
        without_nulls(
            json!({"start": start, "end": end, "word": word.word, "score": score, "speaker": word.speaker}),
        )
    });
    let confidence =
        words.iter().map(|word| f64::from(word.confidence)).sum::<f64>() / words.len().max(1) as f64;
    let name = transcript.model.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or_default();
    let mut result = json!({
        "text": transcript.text,
        "language": transcript.language.as_deref().unwrap_or_default(),
        "segments": segments.iter().map(|segment| without_nulls(json!(segment))).collect::<Vec<_>>(),
        "confidence": rounded(confidence, 1e4),
        "processing_time": job.execution.as_ref().map_or(0, |run| (run.completed_at - run.started_at) * 1000),
        "model_used": name.trim_end_matches(".nemo"),
        "metadata": {
            "model_id": "parakeet", "model_family": "nvidia_parakeet", "model_version": "0.6.3", "adapter_type": "base",
            "model": transcript.model, "device": transcript.device, "precision": transcript.precision,
        },
        "duration": rounded(*duration, 1e3), "gaps": gaps, "retries": retries, "cuts": cuts,
    });
    if !words.is_empty() {
        result["word_segments"] = scored.collect();
    }
    result
}

/// Scriberr leaves out a language or a speaker that it does not know.
fn without_nulls(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    value
}

/// What a job that has ended sends to its `callback_url`.
pub(crate) fn webhook(job: &jobs::Job, transcript: Option<&Transcript>) -> Option<Webhook> {
    let url = callback_url(&job.parameters)?.to_owned();
    let JobView { transcript, error_message, audio_path, .. } = JobView::new(job.clone(), transcript);
    let metadata = json!({
        "model": job.parameters["model"],
        "model_family": job.parameters["model_family"],
        "duration_ms": job.started_at.map_or(0, |started| (now() - started) / 1000),
    });
    let mut body = json!({
        "job_id": job.id, "status": job.status, "audio_path": audio_path, "completed_at": time(now()), "metadata": metadata,
    });
    for (key, text) in [("transcript", transcript), ("error_message", error_message)] {
        if let Some(text) = text {
            body[key] = text.into();
        }
    }
    Some(Webhook { url, body: body.to_string() })
}
