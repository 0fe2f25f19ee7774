//! A sample of one person's speech, by which they are found in other recordings.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::audio::{Recording, SAMPLE_RATE, Samples, is_recording};
use crate::error::{Context, ErrorKind, Result};
use crate::report::Quiet;
use crate::transcript::checked_name;

/// A person's name, and some seconds of their voice alone. It is held in memory and never written.
#[derive(Clone, PartialEq)]
pub struct Voice {
    pub(crate) name: String,
    /// 16 kHz mono.
    pub(crate) samples: Arc<[f32]>,
}

impl Voice {
    /// The most voices in one request.
    pub(crate) const MOST: usize = 100;
    /// The seconds of a sample that are kept, from its start.
    pub(crate) const LONGEST: usize = 30;

    /// Reads the first 30 s of a recording in any supported format.
    pub fn open(name: &str, path: impl AsRef<Path>) -> Result<Self> {
        let mut recording = Recording::open(path.as_ref(), Arc::new(Quiet))?;
        let mut samples = Vec::new();
        while samples.len() < Self::LONGEST * SAMPLE_RATE && recording.read(&mut samples)? {}
        Self::new(name, &samples)
    }

    /// One voice for each recording in `folder`, named as its file is, without the extension.
    pub fn in_folder(folder: impl AsRef<Path>) -> Result<Vec<Self>> {
        let folder = folder.as_ref();
        Some(Self::any_in(folder)?).filter(|voices| !voices.is_empty()).ok_or_else(|| {
            ErrorKind::Input.error(format_args!(
                "{} has no voices: put a recording of each person directly in it, named after them",
                folder.display()
            ))
        })
    }

    /// The same for a folder that may have none.
    pub(crate) fn any_in(folder: &Path) -> Result<Vec<Self>> {
        let what = format!("cannot read the voices in {}", folder.display());
        let entries =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.context(ErrorKind::Input, &what)?;
        let name = |file: &Path| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        files.retain(|file| !name(file).starts_with('.') && file.is_file() && is_recording(file));
        files.sort();
        if files.len() > Self::MOST {
            return Err(ErrorKind::Input.error(format_args!("{what}: there are more than {}", Self::MOST)));
        }
        files.iter().map(|file| Self::open(&name(file), file)).collect()
    }

    pub(crate) fn new(name: &str, samples: &[f32]) -> Result<Self> {
        let samples = &samples[..samples.len().min(Self::LONGEST * SAMPLE_RATE)];
        Ok(Self { name: checked_name(name)?, samples: samples.into() })
    }
}

impl fmt::Debug for Voice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Voice").field("name", &self.name).finish_non_exhaustive()
    }
}
