//! The front end: samples to normalised log-mel features, as NeMo and `transformers` compute them.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::audio::SAMPLE_RATE;
use crate::error::Result;
use crate::interrupt;

/// Samples from one feature frame to the next.
pub(crate) const HOP: usize = 160;

/// Fewer frames than this are not worth a thread.
const FRAMES_FOR_A_THREAD: usize = 500;

/// Added to each energy before its logarithm: 2^-24.
pub(super) const LOG_GUARD: f32 = 1.0 / (1 << 24) as f32;

/// Added to each deviation before dividing by it.
pub(super) const DEVIATION_GUARD: f64 = 1e-5;

/// The settings in which models differ.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FrontEnd {
    pub mels: usize,
    /// Samples under the Hann window: at least 2, at most `fft`.
    pub window: usize,
    /// Points in the transform. Even.
    pub fft: usize,
    /// How much of the previous sample is taken from each.
    pub preemphasis: f32,
}

impl FrontEnd {
    /// What the published Parakeets use, with 80 or 128 filters.
    pub fn standard(mels: usize) -> FrontEnd {
        FrontEnd { mels, window: 400, fft: 512, preemphasis: 0.97 }
    }

    /// The window is symmetric, not periodic: both its ends are zero.
    pub(super) fn hann(&self) -> impl Iterator<Item = f64> {
        (0..self.window).map(|at| 0.5 - 0.5 * (TAU * at as f64 / (self.window - 1) as f64).cos())
    }

    /// Appends `length` samples of the pre-emphasised signal, placed so that frame t's window starts at 160 t.
    ///
    /// That frame is centred on sample 160 t of the audio, with zeros beyond its ends.
    pub(super) fn emphasise(&self, samples: &[f32], length: usize, out: &mut Vec<f32>) {
        let (end, lead) = (out.len() + length, self.fft / 2 - (self.fft - self.window) / 2);
        out.resize(out.len() + lead, 0.0);
        let samples = &samples[..samples.len().min(length - lead)];
        out.extend(samples.first());
        out.extend(samples.iter().zip(&samples[1..]).map(|(before, now)| now - self.preemphasis * before));
        out.resize(end, 0.0);
    }

    /// `[fft / 2 + 1, mels]`.
    pub(super) fn filter_matrix(&self) -> Vec<f32> {
        let mut matrix = vec![0.0; (self.fft / 2 + 1) * self.mels];
        for (mel, Filter { first_bin, weights }) in
            slaney_filters(self.mels, self.fft).into_iter().enumerate()
        {
            (first_bin..).zip(weights).for_each(|(bin, weight)| matrix[bin * self.mels + mel] = weight);
        }
        matrix
    }
}

/// The frames of so many samples. Fewer than two have no deviation, and count as none.
pub(super) fn frames(samples: usize) -> usize {
    if samples < 2 * HOP { 0 } else { samples / HOP }
}

/// A [`FrontEnd`], ready to run.
pub(crate) struct Mel {
    front_end: FrontEnd,
    window: Vec<f32>,
    fft: Arc<dyn RealToComplex<f32>>,
    filters: Vec<Filter>,
}

/// The part of a triangular filter that is not zero.
struct Filter {
    first_bin: usize,
    weights: Vec<f32>,
}

impl Mel {
    pub fn new(front_end: &FrontEnd) -> Mel {
        Mel {
            front_end: front_end.clone(),
            window: front_end.hann().map(|weight| weight as f32).collect(),
            fft: RealFftPlanner::new().plan_fft_forward(front_end.fft),
            filters: slaney_filters(front_end.mels, front_end.fft),
        }
    }

    /// `[samples]` -> `[samples / 160, mels]`, each filter normalised over those frames.
    pub fn features(&self, samples: &[f32], threads: usize) -> Result<Vec<f32>> {
        let (frames, mels) = (frames(samples.len()), self.filters.len());
        if frames == 0 {
            return Ok(Vec::new());
        }
        let (length, mut padded) = (samples.len() + self.fft.len(), Vec::new());
        padded.reserve_exact(length);
        self.front_end.emphasise(samples, length, &mut padded);

        let (mut features, share) =
            (vec![0.0; frames * mels], frames.div_ceil(threads.max(1)).max(FRAMES_FOR_A_THREAD));
        interrupt::in_parallel(features.chunks_mut(share * mels).enumerate(), |(index, out)| {
            self.energies(&padded[index * share * HOP..], out);
            Ok(())
        })?;
        normalise(&mut features, mels);
        Ok(features)
    }

