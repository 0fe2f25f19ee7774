//! Layer normalisation and its root-mean-square form.

use crate::cpu::Cpu;
use crate::math::{Math, sum};

/// Brings each row to a root mean square of 1, then scales and shifts each channel.
#[derive(Clone, Copy)]
pub struct Norm<'a> {
    /// Whether the row's mean is taken away first, as layer normalisation does.
    pub is_centred: bool,
    /// Added to the mean square.
    pub epsilon: f32,
    /// One for each channel.
    pub gain: &'a [f32],
    /// One for each channel.
    pub shift: &'a [f32],
}

impl Norm<'_> {
    /// Both are `[rows, channels]`.
    pub fn run(self, cpu: Cpu, x: &[f32], out: &mut [f32]) {
        let (form, width) = (cpu.form, self.gain.len());
        cpu.each(cpu.bands(out, width, [8, 64]), |(rows, out), _: &mut ()| {
            form.vectorize(
                #[inline(always)]
                |math| {
                    for (row, out) in x[rows.start * width..].chunks(width).zip(out.chunks_mut(width)) {
                        self.apply(math, row, out);
                    }
                },
            );
        });
    }

    #[inline(always)]
    pub(crate) fn apply(self, math: Math, row: &[f32], out: &mut [f32]) {
        let (count, out) = (row.len() as f32, &mut out[..row.len()]);
        let mean = if self.is_centred { sum(row) / count } else { 0.0 };
        for (out, value) in out.iter_mut().zip(row) {
            *out = value - mean;
        }
        let scale = (math.dot(out, out) / count + self.epsilon).sqrt().recip();
        for ((out, &gain), &shift) in out.iter_mut().zip(self.gain).zip(self.shift) {
            *out = math.mul_add(*out * scale, gain, shift);
        }
    }
}
