//! What is transcribed and scored: a whole recording, or something made from its parts.

use std::path::Path;

use super::kind::Kind;
use crate::audio::{SAMPLE_RATE, read_all};
use crate::error::{Result, cannot_write};
use crate::eval::Reference;
use crate::eval::corpus::Pair;

#[derive(Clone)]
pub(crate) struct Sample {
    /// Unique, and fit to be a file's name.
    pub name: String,
    pub kind: Kind,
    pub audio: Vec<f32>,
    /// `None` for speech whose words are not known.
    pub reference: Option<Reference>,
}

impl Sample {
    pub(super) fn read(pair: &Pair) -> Result<Self> {
        let reference = Reference::read(&pair.reference)?;
        Ok(Self {
            name: pair.name.replace('/', "_"),
            kind: if reference.text.trim().is_empty() { Kind::NoSpeech } else { Kind::of(&pair.name) },
            audio: read_all(&pair.audio)?,
            reference: Some(reference),
        })
    }

    pub fn seconds(&self) -> f64 {
        self.audio.len() as f64 / SAMPLE_RATE as f64
    }

    /// The part from `start` to `end` seconds, as far as it exists.
    pub(super) fn part(&self, kind: Kind, start: f64, end: f64, words: Option<&str>) -> Self {
        let at = |seconds: f64| ((seconds * SAMPLE_RATE as f64) as usize).min(self.audio.len());
        Self {
            name: format!("{}@{start:.2}-{end:.2}", self.name),
            kind,
            audio: self.audio[at(start)..at(end.max(start))].to_vec(),
            reference: words.map(Reference::exact),
        }
    }

    /// Writes the very samples that are transcribed, for another engine to hear.
    pub fn write_wav(&self, path: &Path) -> Result<()> {
        let write = || {
            let (sample_rate, sample_format) = (SAMPLE_RATE as u32, hound::SampleFormat::Float);
            let spec = hound::WavSpec { channels: 1, sample_rate, bits_per_sample: 32, sample_format };
            let mut writer = hound::WavWriter::create(path, spec)?;
            self.audio.iter().try_for_each(|&sample| writer.write_sample(sample))?;
            writer.finalize()
        };
        write().map_err(std::io::Error::other).map_err(cannot_write(path))
    }
}
