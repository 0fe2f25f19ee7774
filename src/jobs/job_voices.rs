//! The voices that a job looks for: those that came with it, and then the server's.
//!
//! They are samples of people, so a job's own are never stored. They are held in memory until it ends.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use super::job::Job;
use crate::audio::SAMPLE_RATE;
use crate::error::Result;
use crate::lock::locked;
use crate::report::Report;
use crate::speakers::Voice;
use crate::transcriber::Request;

/// The most samples that are held for all jobs together, which is as many as one request can have.
const MOST_HELD: usize = Voice::MOST * Voice::LONGEST * SAMPLE_RATE;
const LOST: &str = "the voices that came with this job were lost when the server restarted, so they name \
    nobody; send it again for their names";

pub(super) struct JobVoices {
    /// Holds the people whom every labelled job looks for.
    folder: Option<PathBuf>,
    /// By the job's id.
    held: Mutex<HashMap<String, Vec<Voice>>>,
}

impl JobVoices {
    /// Fails if the voices in `folder` cannot be read.
    pub fn new(folder: Option<PathBuf>) -> Result<Self> {
        folder.as_deref().map(Voice::any_in).transpose()?;
        Ok(Self { folder, held: Mutex::default() })
    }

    pub fn has_room_for(&self, job: &Job) -> bool {
        let held = locked(&self.held);
        let voices = held.values().flatten().chain(&job.request.voices);
        voices.map(|voice| voice.samples.len()).sum::<usize>() <= MOST_HELD
    }

    /// Takes the voices out of a job that has just been stored.
    pub fn hold(&self, job: &mut Job) {
        if job.has_own_voices {
            locked(&self.held).insert(job.id.clone(), std::mem::take(&mut job.request.voices));
        }
    }

    pub fn forget(&self, id: &str) {
        locked(&self.held).remove(id);
    }

    /// What a run of the job is to do: its stored request, with voices if it is labelled.
    pub fn request(&self, job: &Job, report: &dyn Report) -> Request {
        let mut request = job.request.clone();
        if !request.wants_labels() {
            return request;
        }
        request.voices = locked(&self.held).get(&job.id).cloned().unwrap_or_default();
        if job.has_own_voices && request.voices.is_empty() {
            report.warning(LOST);
        }
        // Read for each job, so that deleting a file forgets its voice.
        match self.folder.as_deref().map_or(Ok(Vec::new()), Voice::any_in) {
            Ok(voices) => add(&mut request.voices, voices, report),
            Err(error) => report.warning(&format!("the server's voices were not looked for: {error}")),
        }
        request
    }
}

/// Adds those of `more` whose names are new, as far as there is room.
pub(super) fn add(voices: &mut Vec<Voice>, mut more: Vec<Voice>, report: &dyn Report) {
    more.retain(|voice| voices.iter().all(|earlier| earlier.name != voice.name));
    voices.append(&mut more);
    if let left_out @ 1.. = voices.len().saturating_sub(Voice::MOST) {
        let most = Voice::MOST;
        report.warning(&format!(
            "a job looks for {most} voices at most, so {left_out} of the server's were left out"
        ));
        voices.truncate(most);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::job::{Kind, Status};
    use crate::report::Quiet;

    /// They share their samples, which are counted for each all the same.
    fn voices(prefix: &str, count: usize) -> Vec<Voice> {
        let samples: std::sync::Arc<[f32]> = vec![0.0; Voice::LONGEST * SAMPLE_RATE].into();
        (0..count).map(|index| Voice { name: format!("{prefix}{index}"), samples: samples.clone() }).collect()
    }

    #[test]
    fn voices_take_room_until_they_are_forgotten() {
        let job = |count| Job::new(Kind::Kept, Status::Pending, "").with_voices(voices("", count));
        let (all, mut first) = (JobVoices::new(None).unwrap(), job(Voice::MOST));
        assert!(all.has_room_for(&first));
        all.hold(&mut first);
        assert!(all.has_room_for(&job(0)) && !all.has_room_for(&job(1)));
        assert_eq!(all.request(&first, &Quiet).voices.len(), Voice::MOST);
        all.forget(&first.id);
        assert!(all.has_room_for(&job(1)) && all.request(&first, &Quiet).wants_labels());
    }

    #[test]
    fn a_jobs_own_voices_come_first_and_the_rest_fill_the_room() {
        let mut own = voices("own", Voice::MOST - 1);
        add(&mut own, [voices("own", 1), voices("other", 2)].concat(), &Quiet);
        assert_eq!((own.len(), &*own[Voice::MOST - 1].name), (Voice::MOST, "other0"));
    }
}
