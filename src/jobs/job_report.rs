//! What a run has to say, on its way to the server's log, the job's log and the job's followers.

use std::sync::Arc;

use super::database::Database;
use super::event::Event;
use super::job::Job;
use super::queue::Queue;
use crate::error::Result;
use crate::report::Report;
use crate::transcriber::is_about_labels;
use crate::transcript::Word;

/// Different notices that one run keeps.
const NOTICES: usize = 20;

pub(super) struct JobReport {
    pub queue: Arc<Queue>,
    /// As it was when the run began.
    pub job: Job,
}

impl JobReport {
    /// The message with the recording called what its owner calls it.
    pub fn named(&self, message: &impl ToString) -> String {
        let name = if self.job.file_name.is_empty() { "the upload" } else { &self.job.file_name };
        message.to_string().replace(&*self.job.audio_path.to_string_lossy(), name)
    }

    /// Gives followers these words, which come after `before` others, unless an earlier run has.
    pub fn tell_words(&self, words: &[Word], before: usize) {
        let numbered = (before..).zip(words).filter(|&(index, _)| index >= self.job.words_told);
        let text: String =
            numbered.flat_map(|(index, word)| [if index == 0 { "" } else { " " }, &word.word]).collect();
        if text.is_empty() {
            return;
        }
        if let Some(run) = self.queue.state().running.get_mut(&self.job.id) {
            run.words_told = before + words.len();
        }
        self.queue.followers.tell(&self.job.id, &Event::Text(text));
    }

    /// False if the job has it already, or has enough.
    fn keep_notice(&self, line: &String) -> Result<bool> {
        let state = self.queue.state();
        let is_new = |job: &Job| !job.notices.contains(line) && !job.labelling_notices.contains(line);
        let Some(mut job) = state.database.job(&self.job.id)?.filter(is_new) else { return Ok(false) };
        let is_of_labels = job.labelling.is_some() || is_about_labels(line);
        let notices = if is_of_labels { &mut job.labelling_notices } else { &mut job.notices };
        if notices.len() >= NOTICES {
            return Ok(false);
        }
        notices.push(line.clone());
        state.store(&mut job).map(|()| true)
    }

    pub fn log(&self, line: &str) {
        let line = announced(line);
        let _ = self.queue.contention.outwait(|| self.queue.state().database.append_log(&self.job.id, &line));
    }

    /// The same, for a caller that holds the queue's lock.
    pub fn log_to(&self, database: &Database, line: &str) {
        let _ = database.append_log(&self.job.id, &announced(line));
    }
}

/// The line without control characters, once it is in the server's log.
fn announced(line: &str) -> String {
    let line = line.replace(char::is_control, "?");
    tracing::info!("{line}");
    line
}

impl Report for JobReport {
    fn notice(&self, line: &str) {
        let line = self.named(&line);
        if self.queue.contention.outwait(|| self.keep_notice(&line)).unwrap_or(true) {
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
            // Its file understated its length, and shorter jobs are waiting behind it.
            if let Some(lane) = self.job.outgrown_lane(done) {
                run.moves_to = Some(lane);
                run.interrupt.raise();
            }
        }
        self.queue.followers.tell(&self.job.id, &Event::Progress(share));
    }
}
