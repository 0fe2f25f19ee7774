//! A job's audio: finding it in Scriberr's folder, and making one file of it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use super::mix::{LONGEST_MIX, Playing, mix};
use super::origin::Origin;
use super::row::Row;
use crate::audio::{Recording, Samples};
use crate::error::Result;
use crate::jobs::copy::{cannot_read, copy};
use crate::jobs::folder::{DataFolder, Incoming};
use crate::report::Quiet;

pub(super) enum Audio {
    File(PathBuf),
    /// The usable ones of a multi-track job that Scriberr did not merge, and how many it had.
    Tracks(Vec<Track>, usize),
}

pub(super) struct Track {
    path: PathBuf,
    /// Seconds from the start of the job to the start of the track.
    offset: f64,
}

impl Track {
    fn open(&self) -> Result<Recording> {
        Recording::open(&self.path, Arc::new(Quiet))
    }

    /// Whether it has any sound for the mix. A file that may not be read is an error, since another user can import it.
    fn is_usable(&self) -> Result<bool> {
        File::open(&self.path).map_err(cannot_read(&self.path))?;
        let decodes = || self.open().and_then(|mut recording| recording.read(&mut Vec::new()));
        Ok(self.offset < LONGEST_MIX as f64 && decodes().unwrap_or(false))
    }
}

impl Audio {
    /// `None` if none of it is there. A multi-track job's `audio_path` is empty or only its first track.
    pub fn find(origin: &Origin, id: &str, job: &Row, tracks: &[Row]) -> Result<Option<Self>> {
        let find = |row: &Row, column| row.text(column).map_or(Ok(None), |stored| origin.locate(id, stored));
        if let Some(merged) = find(job, "merged_audio_path")? {
            return Ok(Some(Self::File(merged)));
        }
        if tracks.is_empty() {
            return Ok(find(job, "audio_path")?.map(Self::File));
        }
        let mut found = Vec::new();
        for track in tracks {
            let offset = track.value("offset").and_then(|offset| offset.as_f64()).unwrap_or(0.0);
            if let Some(track) = find(track, "file_path")?.map(|path| Track { path, offset })
                && track.is_usable()?
            {
                found.push(track);
            }
        }
        Ok((!found.is_empty()).then_some(Self::Tracks(found, tracks.len())))
    }

    /// Scriberr does not keep the name that a file was uploaded under.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Tracks(..) => "tracks.wav".to_owned(),
        }
    }

    /// Gives a notice of each thing that is left out.
    pub fn write(&self, folder: &DataFolder, to: &Incoming) -> Result<Vec<String>> {
        match self {
            Self::File(path) => {
                copy(File::open(path).map_err(cannot_read(path))?, path, folder, to).map(|()| Vec::new())
            }
            Self::Tracks(found, all) => {
                let playing = found.iter().map(|track| Ok(Playing::new(track.open()?, track.offset)));
                let mut notices = mix(playing.collect::<Result<_>>()?, &to.path)?;
                if found.len() < *all {
                    notices
                        .push(format!("only {} of its {all} tracks could be found and decoded", found.len()));
                }
                Ok(notices)
            }
        }
    }
}
