//! Copying the recordings that a backup lacks, and noticing those that the data folder has lost.
//!
//! A recording never changes, and gets its name only when it is whole. So one that is in the backup is never replaced.

use std::fs::{self, File};
use std::io;
use std::time::Duration;

use super::catalogue::{Catalogue, Fate, Recorded};
use crate::error::{ErrorKind, Result, cannot_write};
use crate::jobs::copy::{cannot_read, copy};
use crate::jobs::folder::{DataFolder, Layout};
use crate::report::Report;

/// The time that a server is given to record an expiry, which it does just after it has removed the audio.
const GRACE: Duration = Duration::from_secs(1);

/// Numbers of recordings.
#[derive(Default)]
pub(crate) struct Recordings {
    /// Those that the backup did not have.
    pub copied: usize,
    /// Those that it still does not have, for whatever reason.
    pub absent: usize,
    /// Those that the data folder should have, but that are missing there, unreadable, or unlike their copies.
    pub faulty: usize,
}

pub(super) struct Copier<'a> {
    pub source: Layout<'a>,
    /// The source's database, if it can be asked what has happened since it was copied.
    pub live: Option<&'a Catalogue>,
    pub destination: &'a DataFolder,
    /// The copy of that database.
    pub catalogue: &'a Catalogue,
    pub report: &'a dyn Report,
}

enum Outcome {
    Copied,
    NothingToCopy,
    Missing,
}

impl Copier<'_> {
    /// A faulty recording is warned of and counted. Only trouble with the destination or a database ends the work.
    pub fn run(&self) -> Result<Recordings> {
        let (mut tally, mut missing) = (Recordings::default(), Vec::new());
        let recordings = self.catalogue.recordings()?;
        for (done, recorded) in recordings.iter().enumerate() {
            self.report.preparing("copying", Some(done as f64 / recordings.len() as f64));
            match self.bring(recorded) {
                Ok(Outcome::Copied) => tally.copied += 1,
                Ok(Outcome::NothingToCopy) => {}
                Ok(Outcome::Missing) if self.follow_removal(&recorded.id)? => {}
                Ok(Outcome::Missing) => missing.push(recorded),
                Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
                Err(error) => {
                    tally.faulty += 1;
                    self.report.warning(&format!("job {}: {error}", recorded.id));
                }
            }
        }
        if !missing.is_empty() {
            std::thread::sleep(GRACE);
        }
        for recorded in missing {
            if !self.follow_removal(&recorded.id)? {
                tally.faulty += 1;
                self.warn_of_loss(recorded);
            }
        }
        let is_absent = |it: &&Recorded| it.audio_expired || !self.has_copy(it);
        tally.absent = self.catalogue.recordings()?.iter().filter(is_absent).count();
        Ok(tally)
    }

    fn bring(&self, recorded @ Recorded { id, extension, .. }: &Recorded) -> Result<Outcome> {
        if recorded.audio_expired || recorded.came_without_audio {
            return Ok(Outcome::NothingToCopy);
        }
        let Some(file) = self.open(recorded)? else { return Ok(Outcome::Missing) };
        let (from, to) = (self.source.audio(id, extension), self.destination.layout().audio(id, extension));
        if self.has_copy(recorded) {
            let length = file.metadata().map_err(cannot_read(&from))?.len();
            let copied = to.metadata().map_err(cannot_read(&to))?.len();
            if length == copied {
                return Ok(Outcome::NothingToCopy);
            }
            return Err(ErrorKind::Input.error(format_args!(
                "{} has {length} bytes, but its copy {} has {copied}, and is left as it is",
                from.display(),
                to.display()
            )));
        }
        let incoming = self.destination.incoming(id.clone());
        copy(file, &from, self.destination, &incoming)?;
        self.destination.make_durable(&incoming)?;
        fs::rename(&incoming.path, &to).map_err(cannot_write(&to))?;
        Ok(Outcome::Copied)
    }

    /// A job's audio, which once open can be read to its end though the job is deleted. It is in `incoming` for a moment
    /// after its job is made, and may move between two looks.
    fn open(&self, Recorded { id, extension, .. }: &Recorded) -> Result<Option<File>> {
        let kept = self.source.audio(id, extension);
        for path in [&kept, &self.source.incoming(id), &kept] {
            match File::open(path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                file => return file.map(Some).map_err(cannot_read(path)),
            }
        }
        Ok(None)
    }

    /// Whether the server has removed the job or its audio since the database was copied. The copy then says so too.
    fn follow_removal(&self, id: &str) -> Result<bool> {
        match self.live.map_or(Ok(Fate::Kept), |live| live.fate(id))? {
            Fate::Kept => return Ok(false),
            Fate::AudioExpired => self.catalogue.expire_audio(id)?,
            Fate::Deleted(tombstone) => self.catalogue.delete(id, tombstone.as_deref())?,
        }
        Ok(true)
    }

    fn has_copy(&self, Recorded { id, extension, .. }: &Recorded) -> bool {
        self.destination.layout().audio(id, extension).exists()
    }

    fn warn_of_loss(&self, recorded @ Recorded { id, extension, .. }: &Recorded) {
        let path = self.source.audio(id, extension);
        let copy = if self.has_copy(recorded) { "keeps its copy" } else { "has no copy" };
        self.report.warning(&format!("job {id}: {} is missing, and the backup {copy}", path.display()));
    }
}
