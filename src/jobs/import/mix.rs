//! Making one recording of a job's tracks.

use std::path::Path;

use hound::WavWriter;

use crate::audio::{SAMPLE_RATE, Samples, pcm};
use crate::error::{Context, ErrorKind, Result};

/// Seconds in the longest mix: a day, which a WAV file can hold.
pub(super) const LONGEST_MIX: usize = 24 * 3600;

/// Writes the sum of the tracks as 16 kHz mono, a second at a time. Scriberr transcribes each whatever its gain, so each
/// is heard as it is. Gives a notice of each thing that is left out.
pub(super) fn mix(mut tracks: Vec<Playing<impl Samples>>, to: &Path) -> Result<Vec<String>> {
    let unwritten = format!("cannot write {}", to.display());
    let mut file = WavWriter::create(to, pcm::WAV).context(ErrorKind::Storage, &unwritten)?;
    let mut notices = Vec::new();
    for seconds in 0.. {
        let mut second = Vec::new();
        tracks.iter_mut().for_each(|track| track.add_a_second(&mut second, &mut notices));
        if second.is_empty() {
            break;
        }
        if seconds == LONGEST_MIX {
            notices.push("its audio has only the first day of its tracks".to_owned());
            break;
        }
        let written = second.iter().try_for_each(|&sample| file.write_sample(pcm::quantize(sample)));
        written.context(ErrorKind::Storage, &unwritten)?;
    }
    file.finalize().context(ErrorKind::Storage, &unwritten).map(|()| notices)
}

pub(super) struct Playing<S> {
    /// `None` once it has ended or failed.
    source: Option<S>,
    /// Samples of silence that are yet to come before it.
    delay: usize,
    /// What has been decoded and not yet mixed.
    samples: Vec<f32>,
}

impl<S: Samples> Playing<S> {
    /// A track that starts `offset` seconds into the mix.
    pub fn new(source: S, offset: f64) -> Self {
        Self {
            source: Some(source),
            delay: (offset * SAMPLE_RATE as f64).round() as usize,
            samples: Vec::new(),
        }
    }

    /// Adds its next second to `sum`, or as much as it has.
    fn add_a_second(&mut self, sum: &mut Vec<f32>, notices: &mut Vec<String>) {
        let silent = self.delay.min(SAMPLE_RATE);
        self.delay -= silent;
        let wanted = SAMPLE_RATE - silent;
        while self.samples.len() < wanted
            && let Some(source) = &mut self.source
        {
            let has_more = source.read(&mut self.samples).unwrap_or_else(|error| {
                notices.push(format!("one of its tracks ends early: {error}"));
                false
            });
            if !has_more {
                self.source = None;
            }
        }
        let own = self.samples.drain(..wanted.min(self.samples.len()));
        sum.resize(sum.len().max(silent + own.len()), 0.0);
        sum[silent..].iter_mut().zip(own).for_each(|(sum, sample)| *sum += sample);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives so many seconds of one level, and then fails.
    struct Breaking(usize);

    impl Samples for Breaking {
        fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
            self.0 = self.0.checked_sub(1).ok_or_else(|| ErrorKind::Input.error("it is damaged"))?;
            out.extend(vec![0.25; SAMPLE_RATE]);
            Ok(true)
        }

        fn duration_hint(&self) -> Option<f64> {
            None
        }
    }

    #[test]
    fn a_track_that_fails_is_heard_until_then_and_the_others_go_on() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let tracks = vec![Playing::new(Breaking(2), 0.0), Playing::new(Breaking(3), 1.0)];
        assert_eq!(mix(tracks, file.path()).unwrap(), ["one of its tracks ends early: it is damaged"; 2]);
        let samples = hound::WavReader::open(file.path()).unwrap().into_samples::<i16>();
        let levels: Vec<_> = samples.step_by(SAMPLE_RATE).map(|sample| sample.unwrap()).collect();
        assert_eq!(levels, [8192, 16_384, 8192, 8192]);
    }
}
