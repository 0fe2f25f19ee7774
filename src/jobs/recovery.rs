//! Mending what a crash left in the data folder.

use super::database::Database;
use super::folder::DataFolder;
use super::job::{Job, Status};
use super::queue::Queue;
use crate::error::Result;
use crate::recognizer::Journal;

/// A recording that was on its way in or out is kept if it has a job, and removed if not, as is its checkpoint.
/// This needs no room on the disk, and is done before any upload.
pub(super) fn mend_files(folder: &DataFolder, database: &Database) -> Result<()> {
    for id in folder.left_over() {
        let job = database.job(&id)?;
        let incoming = folder.incoming(id);
        if let Some(Err(error)) = job.map(|job| folder.keep(&incoming, &job)) {
            tracing::warn!("{error}");
            // It stays where it is, for the next start.
            std::mem::forget(incoming);
        }
    }
    folder.discard_checkpoints(|id| database.job(id).is_ok_and(|job| job.is_none()));
    Ok(())
}

impl Queue {
    /// A job that was running is queued again, to go on from its checkpoint, with the crash counted against it if it
    /// had made no headway. Every webhook that was not known to be delivered is due at once. A full disk can put this
    /// off, so jobs may be running by the time that it is done.
    pub(super) fn mend_jobs(&self) -> Result<()> {
        let state = self.state();
        let was_running = state.database.with_status(Status::Processing)?;
        for job in was_running.into_iter().filter(|job| !state.running.contains_key(&job.id)) {
            let stalls = job.stalls.after_crash(Journal::size(&self.folder.checkpoints(), &job.id));
            // One whose record is damaged has failed.
            let status = if job.status.is_queued() { Status::Pending } else { job.status };
            let mut job = Job { status, stalls, ..job };
            state.store(&mut job)?;
            let _ = state.database.append_log(&job.id, "interrupted by a restart");
            self.changed.notify_all();
        }
        state.reserve.lend(|| state.database.make_webhooks_due())
    }
}
