//! The threads that take jobs from the queue and see them to their end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::event::Event;
use super::job::{Blame, Execution, Job, Stalls, Status, now};
use super::queue::{Queue, Run};
use crate::audio::Recording;
use crate::error::{ErrorKind, Result};
use crate::interrupt::Interrupt;
use crate::lock::{locked, waited};
use crate::recognizer::Origin;
use crate::recognizer::Recognizer;
use crate::recognizer::{Journal, Journaled};
use crate::report::Report;
use crate::transcript::{Transcript, Word, clock};
use crate::{budget, pipeline};

/// Webhooks that are sent at once.
const WEBHOOK_THREADS: usize = 4;
/// The pause after the database has failed, as when the disk is full.
const PAUSE: Duration = Duration::from_secs(5);
const SWEEP: Duration = Duration::from_secs(600);
/// Different notices that one run keeps.
const NOTICES: usize = 20;

impl Queue {
    /// Starts the threads that run jobs, send webhooks and remove expired jobs, for the life of the process.
    pub fn work(self: &Arc<Self>) {
        for lane in (0..Job::LANES).flat_map(|lane| vec![lane; self.settings.runners]) {
            self.repeat(move |queue| queue.claim(lane).map(|(job, interrupt)| queue.run(job, &interrupt)));
        }
        (0..WEBHOOK_THREADS).for_each(|_| self.repeat(|queue| queue.send_webhook()));
        self.repeat(|queue| queue.sweep(Job::has_expired).map(|()| thread::sleep(SWEEP)));
    }

    fn repeat(self: &Arc<Self>, task: impl Fn(&Arc<Self>) -> Result<()> + Send + 'static) {
        let queue = self.clone();
        thread::spawn(move || {
            loop {
                if let Err(error) = task(&queue) {
                    tracing::error!("{error}");
                    thread::sleep(PAUSE);
                }
            }
        });
    }

    /// Waits for a job.
    fn claim(&self, lane: usize) -> Result<(Job, Interrupt)> {
        let mut state = self.state();
        let job = loop {
            match state.database.next(lane, self.is_draining())? {
                Some(job) => break job,
                None => state = waited(&self.changed, state, SWEEP),
            }
        };
        let mut job = Job { status: Status::Processing, started_at: Some(now()), notices: Vec::new(), ..job };
        state.database.put(&mut job)?;
        let interrupt = Interrupt::default();
        state.running.insert(job.id.clone(), Run { interrupt: interrupt.clone(), ..Run::default() });
        self.followers.tell(&job.id, &Event::Started);
        Ok((self.with_live_fields(&state, job), interrupt))
    }

    fn run(self: &Arc<Self>, job: Job, interrupt: &Interrupt) {
        let _span = tracing::info_span!("job", id = job.id).entered();
        let report = Arc::new(JobReport { queue: self.clone(), job });
        let job = &report.job;
        report.log(&format!("started with {}", self.placement.name()));
        let transcribe = AssertUnwindSafe(|| interrupt.scope(|| self.transcribe(&report)));
        let outcome = catch_unwind(transcribe).unwrap_or_else(|_| {
            Err(ErrorKind::Runtime.error("an internal error, which the server's log describes"))
        });
        let is_killed = self.state().running.get(&job.id).is_some_and(|run| run.killed);
        let outcome = match outcome {
            Ok(transcript) => Some(Ok(transcript)),
            Err(_) if is_killed => Some(Err((Blame::Killed, "Job was cancelled by user".to_owned()))),
            Err(_) if interrupt.is_raised() => None,
            Err(error) if error.kind() == ErrorKind::Input => {
                Some(Err((Blame::Recording, report.named(&error))))
            }
            Err(error) => Some(Err((Blame::Server, report.named(&error)))),
        };
        match &outcome {
            Some(Ok(Transcript { duration, words, gaps, .. })) => {
                self.transcribed.fetch_add((duration * 1000.0) as u64, Ordering::Relaxed);
                report.log(&format!(
                    "completed: {}, {} words, {} gaps",
                    clock(*duration),
                    words.len(),
                    gaps.len()
                ));
            }
            Some(Err((_, why))) => report.log(&format!("failed: {why}")),
            None => report.log("stopped"),
        }
        // The result is kept until the disk takes it.
        while let Err(error) = self.conclude(&job.id, outcome.as_ref()) {
            tracing::error!("{error}");
            thread::sleep(PAUSE);
        }
        drop(outcome);
        budget::trim_heap();
    }

