//! Many channels to one, without losing what a plain average would.
//!
//! Ordinary stereo is averaged. A channel that would cancel the ones before it, as a miswired cable's does,
//! is inverted for as long as that lasts, and one that has never held a sound is not counted.

use super::levels::STEPS_A_SECOND;

/// How much of the evidence is kept from one step to the next.
const MEMORY: f64 = 0.8;

/// A channel is inverted when its correlation with the mix falls below this, and back when it passes 0.
const OPPOSED: f64 = -0.5;

/// Mean square below which a channel is dead: about one step of 16-bit audio.
const DEAD: f64 = 1e-9;

pub(super) struct Downmix {
    channels: Vec<Channel>,
    /// Frames in a step. Weights are chosen afresh for each, before it is mixed.
    step: usize,
    /// `[frames, channels]`, less than a step of them.
    waiting: Vec<f32>,
    /// `[channels, frames]`: this step.
    columns: Vec<f32>,
    /// The sum of the channels that have been judged in this step.
    sum: Vec<f32>,
    started: bool,
}

#[derive(Clone, Default)]
struct Channel {
    live: bool,
    inverted: bool,
    weight: f32,
    /// Running sums of squares and products, of this channel and the sum of those before it.
    own: f64,
    others: f64,
    shared: f64,
}

impl Downmix {
    pub(super) fn new(rate: u32, channels: usize) -> Downmix {
        Downmix {
            channels: vec![Channel::default(); channels],
            step: rate as usize / STEPS_A_SECOND,
            waiting: Vec::new(),
            columns: Vec::new(),
            sum: Vec::new(),
            started: false,
        }
    }

    /// `[frames, channels] -> [frames]`, appended to `mono` up to a step late.
    pub(super) fn push(&mut self, samples: &[f32], mono: &mut Vec<f32>) {
        if self.channels.len() == 1 {
            return mono.extend_from_slice(samples);
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.extend_from_slice(samples);
        let size = self.step * self.channels.len();
        waiting.chunks_exact(size).for_each(|step| self.mix(step, mono));
        waiting.drain(..waiting.len() - waiting.len() % size);
        self.waiting = waiting;
    }

    /// Appends what was held back.
    pub(super) fn finish(mut self, mono: &mut Vec<f32>) {
        let waiting = std::mem::take(&mut self.waiting);
        if !waiting.is_empty() {
            self.mix(&waiting, mono);
        }
    }

    fn mix(&mut self, samples: &[f32], mono: &mut Vec<f32>) {
        let count = self.channels.len();
        let frames = samples.len() / count;
        // Loops over one channel become vector code only if its samples lie together.
        self.columns.clear();
        for index in 0..count {
            self.columns.extend(samples.chunks_exact(count).map(|frame| frame[index]));
        }
        let column = |index: usize| self.columns[index * frames..][..frames].iter().copied();
        self.sum.clear();
        self.sum.resize(frames, 0.0);
        for (index, channel) in self.channels.iter_mut().enumerate() {
            channel.judge(column(index), &self.sum);
            let sign = channel.sign();
            self.sum.iter_mut().zip(column(index)).for_each(|(sum, sample)| *sum += sign * sample);
        }

        let live = self.channels.iter().filter(|channel| channel.live).count();
        let start = mono.len();
        mono.resize(start + frames, 0.0);
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let target = channel.sign() / if live == 0 { count } else { live } as f32;
            // A weight glides over the whole step, since a jump would click.
            let from = if self.started { channel.weight } else { target };
            let slope = (target - from) / self.step as f32;
            for (frame, (out, sample)) in mono[start..].iter_mut().zip(column(index)).enumerate() {
                *out += (from + slope * frame as i32 as f32) * sample;
            }
            channel.weight = target;
        }
        self.started = true;
    }
}

impl Channel {
    fn sign(&self) -> f32 {
        if self.inverted { -1.0 } else { 1.0 }
    }

    fn judge(&mut self, own: impl Iterator<Item = f32>, others: &[f32]) {
        let [mut x, mut y, mut xx, mut yy, mut xy] = [0.0; 5];
        for (a, b) in own.zip(others).map(|(a, &b)| (f64::from(a), f64::from(b))) {
            (x, y, xx, yy, xy) = (x + a, y + b, xx + a * a, yy + b * b, xy + a * b);
        }
        // Means are taken out: a constant offset in both channels would pass for agreement.
        let n = others.len() as f64;
        let (own, others, shared) = (xx - x * x / n, yy - y * y / n, xy - x * y / n);
        self.live |= own > DEAD * n;
        self.own = MEMORY * self.own + own;
        self.others = MEMORY * self.others + others;
        self.shared = MEMORY * self.shared + shared;
        // In silence there is no evidence, and the last choice stands.
        if self.own.min(self.others) > DEAD * n {
            let correlation = self.shared / (self.own * self.others).sqrt();
            self.inverted = correlation < if self.inverted { 0.0 } else { OPPOSED };
        }
    }
}
