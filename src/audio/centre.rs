//! In surround sound, mutes what would mask the speech in the centre channel.
//!
//! The centre alone is not enough: some mixes leave it empty, and FLAC calls any six microphones 5.1. So a channel is
//! muted only while the centre speaks, and not if it holds that speech, or another, better than the centre does.

use std::ops::RangeInclusive;

use super::levels::{AUDIBLE, CLEAN_SPEECH, Meter, Profile, SPEECHLIKE, STEPS_A_SECOND, WINDOW};

/// The numbers of channels from 5.0 to 7.1.
pub(super) const SURROUND: RangeInclusive<usize> = 5..=8;

/// Its place in WAV's order, in which every decoder gives them.
const CENTRE: usize = 2;

/// Steps on either side of a moment that are weighed with it.
const REACH: usize = WINDOW / 2;

/// Steps on either side of the centre's speech for which music and noise are muted, and for which other speech is.
const PHRASE: usize = STEPS_A_SECOND;
const SYLLABLE: usize = STEPS_A_SECOND / 5;

/// Decibels of contrast down to which a centre that was speaking still is.
const STILL_SPEECH: f32 = 12.0;

/// Decibels below its own peak down to which the centre is sounding.
const SOUNDING: f32 = 15.0;

/// Decibels below another channel at which the centre holds only what leaked from that.
const LEAK: f32 = 30.0;

/// Decibels by which other speech may be louder than the centre's and still give way to it.
const PREFERENCE: f32 = 6.0;

pub(super) struct Centre {
    meter: Meter,
    /// The place among the meter's steps of the first that is waiting.
    now: usize,
    /// `[frames, channels]`, until what follows them is known.
    waiting: Vec<f32>,
    is_speech: bool,
    /// Each channel's, at the end of the last step. Empty before the first.
    gains: Vec<f32>,
}

impl Centre {
    pub(super) fn new(rate: u32, channels: usize) -> Centre {
        Centre {
            meter: Meter::new(rate, channels),
            now: 0,
            waiting: Vec::new(),
            is_speech: false,
            gains: Vec::new(),
        }
    }

    /// `[frames, channels] -> [frames, channels]`, appended to `out` a few seconds late.
    pub(super) fn push(&mut self, samples: &[f32], out: &mut Vec<f32>) {
        self.meter.push(samples);
        self.waiting.extend_from_slice(samples);
        // Several steps at a time, since what waits must be moved up afterwards.
        let ready = self.meter.steps().saturating_sub(self.now + REACH);
        if ready >= STEPS_A_SECOND / 2 {
            self.release(ready * self.meter.step * self.meter.levels.len(), out);
        }
    }

    /// Appends what was held back.
    pub(super) fn finish(mut self, out: &mut Vec<f32>) {
        self.release(self.waiting.len(), out);
    }

    fn release(&mut self, samples: usize, out: &mut Vec<f32>) {
        let (start, channels) = (out.len(), self.meter.levels.len());
        out.extend(self.waiting.drain(..samples));
        for step in out[start..].chunks_mut(self.meter.step * channels) {
            let targets = self.judge();
            let from = if self.gains.is_empty() { &targets } else { &self.gains };
            // A gain glides over the whole step, since a jump would click.
            for (index, frame) in step.chunks_exact_mut(channels).enumerate() {
                let share = index as f32 / self.meter.step as f32;
                for ((sample, from), to) in frame.iter_mut().zip(from).zip(&targets) {
                    *sample *= from + (to - from) * share;
                }
            }
            self.gains = targets;
            self.now += 1;
        }
        let old = self.now.saturating_sub(REACH);
        self.meter.forget(old);
        self.now -= old;
    }

    /// Each channel's gain for the present step.
    fn judge(&mut self) -> Vec<f32> {
        let centre = Profile::of(self.around(CENTRE, REACH));
        self.is_speech = centre.peak > AUDIBLE
            && centre.contrast >= if self.is_speech { STILL_SPEECH } else { SPEECHLIKE };
        let is_muted = |channel| self.is_speech && channel != CENTRE && self.masks(channel, centre);
        (0..self.meter.levels.len()).map(|channel| if is_muted(channel) { 0.0 } else { 1.0 }).collect()
    }

    /// Whether this channel is only in the way of the centre's speech just now.
    fn masks(&self, channel: usize, centre: Profile) -> bool {
        let loudest = |channel, reach| self.around(channel, reach).iter().copied().fold(f32::MIN, f32::max);
        let other = Profile::of(self.around(channel, REACH));
        if other.contrast >= CLEAN_SPEECH {
            loudest(CENTRE, SYLLABLE) >= (centre.peak - SOUNDING).max(loudest(channel, SYLLABLE) - PREFERENCE)
        } else {
            loudest(CENTRE, PHRASE) >= centre.peak - SOUNDING
                && centre.contrast >= other.contrast
                && centre.peak >= other.peak - LEAK
        }
    }

    /// A channel's levels up to `reach` steps from the present one.
    fn around(&self, channel: usize, reach: usize) -> &[f32] {
        let levels = &self.meter.levels[channel];
        &levels[self.now.saturating_sub(reach)..levels.len().min(self.now + reach + 1)]
    }
}
