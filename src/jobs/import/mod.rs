//! Bringing Scriberr's jobs into a data folder. Scriberr's files are only ever opened for reading.
//!
//! Each job comes whole or not at all, as an upload does. It keeps its id, which is how a later import knows it: one that
//! was deleted here has left its row.

mod audio;
mod history;
mod mix;
mod origin;
mod parameters;
mod row;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::Path;

use self::audio::Audio;
use self::history::History;
use self::origin::Origin;
use self::row::Row;
use super::copy::{check_room, open_folder};
use super::database::Database;
use super::folder::{DataFolder, Incoming, is_id};
use super::job::{Blame, FAILURE_PREAMBLE, Job, Kind, Status};
use super::recovery::mend_files;
use crate::audio::Source;
use crate::error::{ErrorKind, Result};
use crate::report::Report;
use crate::transcript::Transcript;

const NO_AUDIO: &str = "its audio was not found in Scriberr's folder, or could not be decoded";
const UNFINISHED: &str = "Scriberr had no transcript of it yet; start it to get one";

/// What an import did, in numbers of jobs.
#[derive(Default)]
pub(crate) struct Imported {
    pub new: usize,
    /// Those that an earlier import brought unfinished or without audio, and that have more now.
    pub updated: usize,
    /// Those that an earlier import brought, whatever has become of them here.
    pub known: usize,
    pub failed: usize,
    /// How many Scriberr has of each thing that has no place here.
    pub left: Vec<(usize, &'static str)>,
}

/// Imports the Scriberr whose data is at `scriberr` into the folder `data`, on which no server may be running. A job that
/// cannot be read is warned of and counted. Only trouble with `data` ends the import.
pub(crate) fn import(scriberr: &Path, data: &Path, report: &dyn Report) -> Result<Imported> {
    let origin = Origin::find(scriberr)?;
    origin.check_apart(data)?;
    let folder = open_folder(data, "stop it for the import")?;
    let database = Database::open(&folder.database())?;
    mend_files(&folder, &database)?;
    let history = History::open(&origin.database, &folder)?;
    let importer =
        Importer { origin: &origin, history: &history, folder: &folder, database: &database, report };
    let mut tally = Imported { left: history.left_behind(), ..Imported::default() };
    let ids = history.ids()?;
    for (done, id) in ids.iter().enumerate() {
        report.preparing("importing", Some(done as f64 / ids.len() as f64));
        match importer.bring(id, &mut tally) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Storage => {
                return Err(error
                    .advising("the jobs that were imported stay, and the same command goes on from there"));
            }
            Err(error) => {
                tally.failed += 1;
                report.warning(&format!("job {id} is not imported: {error}"));
            }
        }
    }
    Ok(tally)
}

struct Importer<'a> {
    origin: &'a Origin,
    history: &'a History,
    folder: &'a DataFolder,
    database: &'a Database,
    report: &'a dyn Report,
}

