//! Kaldi's log filterbank, as WeSpeaker was trained on it.

use std::f32::consts::TAU;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::audio::SAMPLE_RATE;

pub(super) const BANDS: usize = 80;
/// Samples in a frame, and from one frame to the next.
pub(super) const WINDOW: usize = 400;
pub(super) const HOP: usize = 160;

const FFT: usize = 512;
const LOWEST_HZ: f32 = 20.0;
const PRE_EMPHASIS: f32 = 0.97;
/// The model knows samples as 16-bit integers.
const FULL_SCALE: f32 = 32768.0;

/// The first band above 5 kHz. Calls have 10⁻⁵ of their power from there on, and other speech 10⁻² or more.
const ABOVE_TELEPHONE: usize = 68;
const NARROW: f64 = 3e-4;

pub(super) type Frame = [f32; BANDS];

pub(super) struct Fbank {
    fft: Arc<dyn RealToComplex<f32>>,
    hamming: Vec<f32>,
    /// For each band, its first bin and the weights from there on.
    filters: Vec<(usize, Vec<f32>)>,
}

impl Fbank {
    pub fn new() -> Self {
        let mel = |hertz: f32| 1127.0 * (hertz / 700.0).ln_1p();
        let width = (mel(SAMPLE_RATE as f32 / 2.0) - mel(LOWEST_HZ)) / (BANDS + 1) as f32;
        let filter = |band: usize| {
            let centre = mel(LOWEST_HZ) + (band + 1) as f32 * width;
            let weight =
                |bin: usize| 1.0 - (mel((bin * SAMPLE_RATE) as f32 / FFT as f32) - centre).abs() / width;
            let first = (0..FFT / 2).find(|&bin| weight(bin) > 0.0).unwrap_or(0);
            (first, (first..FFT / 2).map(weight).take_while(|&weight| weight > 0.0).collect())
        };
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(FFT),
            hamming: (0..WINDOW)
                .map(|at| 0.54 - 0.46 * (TAU * at as f32 / (WINDOW - 1) as f32).cos())
                .collect(),
            filters: (0..BANDS).map(filter).collect(),
        }
    }

    /// One for each whole window.
    pub fn frames(&self, samples: &[f32]) -> Vec<Frame> {
        let (mut wave, mut spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let mut scratch = self.fft.make_scratch_vec();
        let frame = |window: &[f32]| {
            let mean = window.iter().sum::<f32>() / WINDOW as f32;
            wave.fill(0.0);
            for (at, (out, taper)) in wave.iter_mut().zip(&self.hamming).enumerate() {
                let emphasised = window[at] - mean - PRE_EMPHASIS * (window[at.saturating_sub(1)] - mean);
                *out = FULL_SCALE * taper * emphasised;
            }
            self.fft
                .process_with_scratch(&mut wave, &mut spectrum, &mut scratch)
                .expect("it made its own buffers");
            std::array::from_fn(|band| {
                let (first, weights) = &self.filters[band];
                let powers =
                    spectrum[*first..].iter().zip(weights).map(|(bin, weight)| bin.norm_sqr() * weight);
                powers.sum::<f32>().max(f32::EPSILON).ln()
            })
        };
        samples.windows(WINDOW).step_by(HOP).map(frame).collect()
    }
}

/// Whether the sound has next to nothing above 5 kHz, as on a telephone.
pub(in crate::speakers) fn is_narrowband(samples: &[f32]) -> bool {
    let frames = Fbank::new().frames(samples);
    let power = |first: usize| {
        frames.iter().flat_map(|frame| &frame[first..]).map(|&it| f64::from(it).exp()).sum::<f64>()
    };
    power(ABOVE_TELEPHONE) < NARROW * power(0)
}

/// Each band's mean.
pub(super) fn mean<'a>(frames: impl Iterator<Item = &'a Frame>) -> Frame {
    let (mut sums, mut count) = ([0.0; BANDS], 0.0_f32);
    for frame in frames {
        sums.iter_mut().zip(frame).for_each(|(sum, value)| *sum += value);
        count += 1.0;
    }
    sums.map(|sum| sum / count.max(1.0))
}

pub(super) fn less(frames: &[Frame], mean: Frame) -> impl Iterator<Item = Frame> {
    frames.iter().map(move |frame| std::array::from_fn(|band| frame[band] - mean[band]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of kaldi-native-fbank 1.23, with a Hamming window and no dither.
    #[test]
    fn the_features_are_kaldis() {
        let samples: Vec<_> =
            (0..720).map(|at| ((at * at * 31 + at * 7) % 1009) as f32 / 1009.0 - 0.4).collect();
        let frames = Fbank::new().frames(&samples);
        assert_eq!(frames.len(), 3);
        for (band, value) in [(0, 16.461), (1, 17.016), (20, 20.896), (50, 24.43), (79, 26.759)] {
            assert!((frames[2][band] - value).abs() < 0.005, "band {band} is {}", frames[2][band]);
        }
    }

    #[test]
    fn sound_with_nothing_high_in_it_is_narrowband() {
        let tone =
            |hertz: f32| (0..4000).map(move |at| 0.3 * (TAU * hertz * at as f32 / SAMPLE_RATE as f32).sin());
        assert!(is_narrowband(&tone(1000.0).collect::<Vec<_>>()));
        assert!(!is_narrowband(
            &tone(1000.0).zip(tone(6000.0)).map(|(low, high)| low + high / 30.0).collect::<Vec<_>>()
        ));
    }
}
