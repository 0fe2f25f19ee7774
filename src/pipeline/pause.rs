//! Pauses, found by loudness alone.

use crate::audio::SAMPLE_RATE;

/// 20 ms.
const FRAME: usize = SAMPLE_RATE / 50;
/// 0.2 s, longer than the closure of any consonant.
const PAUSE_FRAMES: usize = 10;

/// The middle of the last pause in `audio`, in samples.
pub(super) fn last_pause(audio: &[f32]) -> Option<usize> {
    let energy: Vec<f32> = audio.chunks_exact(FRAME).map(|frame| frame.iter().map(|x| x * x).sum()).collect();
    let mut ranked = energy.clone();
    ranked.sort_by(f32::total_cmp);
    let (floor, loud) = (*ranked.get(ranked.len() / 50)?, *ranked.get(ranked.len() * 9 / 10)?);
    // Quiet is within 8 dB of the noise floor or 30 dB under the speech, and in any case 10 dB under it:
    // steady noise has no pauses.
    let quiet = (floor * 6.3).max(loud / 1000.0).min(loud / 10.0);

    let mut end = energy.len();
    for run in energy.rsplit(|&frame| frame > quiet) {
        if run.len() >= PAUSE_FRAMES {
            return Some(end * FRAME - run.len() * FRAME / 2);
        }
        end = end.saturating_sub(run.len() + 1);
    }
    None
}