    fn transcribe(&self, report: &Arc<JobReport>) -> Result<Transcript> {
        let id = &report.job.id;
        if let count @ Stalls::MOST.. = report.job.stalls.count {
            return Err(ErrorKind::Runtime
                .error(format_args!("the server died {count} times in a row on one slice of this job")));
        }
        let mut audio = Recording::open(&report.job.audio_path, report.clone())?;
        let model = self.placement.prepare(self.broker.is_none())?;
        let origin = Mutex::new(Origin { device: self.placement.slots[0].name(), precision: String::new() });
        let recognizer: Box<dyn Recognizer> = match &self.broker {
            Some(broker) => Box::new(broker.recognizer(id, model, &origin)),
            None => Box::new(self.placement.recognizer(model, &**report, &origin)),
        };
        let journal = Journal::new(&self.folder.checkpoints(), id, &model.settings_key);
        let resumed = Journaled { recognizer: &*recognizer, journal: &journal, report: &**report };
        let mut space = "";
        let mut show = |words: &[Word]| {
            let text: String =
                words.iter().flat_map(|word| [std::mem::replace(&mut space, " "), &word.word]).collect();
            if !text.is_empty() {
                self.followers.tell(id, &Event::Text(text));
            }
        };
        let transcript =
            pipeline::stream(&mut audio, &resumed, &model.detector, &model.plan, &**report, &mut show)?;
        let Origin { device, precision } = locked(&origin).clone();
        Ok(Transcript { model: model.name.clone(), device, precision, ..transcript })
    }

    /// Stores the outcome with its webhook, and then tells of it. With none, the job is to run again.
    fn conclude(
        &self,
        id: &str,
        outcome: Option<&std::result::Result<Transcript, (Blame, String)>>,
    ) -> Result<()> {
        let mut state = self.state();
        let job = state.database.job(id)?.map(|job| self.with_live_fields(&state, job));
        let database = &state.database;
        match (job, outcome) {
            (Some(job), None) => database.put(&mut Job { status: Status::Pending, ..job })?,
            (Some(mut job), Some(outcome)) => {
                let transcript = outcome.as_ref().ok();
                job.failure = outcome.as_ref().err().cloned();
                job.status = if transcript.is_some() { Status::Completed } else { Status::Failed };
                if let Some(transcript) = transcript {
                    job.duration = Some(transcript.duration);
                    job.execution = Some(Execution {
                        number: job.execution.map_or(1, |earlier| earlier.number + 1),
                        started_at: job.started_at.unwrap_or(job.created_at),
                        completed_at: now(),
                        parameters: job.parameters.clone(),
                    });
                }
                database.atomically(|| {
                    database.put(&mut job)?;
                    database.set_transcript(id, transcript)?;
                    (self.settings.webhook)(&job, transcript)
                        .map_or(Ok(()), |webhook| database.add_webhook(&webhook))
                })?;
                // A job that failed keeps its checkpoint, for when it is started again.
                if transcript.is_some() {
                    Journal::sweep(&self.folder.checkpoints(), Some(id));
                }
                self.followers.tell(id, &Event::Ended(Box::new(job)));
            }
            (None, _) => Journal::sweep(&self.folder.checkpoints(), Some(id)),
        }
        state.running.remove(id);
        self.changed.notify_all();
        Ok(())
    }
}

/// Sends what a run says to the server's log, the job's log and the job's followers.
struct JobReport {
    queue: Arc<Queue>,
    job: Job,
}

impl JobReport {
    /// The message with the recording called what its owner calls it.
    fn named(&self, message: &impl ToString) -> String {
        let name = if self.job.file_name.is_empty() { "the upload" } else { &self.job.file_name };
        message.to_string().replace(&*self.job.audio_path.to_string_lossy(), name)
    }

    fn log(&self, line: &str) {
        let line: String = line.chars().map(|c| if c.is_control() { '?' } else { c }).collect();
        tracing::info!("{line}");
        let _ = self.queue.state().database.append_log(&self.job.id, &line);
    }
}

impl Report for JobReport {
    fn notice(&self, line: &str) {
        let line = self.named(&line);
        let state = self.queue.state();
        let Ok(Some(mut job)) = state.database.job(&self.job.id) else { return };
        if !job.notices.contains(&line) && job.notices.len() < NOTICES {
            job.notices.push(line.clone());
            let _ = state.database.put(&mut job);
            drop(state);
            self.log(&line);
        }
    }

    fn warning(&self, line: &str) {
        self.notice(line);
    }

    fn progress(&self, done: f64, total: Option<f64>) {
        let share =
            total.filter(|&total| total > 0.0).map_or(0.0, |total| (done / total * 1000.0).floor() / 1000.0);
        if let Some(run) = self.queue.state().running.get_mut(&self.job.id) {
            run.progress = share;
        }
        self.queue.followers.tell(&self.job.id, &Event::Progress(share));
    }
}
