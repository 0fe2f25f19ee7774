//! Blocks of any rate and channels to 16 kHz mono.

use super::centre::{Centre, SURROUND};
use super::downmix::Downmix;
use super::resample::Resample;
use super::voices::{Sides, Voices};
use super::{Block, LONG_SILENCE, SAMPLE_RATE};

pub(super) struct Converter {
    /// The one channel that is kept, in place of the mix.
    channel: Option<usize>,
    /// Whether the channels are loudspeakers, and so may have a centre.
    has_layout: bool,
    voices: Voices,
    /// None before the first block, and during a long silence.
    filters: Option<Filters>,
    /// Seconds of digital silence since the last sound.
    silent_for: f64,
    /// The part of a sample by which the silence that bypassed the filters is short.
    owed: f64,
    invalid: u64,
}

/// What there is to say of a recording once all of it is converted.
pub(super) struct Findings {
    /// Samples that were not numbers.
    pub invalid: u64,
    /// The mixed channels that have a speaker of their own, if several do.
    pub sides: Option<Sides>,
}

/// For blocks of one rate and channel count.
struct Filters {
    shape: (u32, usize),
    centre: Option<Centre>,
    downmix: Downmix,
    resample: Resample,
    /// What passes between those three.
    centred: Vec<f32>,
    mono: Vec<f32>,
}

impl Converter {
    pub(super) fn new(channel: Option<usize>, has_layout: bool) -> Converter {
        Converter {
            channel,
            has_layout,
            voices: Voices::default(),
            filters: None,
            silent_for: 0.0,
            owed: 0.0,
            invalid: 0,
        }
    }

    /// Appends to `out` as much as can be computed so far. The block is spoiled.
    pub(super) fn push(&mut self, block: &mut Block, out: &mut Vec<f32>) {
        if block.samples.is_empty() {
            return;
        }
        if let Some(channel) = self.channel {
            block.keep_channel(channel);
        }
        // Without an early exit, so that it is vectorised. The shift drops the sign.
        let is_silent = block.samples.iter().fold(0, |bits, sample| bits | sample.to_bits()) << 1 == 0;
        let bypasses = is_silent && self.silent_for > LONG_SILENCE;
        self.silent_for = if is_silent { self.silent_for + block.seconds() } else { 0.0 };
        let shape = (block.rate, block.channels);
        if let Some(old) = self.filters.take_if(|filters| bypasses || filters.shape != shape) {
            old.finish(out);
        }
        if bypasses {
            self.voices.skip(block.seconds());
            let due = self.owed + block.seconds() * SAMPLE_RATE as f64;
            out.resize(out.len() + due.round() as usize, 0.0);
            self.owed = due - due.round();
            return;
        }
        for sample in &mut block.samples {
            // One NaN would spread through the resampler and then through a whole slice. Floats may pass 1,
            // and are clipped only after the mix.
            if sample.is_finite() {
                *sample = sample.clamp(-64.0, 64.0);
            } else {
                *sample = 0.0;
                self.invalid += 1;
            }
        }
        self.voices.push(block);
        self.filters.get_or_insert_with(|| Filters::new(shape, self.has_layout)).push(&block.samples, out);
    }

    /// Appends what was held back.
    pub(super) fn finish(self, out: &mut Vec<f32>) -> Findings {
        if let Some(filters) = self.filters {
            filters.finish(out);
        }
        Findings { invalid: self.invalid, sides: self.voices.finish() }
    }
}

impl Filters {
    fn new(shape @ (rate, channels): (u32, usize), has_layout: bool) -> Filters {
        Filters {
            shape,
            centre: (has_layout && SURROUND.contains(&channels)).then(|| Centre::new(rate, channels)),
            downmix: Downmix::new(rate, channels),
            resample: Resample::new(rate),
            centred: Vec::new(),
            mono: Vec::new(),
        }
    }

    fn push(&mut self, samples: &[f32], out: &mut Vec<f32>) {
        if let Some(centre) = &mut self.centre {
            centre.push(samples, &mut self.centred);
        }
        self.downmix.push(if self.centre.is_some() { &self.centred } else { samples }, &mut self.mono);
        self.resample.push(&self.mono, out);
        self.centred.clear();
        self.mono.clear();
    }

    fn finish(mut self, out: &mut Vec<f32>) {
        if let Some(centre) = self.centre {
            centre.finish(&mut self.centred);
            self.downmix.push(&self.centred, &mut self.mono);
        }
        self.downmix.finish(&mut self.mono);
        self.resample.push(&self.mono, out);
        self.resample.finish(out);
    }
}
