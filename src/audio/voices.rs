//! Tells whether a recording's channels hold different speakers, as the two sides of a call do.
//!
//! They do if each of two channels is at times far louder than all the others while it sounds like speech. In ordinary
//! stereo neither ever is, and music does not sound like speech.

use std::ops::Range;

use super::Block;
use super::levels::{CLEAN_SPEECH, Meter, Profile, SPEECHLIKE, STEPS_A_SECOND, WINDOW};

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

/// Decibels under the loudest channel down to which another may hold a second speaker, and not just an echo of the first.
const BESIDE: f32 = 15.0;

/// Which of the channels that have a speaker of their own is sounding, from moment to moment.
pub(crate) struct Sides {
    channels: Vec<usize>,
    /// For each step, a bit for each channel.
    sounding: Vec<u16>,
}

impl Sides {
    /// At least two.
    pub fn count(&self) -> usize {
        self.channels.len()
    }

    /// The spans of seconds in which one of them sounds as speech does.
    pub fn sounds(&self, side: usize) -> impl Iterator<Item = Range<f64>> {
        let (bit, time) = (bit(self.channels[side]), |step: usize| step as f64 / STEPS_A_SECOND as f64);
        let steps = self.sounding.iter().enumerate().filter(move |(_, bits)| *bits & bit != 0);
        steps.map(move |(step, _)| time(step)..time(step + 1))
    }

    /// Whether every side has a bit.
    pub fn is_whole(&self) -> bool {
        self.channels.iter().all(|&channel| bit(channel) != 0)
    }
}

fn bit(channel: usize) -> u16 {
    1_u16.unbounded_shl(channel as u32)
}

#[derive(Default)]
pub(super) struct Voices {
    /// With the rate and channels that it is for.
    meter: Option<((u32, usize), Meter)>,
    /// The steps in which the loudest channel is loud enough for speech.
    spoken: usize,
    /// Those of them that each channel led.
    led: Vec<usize>,
    /// Seconds so far, with those that no meter took in.
    elapsed: f64,
    sounding: Vec<u16>,
}

impl Voices {
    pub(super) fn push(&mut self, block: &Block) {
        let shape = (block.rate, block.channels);
        if let Some((_, old)) = self.meter.take_if(|(own, _)| *own != shape) {
            self.tally(&old);
        }
        self.elapsed += block.seconds();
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

    /// Lets silence go by unmeasured.
    pub(super) fn skip(&mut self, seconds: f64) {
        if let Some((_, meter)) = self.meter.take() {
            self.tally(&meter);
        }
        self.elapsed += seconds;
    }

    /// The channels that have a speaker of their own, if several do.
    pub(super) fn finish(mut self) -> Option<Sides> {
        self.skip(0.0);
        let share = |steps: usize| steps as f64 / self.spoken as f64;
        let leads =
            |&channel: &usize| self.led[channel] >= FEWEST_STEPS && share(self.led[channel]) >= LEAST_SHARE;
        let channels: Vec<_> = (0..self.led.len()).filter(leads).collect();
        let are_apart = channels.len() > 1 && share(self.led.iter().sum()) >= LED_SHARE;
        are_apart.then_some(Sides { channels, sounding: self.sounding })
    }

    fn tally(&mut self, meter: &Meter) {
        let channels = meter.levels.len();
        self.led.resize(self.led.len().max(channels), 0);
        let profiles: Vec<_> = meter.levels.iter().map(|levels| Profile::of(levels)).collect();
        // Counted back from the present, since a step is a whole number of frames and so at some rates a little short.
        let first = ((self.elapsed * STEPS_A_SECOND as f64 + 1e-6) as usize).saturating_sub(meter.steps());
        self.sounding.resize(first, 0);
        for step in 0..meter.steps() {
            let level = |channel: usize| meter.levels[channel][step];
            let loudest = (0..channels).max_by(|&a, &b| level(a).total_cmp(&level(b))).unwrap_or(0);
            let sounds = |&channel: &usize| {
                let Profile { peak, contrast } = profiles[channel];
                contrast >= SPEECHLIKE
                    && level(channel) >= QUIETEST.max(peak - BELOW_PEAK).max(level(loudest) - BESIDE)
            };
            self.sounding.push((0..channels).filter(sounds).map(bit).sum());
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
