//! A job's audio: finding it in Scriberr's folder, and making one file of it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hound::{SampleFormat, WavSpec, WavWriter};

use super::row::Row;
use crate::audio::{Recording, SAMPLE_RATE, Samples};
use crate::error::{Context, ErrorKind, Result};
use crate::jobs::copy::{cannot_read, copy};
use crate::jobs::folder::{DataFolder, Incoming};
use crate::report::Quiet;

/// Seconds in the longest mix: a day, which a WAV file can hold.
const LONGEST_MIX: usize = 24 * 3600;

pub(super) enum Audio {
    File(PathBuf),
    /// Those of a multi-track job that Scriberr did not merge, and how many it had.
    Tracks(Vec<Track>, usize),
}

pub(super) struct Track {
    path: PathBuf,
    /// Seconds from the start of the job to the start of the track.
    offset: f64,
}

impl Audio {
    /// `None` if none of it is there. A multi-track job's `audio_path` is empty or only its first track.
    pub fn find(root: &Path, id: &str, job: &Row, tracks: &[Row]) -> Result<Option<Self>> {
        let find = |row: &Row, column| row.text(column).map_or(Ok(None), |stored| locate(root, id, stored));
        if let Some(merged) = find(job, "merged_audio_path")? {
            return Ok(Some(Self::File(merged)));
        }
        if tracks.is_empty() {
            return Ok(find(job, "audio_path")?.map(Self::File));
        }
        let mut found = Vec::new();
        for track in tracks {
            let offset = track.value("offset").and_then(|offset| offset.as_f64()).unwrap_or(0.0);
            found.extend(find(track, "file_path")?.map(|path| Track { path, offset }));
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

    /// Gives a notice if some of it is left out.
    pub fn write(&self, folder: &DataFolder, to: &Incoming) -> Result<Option<String>> {
        match self {
            Self::File(path) => {
                copy(File::open(path).map_err(cannot_read(path))?, path, folder, to).map(|()| None)
            }
            Self::Tracks(found, all) => {
                mix(found, &to.path)?;
                Ok((found.len() < *all)
                    .then(|| format!("only {} of its {all} tracks were found", found.len())))
            }
        }
    }
}

/// Where a file is that Scriberr knew as `stored`: a path in its container, or from the folder that it ran in, perhaps on
/// another system. So ever shorter ends of that path are tried in its data folder. A file elsewhere is taken only if its
/// path names the job, so that a row cannot have just any file of ours served.
fn locate(root: &Path, id: &str, stored: &str) -> Result<Option<PathBuf>> {
    let is_name = |name: &&str| !matches!(*name, "" | "." | "..") && !name.contains([':', '\0']);
    let names: Vec<_> = stored.split(['/', '\\']).filter(is_name).collect();
    let ends = (0..names.len()).map(|from| names[from..].iter().collect::<PathBuf>());
    let inside = ends.flat_map(|end| [root.join(&end), root.join("uploads").join(end)]);
    let as_stored = Some(root.join("..").join(stored)).filter(|_| stored.contains(id));
    for path in inside.chain(as_stored) {
        match path.metadata() {
            Ok(file) if file.is_file() => return Ok(Some(path)),
            // It may well be there, and another user can import it.
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                return Err(cannot_read(&path)(cause));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// Writes the sum of the tracks as 16 kHz mono, a second at a time. Scriberr transcribes each whatever its gain, so each
/// is heard as it is.
fn mix(tracks: &[Track], to: &Path) -> Result<()> {
    let unwritten = format!("cannot write {}", to.display());
    let spec = WavSpec {
        channels: 1,
        sample_rate: SAMPLE_RATE as u32,
        bits_per_sample: 16,
        sample_format: SampleFormat::Int,
    };
    let mut playing = tracks.iter().map(Playing::open).collect::<Result<Vec<_>>>()?;
    let mut file = WavWriter::create(to, spec).context(ErrorKind::Storage, &unwritten)?;
    for _ in 0..LONGEST_MIX {
        let mut second = Vec::new();
        playing.iter_mut().try_for_each(|track| track.add_a_second(&mut second))?;
        if second.is_empty() {
            return file.finalize().context(ErrorKind::Storage, &unwritten);
        }
        let written = second.iter().try_for_each(|sample| file.write_sample((sample * 32_768.0) as i16));
        written.context(ErrorKind::Storage, &unwritten)?;
    }
    Err(ErrorKind::Input.error("its tracks last over a day"))
}

struct Playing {
    recording: Recording,
    /// Samples of silence that are yet to come before it.
    delay: usize,
    /// What has been decoded and not yet mixed.
    samples: Vec<f32>,
}

impl Playing {
    fn open(track: &Track) -> Result<Self> {
        if track.offset > LONGEST_MIX as f64 {
            return Err(ErrorKind::Input.error("one of its tracks starts after more than a day"));
        }
        let recording = Recording::open(&track.path, Arc::new(Quiet))?;
        Ok(Self {
            recording,
            delay: (track.offset * SAMPLE_RATE as f64).round() as usize,
            samples: Vec::new(),
        })
    }

    /// Adds its next second to `sum`, or as much as it has.
    fn add_a_second(&mut self, sum: &mut Vec<f32>) -> Result<()> {
        let silent = self.delay.min(SAMPLE_RATE);
        self.delay -= silent;
        let wanted = SAMPLE_RATE - silent;
        while self.samples.len() < wanted && self.recording.read(&mut self.samples)? {}
        let own = self.samples.drain(..wanted.min(self.samples.len()));
        sum.resize(sum.len().max(silent + own.len()), 0.0);
        sum[silent..].iter_mut().zip(own).for_each(|(sum, sample)| *sum += sample);
        Ok(())
    }
}