impl Importer<'_> {
    fn bring(&self, id: &str, tally: &mut Imported) -> Result<()> {
        let earlier = self.database.row(id)?;
        if earlier.as_ref().is_some_and(|ours| !self.may_gain(ours)) {
            tally.known += 1;
            return Ok(());
        }
        let row = self.history.job(id)?;
        // Scriberr's own list has a quick job only while it runs.
        let is_quick = row.text("audio_path").is_some_and(|path| path.contains("quick_transcriptions"));
        if is_quick || row.text("deleted_at").is_some() {
            return Ok(());
        }
        if !is_id(id) {
            return Err(ErrorKind::Input.error("its id is not a UUID"));
        }
        let audio = Audio::find(self.origin, id, &row, &self.history.tracks(id)?)?;
        match earlier {
            None => self.add(id, &row, audio).map(|()| tally.new += 1),
            Some(ours) if ours.status != Status::Completed && row.time("updated_at") > ours.imported => {
                self.replace(ours, &row, audio).map(|()| tally.updated += 1)
            }
            Some(ours) if self.lacks_audio(&ours) && audio.is_some() => {
                self.add_audio(ours, audio).map(|()| tally.updated += 1)
            }
            Some(_) => {
                tally.known += 1;
                Ok(())
            }
        }
    }

    /// Whether an import may still add to this job: nothing has been done to it here, and it lacks something.
    fn may_gain(&self, job: &Job) -> bool {
        job.imported == Some(job.updated_at) && (job.status != Status::Completed || self.lacks_audio(job))
    }

    /// Whether it came without any, or has lost it. Audio that has expired here is not brought back.
    fn lacks_audio(&self, job: &Job) -> bool {
        !job.audio_expired && !self.folder.audio(job).exists()
    }

    fn add(&self, id: &str, row: &Row, audio: Option<Audio>) -> Result<()> {
        let mut job = self.described(id, row)?;
        let incoming = self.fetch(&mut job, audio)?;
        let transcript = self.conclude(&mut job, row)?;
        self.store(job, transcript.as_ref(), incoming)
    }

    /// For a job that Scriberr has worked on since it was imported.
    fn replace(&self, ours: Job, row: &Row, audio: Option<Audio>) -> Result<()> {
        if self.lacks_audio(&ours) && audio.is_some() {
            return self.add(&ours.id, row, audio);
        }
        let mut job = Job {
            file_name: ours.file_name,
            extension: ours.extension,
            lane: ours.lane,
            duration: ours.duration,
            came_without_audio: ours.came_without_audio,
            audio_expired: ours.audio_expired,
            ..self.described(&ours.id, row)?
        };
        job.notices.extend(job.came_without_audio.then(|| NO_AUDIO.to_owned()));
        let transcript = self.conclude(&mut job, row)?;
        self.store(job, transcript.as_ref(), None)
    }

    fn add_audio(&self, mut job: Job, audio: Option<Audio>) -> Result<()> {
        job.notices.retain(|notice| notice != NO_AUDIO);
        let incoming = self.fetch(&mut job, audio)?;
        self.store(job, None, incoming)
    }

    /// The job, but for its audio and its outcome.
    fn described(&self, id: &str, row: &Row) -> Result<Job> {
        let blank = Job::new(Kind::Kept, Status::Uploaded, "");
        let (created, updated) = (row.time("created_at"), row.time("updated_at"));
        let created_at = created.or(updated).unwrap_or(blank.created_at);
        let updated_at = updated.unwrap_or(created_at);
        let parameters = parameters::of(row);
        let execution = self.history.execution(id, &parameters)?;
        Ok(Job {
            id: id.to_owned(),
            title: row.text("title").map(str::to_owned),
            notices: created
                .is_none()
                .then(|| "its date in Scriberr could not be read".to_owned())
                .into_iter()
                .collect(),
            created_at,
            updated_at,
            queued_at: created_at,
            imported: Some(updated_at),
            started_at: execution.as_ref().map(|run| run.started_at),
            execution,
            parameters,
            ..blank
        })
    }

    /// Puts the audio in `incoming`, and what follows from it in the job.
    fn fetch(&self, job: &mut Job, audio: Option<Audio>) -> Result<Option<Incoming>> {
        job.came_without_audio = audio.is_none();
        let Some(audio) = audio else {
            job.notices.push(NO_AUDIO.to_owned());
            return Ok(None);
        };
        let Job { file_name, extension, .. } = Job::new(job.kind, job.status, &audio.name());
        (job.file_name, job.extension) = (file_name, extension);
        let incoming = self.folder.incoming(job.id.clone());
        let notices = audio.write(self.folder, &incoming)?;
        // Audio that was lost here may have brought the same ones before.
        job.notices.retain(|notice| !notices.contains(notice));
        job.notices.extend(notices);
        self.folder.make_durable(&incoming)?;
        let length =
            Source::open(&incoming.path).and_then(|it| it.with_extension(&job.extension).duration_hint());
        job.duration = length.ok().flatten().filter(|seconds| seconds.is_finite()).or(job.duration);
        job.lane = Job::lane_for(job.duration.unwrap_or(0.0));
        Ok(Some(incoming))
    }

    /// Gives the job its status. One that was waiting or running is not queued, since Scriberr may yet finish it.
    fn conclude(&self, job: &mut Job, row: &Row) -> Result<Option<Transcript>> {
        if let Some(stored) = row.text("transcript") {
            let (mut transcript, notice) =
                transcript::convert(stored, &self.history.names(&job.id)?, job.duration)?;
            if transcript.model.is_empty() {
                // `model` is left at Whisper's default for the other families.
                let family = row.text("model_family").filter(|&family| family != "whisper");
                transcript.model = family.or(row.text("model")).unwrap_or_default().to_owned();
            }
            (job.status, job.duration) = (Status::Completed, Some(transcript.duration));
            job.lane = Job::lane_for(transcript.duration);
            job.notices.extend(notice.map(str::to_owned));
            return Ok(Some(transcript));
        }
        match row.text("status") {
            Some("uploaded") => {}
            Some("failed") => {
                let why = row.text("error_message").unwrap_or("Scriberr gave no reason");
                let blame = if why.ends_with(" by user") { Blame::Killed } else { Blame::Server };
                job.status = Status::Failed;
                job.failure = Some((blame, why.strip_prefix(FAILURE_PREAMBLE).unwrap_or(why).to_owned()));
            }
            _ => job.notices.push(UNFINISHED.to_owned()),
        }
        Ok(None)
    }

    fn store(&self, job: Job, transcript: Option<&Transcript>, audio: Option<Incoming>) -> Result<()> {
        check_room(self.folder, 0)?;
        self.database.atomically(|| {
            self.database.put_as_it_is(&job)?;
            transcript.map_or(Ok(()), |transcript| self.database.set_transcript(&job.id, Some(transcript)))
        })?;
        if let Some(audio) = audio {
            // If it cannot be moved now, it is left in `incoming`, from where the next start takes it.
            self.folder.keep(&audio, &job).inspect_err(|_| std::mem::forget(audio))?;
        }
        let title = job.title.as_ref().map_or(String::new(), |title| format!(" ({title})"));
        job.notices
            .iter()
            .for_each(|notice| self.report.warning(&format!("job {}{title}: {notice}", job.id)));
        Ok(())
    }
}
