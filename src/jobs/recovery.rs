//! Mending what a crash left in the data folder, before anything runs.

use super::database::Database;
use super::folder::DataFolder;
use super::job::{Job, Status};
use crate::error::Result;
use crate::recognizer::Journal;

/// A recording that was on its way in or out is kept if it has a job, and removed if not. A job that was running is
/// queued again, to go on from its checkpoint, with the crash counted against it if it had made no headway. Every
/// webhook that was not known to be delivered is due at once.
pub(super) fn mend(folder: &DataFolder, database: &Database) -> Result<()> {
    for id in folder.left_over() {
        let job = database.job(&id)?;
        let incoming = folder.incoming(id);
        job.map_or(Ok(()), |job| folder.keep(&incoming, &job))?;
    }
    for job in database.with_status(Status::Processing)? {
        database.append_log(&job.id, "interrupted by a restart")?;
        let stalls = job.stalls.after_crash(Journal::size(&folder.checkpoints(), &job.id));
        database.put(&mut Job { status: Status::Pending, stalls, ..job })?;
    }
    database.make_webhooks_due()
}
