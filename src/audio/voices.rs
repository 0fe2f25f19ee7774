//! Tells whether a recording's channels hold different speakers, as the two sides of a call do.
//!
//! They do if each of two channels is at times far louder than all the others while it sounds like speech. In ordinary
//! stereo neither ever is, and music does not sound like speech.

use super::Block;
use super::levels::{CLEAN_SPEECH, Meter, Profile, STEPS_A_SECOND, WINDOW};

/// Decibels below full scale, and below its channel's peak, down to which a moment may be speech.
const QUIETEST: f32 = -55.0;
const BELOW_PEAK: f32 = 25.0;

/// Decibels by which a channel must be louder than all the others in order to lead.
const LEAD: f32 = 10.0;

/// The fewest steps for which a speaker's channel leads: about a word, and this share of those with speech.
const FEWEST_STEPS: usize = STEPS_A_SECOND / 4;
const LEAST_SHARE: f64 = 0.01;

/// The share of the steps with speech in which some channel must lead. A few sounds at the sides are not speakers.
const LED_SHARE: f64 = 0.25;

#[derive(Default)]
pub(super) struct Voices {
    /// With the rate and channels that it is for.
    meter: Option<((u32, usize), Meter)>,
    /// The steps in which the loudest channel is loud enough for speech.
    spoken: usize,
    /// Those of them that each channel led.
    led: Vec<usize>,
}

impl Voices {
    pub(super) fn push(&mut self, block: &Block) {
        let shape = (block.rate, block.channels);
        if let Some((_, old)) = self.meter.take_if(|(own, _)| *own != shape) {
            self.tally(&old);
        }
        if block.channels == 1 {
            return;
        }
        let mut meter =
            self.meter.take().map_or_else(|| Meter::new(block.rate, block.channels), |(_, meter)| meter);
        meter.push(&block.samples);
        if meter.steps() >= WINDOW {
            self.tally(&meter);
            meter.forget(meter.steps());
        }
        self.meter = Some((shape, meter));
    }

    /// How many channels have a speaker of their own, if several do.
    pub(super) fn finish(mut self) -> Option<usize> {
        if let Some((_, meter)) = self.meter.take() {
            self.tally(&meter);
        }
        let share = |steps: usize| steps as f64 / self.spoken as f64;
        let count =
            self.led.iter().filter(|&&steps| steps >= FEWEST_STEPS && share(steps) >= LEAST_SHARE).count();
        (count > 1 && share(self.led.iter().sum()) >= LED_SHARE).then_some(count)
    }

    fn tally(&mut self, meter: &Meter) {
        let channels = meter.levels.len();
        self.led.resize(self.led.len().max(channels), 0);
        let profiles: Vec<_> = meter.levels.iter().map(|levels| Profile::of(levels)).collect();
        for step in 0..meter.steps() {
            let level = |channel: usize| meter.levels[channel][step];
            let loudest = (0..channels).max_by(|&a, &b| level(a).total_cmp(&level(b))).unwrap_or(0);
            let Profile { peak, contrast } = profiles[loudest];
            if level(loudest) < QUIETEST.max(peak - BELOW_PEAK) {
                continue;
            }
            self.spoken += 1;
            let is_alone =
                (0..channels).all(|other| other == loudest || level(other) <= level(loudest) - LEAD);
            self.led[loudest] += usize::from(is_alone && contrast >= CLEAN_SPEECH);
        }
    }
}
