//! The speech that is built into the program. Its voice is synthetic.

use std::f32::consts::TAU;

use crate::audio::{self, SAMPLE_RATE};
use crate::error::Result;

/// What the clip says.
pub(crate) const TEXT: &str = include_str!("../../assets/check.txt");

/// The clip as it is.
pub(crate) fn clip() -> Result<Vec<f32>> {
    audio::decode_bytes(include_bytes!("../../assets/check.ogg"))
}

/// Audio to calibrate a conversion on: the clip's halves in a lower and a higher voice, with a pause, swells and some hiss.
///
/// Real speech, in one language or five, calibrated Parakeet v3 no better, and the clip as it is did worse.
pub(super) fn varied() -> Result<Vec<f32>> {
    let clip = clip()?;
    let at_speed = |samples: &[f32], speed: f32| -> Vec<f32> {
        let between = |at: f32| {
            let [before, after] = [0, 1].map(|step| samples[(samples.len() - 1).min(at as usize + step)]);
            before + (after - before) * at.fract()
        };
        (0..(samples.len() as f32 / speed) as usize).map(|index| between(index as f32 * speed)).collect()
    };
    let (first, second) = clip.split_at(clip.len() / 2);
    let pause = vec![0.0; 2 * SAMPLE_RATE];
    let mut varied = [at_speed(first, 0.85), pause, at_speed(second, 1.2)].concat();
    let mut state = 1_u32;
    for (index, sample) in varied.iter_mut().enumerate() {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let swell = 1.0 + 0.5 * (TAU * index as f32 / (3 * SAMPLE_RATE) as f32).sin();
        *sample = swell * *sample + 0.003 * (state as i32 as f32 / i32::MAX as f32);
    }
    Ok(varied)
}
