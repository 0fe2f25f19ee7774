//! Silero VAD, which tells speech from music, noise and silence.

mod recording;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use super::SpeechDetector;
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::ort::session::{Input, Session, SessionOptions};

/// Samples that the model judges at a time: 32 ms.
const FRAME: usize = 512;
/// Samples of the frame before that it is shown with each frame.
const CONTEXT: usize = 64;
/// The shape of its LSTM's state.
const STATE: [usize; 3] = [2, 1, 128];

/// A frame whose RMS is lower is digital silence, which is not worth running the model on.
const SILENT: f32 = 1e-5;
/// The RMS to which quiet audio's louder frames are raised. The model misses speech that peaks at 0.1% of full scale.
const LEVEL: f32 = 0.05;
/// 30 dB. More would turn the faintest bleed from another room into speech.
const MOST_GAIN: f32 = 32.0;

/// The probabilities at which speech begins and ends, as the model's makers recommend.
const BEGINS: f32 = 0.5;
const ENDS: f32 = 0.35;
/// The probability from which a sound might be speech, and the frames (0.1 s) that it must last.
const TRACE: f32 = 0.3;
const SHORTEST_TRACE: usize = 3;
/// Frames. A dip this short (0.2 s) does not end a run of speech.
const DIP: usize = 6;
/// Music gets bursts of a second or so above `BEGINS`, but hardly a frame above this, where speech has most of its own.
const CERTAIN: f32 = 0.99;
/// Frames above `CERTAIN` that confirm a run.
const CERTAIN_FRAMES: usize = 4;
/// Frames (2.5 s). A run this long is confirmed by its length, for speech in so much noise that nothing is certain.
const LONG_RUN: usize = 78;
/// A phrase on a poor line may be neither. It is confirmed by this many frames above `LIKELY`, if it holds this share of
/// all the energy: music goes on round its bursts.
const LIKELY: f32 = 0.9;
const LIKELY_FRAMES: usize = 8;
const MOST_ENERGY: f32 = 0.8;
/// Frames (2 s). A run this near to a confirmed one is believed too.
const NEAR: usize = 62;

/// The detector, on one CPU thread.
pub(crate) struct Silero {
    session: Session,
}

impl Silero {
    /// Loads `silero_vad.onnx`. The runtime library must have been loaded.
    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self { session: Session::load(path, &SessionOptions::cpu(1))? })
    }

    /// The probability of speech in each whole frame.
    fn probabilities(&self, samples: &[f32], levels: &[f32]) -> Result<Vec<f32>> {
        let gain = gain(levels);
        let mut input = [0.0; CONTEXT + FRAME];
        let mut state = vec![0.0; STATE.iter().product()];
        let mut probabilities = vec![0.0; levels.len()];
        for (index, frame) in samples.chunks_exact(FRAME).enumerate() {
            input.copy_within(FRAME.., 0);
            for (slot, sample) in input[CONTEXT..].iter_mut().zip(frame) {
                *slot = if sample.is_finite() { (sample * gain).clamp(-1.0, 1.0) } else { 0.0 };
            }
            if levels[index] < SILENT {
                continue;
            }
            let inputs = [
                ("input", Input::F32(&[1, CONTEXT + FRAME], &input)),
                ("state", Input::F32(&STATE, &state)),
                ("sr", Input::I64(&[], &[SAMPLE_RATE as i64])),
            ];
            let [output, next] = self.session.run(&inputs, ["output", "stateN"])?;
            let [probability] = output.data[..] else {
                return Err(
                    ErrorKind::Model.error("the speech detector did not give one probability a frame")
                );
            };
            probabilities[index] = probability;
            state = next.data;
        }
        Ok(probabilities)
    }
}

impl SpeechDetector for Silero {
    fn speech(&self, samples: &[f32]) -> Result<Vec<Range<usize>>> {
        let levels = levels(samples);
        Ok(in_samples(speech_runs(&self.probabilities(samples, &levels)?, &levels)))
    }

    fn traces(&self, samples: &[f32]) -> Result<Vec<Range<usize>>> {
        let mut runs = runs_above(&self.probabilities(samples, &levels(samples))?, TRACE, TRACE);
        runs.retain(|run| run.len() >= SHORTEST_TRACE);
        Ok(in_samples(runs))
    }
}

fn in_samples(runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    runs.into_iter().map(|run| run.start * FRAME..run.end * FRAME).collect()
}

/// The RMS of each whole frame.
fn levels(samples: &[f32]) -> Vec<f32> {
    samples.chunks_exact(FRAME).map(|frame| (energy(frame) / FRAME as f32).sqrt()).collect()
}

fn energy(values: &[f32]) -> f32 {
    values.iter().map(|x| x * x).sum()
}

/// The gain for frames of these RMS `levels`. It goes by their 95th percentile, which a click does not move.
fn gain(levels: &[f32]) -> f32 {
    let mut audible: Vec<f32> = levels.iter().copied().filter(|&level| level >= SILENT).collect();
    audible.sort_by(f32::total_cmp);
    audible.get(audible.len() * 19 / 20).map_or(1.0, |loud| (LEVEL / loud).clamp(1.0, MOST_GAIN))
}

/// The runs of frames from where the probability reaches `begins` to where it falls below `ends`.
fn runs_above(probabilities: &[f32], begins: f32, ends: f32) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut speaking = false;
    for (index, &probability) in probabilities.iter().enumerate() {
        speaking = probability >= if speaking { ends } else { begins };
        match runs.last_mut() {
            _ if !speaking => {}
            Some(run) if index - run.end <= DIP => run.end = index + 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}

/// The runs of frames that are speech.
fn speech_runs(probabilities: &[f32], levels: &[f32]) -> Vec<Range<usize>> {
    let mut runs = runs_above(probabilities, BEGINS, ENDS);
    let whole = energy(levels);
    let is_confirmed = |run: &Range<usize>| {
        let above = |least| probabilities[run.clone()].iter().filter(|&&p| p >= least).count();
        run.len() >= LONG_RUN
            || above(CERTAIN) >= CERTAIN_FRAMES
            || (above(LIKELY) >= LIKELY_FRAMES && energy(&levels[run.clone()]) >= MOST_ENERGY * whole)
    };
    let confirmed: Vec<_> = runs.iter().filter(|run| is_confirmed(run)).cloned().collect();
    runs.retain(|run| {
        let next = confirmed.partition_point(|sure| sure.end + NEAR < run.start);
        confirmed.get(next).is_some_and(|sure| sure.start <= run.end + NEAR)
    });
    runs
}
