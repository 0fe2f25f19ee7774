//! What a job's transcript was made from, as 16-bit samples.

use std::ops::Range;
use std::path::PathBuf;

use crate::audio::{SAMPLE_RATE, Samples, pcm};
use crate::error::Result;
use crate::interrupt;
use crate::jobs::job::Job;
use crate::transcriber::{Parts, Request};

/// Bytes that are decoded, stored or sent at a time.
pub(super) const CHUNK: usize = 64 * 1024;

/// The tracks and channels that were transcribed, mixed to 16 kHz mono. Two that are equal have the same bytes.
#[derive(Clone, PartialEq)]
pub(crate) struct Sound {
    /// The job's.
    pub(super) id: String,
    path: PathBuf,
    /// Only its channels and track are set.
    request: Request,
    /// In bytes. It is the transcript's length, and so is known before anything is decoded.
    pub length: u64,
}

impl Sound {
    pub const SAMPLE_BYTES: u64 = 2;

    /// `None` if the job has no transcript. One that is being run again still has the sound of its last.
    pub fn of(job: &Job) -> Option<Self> {
        let seconds = job.duration.filter(|_| job.has_transcript)?;
        let (channels, track) = job.heard();
        Some(Self {
            id: job.id.clone(),
            path: job.audio_path.clone(),
            request: Request { channels, track, ..Request::default() },
            length: ((seconds * SAMPLE_RATE as f64).round() as u64).saturating_mul(Self::SAMPLE_BYTES),
        })
    }

    /// The bytes of some stretches, one after the other. They are in seconds, in order, and apart.
    pub(in crate::jobs) fn excerpts(&self, stretches: &[Range<f64>]) -> Result<Vec<u8>> {
        let byte_at =
            |seconds: f64| ((seconds * SAMPLE_RATE as f64) as u64).saturating_mul(Self::SAMPLE_BYTES);
        let mut excerpts = Vec::new();
        self.decode(|offset, bytes| {
            let place = |seconds| byte_at(seconds).saturating_sub(offset).min(bytes.len() as u64) as usize;
            stretches.iter().for_each(|it| excerpts.extend(&bytes[place(it.start)..place(it.end)]));
            stretches.last().is_some_and(|last| place(last.end) == bytes.len())
        })?;
        Ok(excerpts)
    }

    /// Gives `take` each chunk in turn, with its offset, until that returns false. Silence makes up for a recording
    /// that ends before its transcript does, as an imported one may.
    pub(super) fn decode(&self, mut take: impl FnMut(u64, &[u8]) -> bool) -> Result<()> {
        let mut mix = Parts::mixed(&self.path, &self.request)?;
        let (mut samples, mut bytes) = (Vec::new(), Vec::new());
        for offset in (0..self.length).step_by(CHUNK) {
            interrupt::check()?;
            let count = ((self.length - offset).min(CHUNK as u64) / Self::SAMPLE_BYTES) as usize;
            while samples.len() < count && mix.read(&mut samples)? {}
            samples.resize(samples.len().max(count), 0.0);
            bytes.clear();
            bytes.extend(samples.drain(..count).map(pcm::quantize).flat_map(i16::to_le_bytes));
            if !take(offset, &bytes) {
                break;
            }
        }
        Ok(())
    }
}
