//! How loud each channel is from moment to moment, and whether that rises and falls as speech does.

/// Levels are measured this many times a second.
pub(super) const STEPS_A_SECOND: usize = 20;

/// The steps over which a channel's [`Profile`] is taken.
pub(super) const WINDOW: usize = 4 * STEPS_A_SECOND;

/// Decibels of contrast. Speech nearly always has this much, and music, crowds and machines seldom do.
pub(super) const SPEECHLIKE: f32 = 18.0;

/// Decibels of contrast in speech that has little under it.
pub(super) const CLEAN_SPEECH: f32 = 24.0;

/// Decibels below full scale. Less is dither, a codec's noise or an input with nothing plugged in.
pub(super) const AUDIBLE: f32 = -66.0;

/// Mean square that digital silence counts as: -90 dB.
const FLOOR: f64 = 1e-9;

pub(super) struct Meter {
    /// Frames in a step.
    pub step: usize,
    /// `[channels, steps]`, in decibels below full scale. The owner removes what it has done with.
    pub levels: Vec<Vec<f32>>,
    /// Frames of the present step so far, and each channel's sums of them and of their squares.
    frames: usize,
    sums: Vec<(f64, f64)>,
}

impl Meter {
    pub(super) fn new(rate: u32, channels: usize) -> Meter {
        Meter {
            step: rate as usize / STEPS_A_SECOND,
            levels: vec![Vec::new(); channels],
            frames: 0,
            sums: vec![(0.0, 0.0); channels],
        }
    }

    /// How many steps `levels` holds.
    pub(super) fn steps(&self) -> usize {
        self.levels.first().map_or(0, Vec::len)
    }

    /// Takes in `[frames, channels]`.
    pub(super) fn push(&mut self, mut samples: &[f32]) {
        let channels = self.sums.len();
        while samples.len() >= channels {
            let frames = (samples.len() / channels).min(self.step - self.frames);
            let part;
            (part, samples) = samples.split_at(frames * channels);
            // One channel at a time, so that its sums stay in registers.
            for (channel, sums) in self.sums.iter_mut().enumerate() {
                let own = part.chunks_exact(channels).map(|frame| f64::from(frame[channel]));
                *sums = own.fold(*sums, |(sum, squares), sample| (sum + sample, squares + sample * sample));
            }
            self.frames += frames;
            if self.frames == self.step {
                self.end_step();
            }
        }
    }

    /// Drops the oldest `steps`.
    pub(super) fn forget(&mut self, steps: usize) {
        for levels in &mut self.levels {
            levels.drain(..steps);
        }
    }

    fn end_step(&mut self) {
        let frames = std::mem::take(&mut self.frames) as f64;
        for (sums, levels) in self.sums.iter_mut().zip(&mut self.levels) {
            let (sum, squares) = std::mem::take(sums);
            // The mean is taken out, since a constant offset is no sound.
            let power = squares / frames - (sum / frames).powi(2);
            levels.push(10.0 * power.max(FLOOR).log10() as f32);
        }
    }
}

/// A few seconds of one channel, in decibels.
#[derive(Clone, Copy)]
pub(super) struct Profile {
    /// The level of its loud moments.
    pub peak: f32,
    /// How far its quiet moments lie below that.
    pub contrast: f32,
}

impl Profile {
    pub(super) fn of(levels: &[f32]) -> Profile {
        let mut sorted = levels.to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        let percentile =
            |percent: usize| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(AUDIBLE);
        Profile { peak: percentile(95), contrast: percentile(95) - percentile(10) }
    }
}