    /// Fills `out`, `[frames, mels]`, with the logarithms of the filters' energies in the emphasised signal.
    fn energies(&self, signal: &[f32], out: &mut [f32]) {
        // The window lies in the middle of the transform's input.
        let margin = (self.fft.len() - self.window.len()) / 2;
        let (mut input, mut spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let (mut scratch, mut power) = (self.fft.make_scratch_vec(), vec![0.0; spectrum.len()]);
        for (frame, out) in out.chunks_exact_mut(self.filters.len()).enumerate() {
            input.fill(0.0);
            let windowed = signal[frame * HOP..].iter().zip(&self.window);
            input[margin..]
                .iter_mut()
                .zip(windowed)
                .for_each(|(out, (sample, weight))| *out = sample * weight);
            self.fft
                .process_with_scratch(&mut input, &mut spectrum, &mut scratch)
                .expect("the transform made these buffers itself");
            power.iter_mut().zip(&spectrum).for_each(|(power, bin)| *power = bin.norm_sqr());
            for (out, filter) in out.iter_mut().zip(&self.filters) {
                let bins = filter.weights.iter().zip(&power[filter.first_bin..]);
                *out = (bins.map(|(weight, power)| weight * power).sum::<f32>() + LOG_GUARD).ln();
            }
        }
    }
}

/// Gives each column of `[frames, mels]` a mean of 0 and an unbiased deviation of 1.
///
/// The sums are in `f64`, where a constant column's mean is exact: in `f32` its rounding error would be
/// divided by the guard, and digital silence would come out as a loud signal.
fn normalise(features: &mut [f32], mels: usize) {
    let frames = (features.len() / mels) as f64;
    let (mut means, mut scales) = (vec![0.0; mels], vec![0.0; mels]);
    for row in features.chunks_exact(mels) {
        means.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    means.iter_mut().for_each(|sum| *sum /= frames);
    for row in features.chunks_exact(mels) {
        for ((squares, mean), &value) in scales.iter_mut().zip(&means).zip(row) {
            *squares += (f64::from(value) - mean).powi(2);
        }
    }
    scales
        .iter_mut()
        .for_each(|squares| *squares = 1.0 / ((*squares / (frames - 1.0)).sqrt() + DEVIATION_GUARD));
    for row in features.chunks_exact_mut(mels) {
        for ((value, mean), scale) in row.iter_mut().zip(&means).zip(&scales) {
            *value = ((f64::from(*value) - mean) * scale) as f32;
        }
    }
}

/// Triangles of equal area from 0 to 8 kHz, evenly spaced on Slaney's scale.
fn slaney_filters(mels: usize, fft: usize) -> Vec<Filter> {
    // The scale is linear up to 15 mels at 1 kHz. Above that, every 27 mels multiply the frequency by 6.4.
    let hertz =
        |mel: f64| if mel < 15.0 { mel * 1000.0 / 15.0 } else { 1000.0 * 6.4_f64.powf((mel - 15.0) / 27.0) };
    let top = 15.0 + 27.0 * (SAMPLE_RATE as f64 / 2000.0).log(6.4);
    let edge = |at: usize| hertz(top * at as f64 / (mels + 1) as f64);
    let bin_width = SAMPLE_RATE as f64 / fft as f64;
    let filter = |at: usize| {
        let (low, peak, high) = (edge(at), edge(at + 1), edge(at + 2));
        let bins = (low / bin_width).ceil() as usize..=((high / bin_width) as usize).min(fft / 2);
        let weight = |bin: usize| {
            let hertz = bin as f64 * bin_width;
            let height = f64::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            (height.max(0.0) * 2.0 / (high - low)) as f32
        };
        Filter { first_bin: *bins.start(), weights: bins.map(weight).collect() }
    };
    (0..mels).map(filter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::speech::fixtures::{Case, fixture};

    #[test]
    fn features_equal_those_of_transformers() {
        for (folder, mels) in [("parakeet-tdt", 128), ("parakeet-ctc", 80)] {
            let mel = Mel::new(&FrontEnd::standard(mels));
            let file = std::fs::read(fixture(folder).join("expected.safetensors")).unwrap();
            let file = safetensors::SafeTensors::deserialize(&file).unwrap();
            for case in Case::all(&format!("{folder}/expected.json")) {
                let features = mel.features(&case.audio(), 3).unwrap();
                assert_eq!(features.len(), case.feature_frames * mels);
                let ours: Vec<_> = features.chunks(mels).step_by(case.features_step).flatten().collect();
                let theirs = file.tensor(&format!("features.{}", case.samples)).unwrap().data().as_chunks().0;
                assert_eq!(ours.len(), theirs.len());
                let errors =
                    ours.iter().zip(theirs).map(|(ours, &theirs)| (*ours - f32::from_le_bytes(theirs)).abs());
                let worst = errors.max_by(f32::total_cmp).unwrap();
                assert!(worst < 5e-4, "{folder}, {} samples: off by {worst}", case.samples);
            }
        }
    }

    #[test]
    fn there_is_a_frame_for_each_whole_hop_from_two_on() {
        let mel = Mel::new(&FrontEnd::standard(80));
        for (samples, frames) in [(0, 0), (319, 0), (320, 2), (479, 2), (16_000, 100)] {
            let samples: Vec<_> = (0..samples).map(|at| (at as f32).sin()).collect();
            let features = mel.features(&samples, 1).unwrap();
            assert_eq!(features.len(), frames * 80);
            assert!(features.iter().all(|value| value.is_finite()));
        }
    }

    #[test]
    fn digital_silence_gives_zeros() {
        assert_eq!(
            Mel::new(&FrontEnd::standard(128)).features(&[0.0; 48_000], 1).unwrap(),
            vec![0.0; 300 * 128]
        );
    }
}
