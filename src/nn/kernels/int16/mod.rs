//! A linear layer in 16-bit integers, which x86 multiplies twice as fast as floats.
//!
//! Each row of weights and of activations is scaled to a fixed Euclidean length. By the Cauchy-Schwarz inequality a
//! sum of products is at most the product of the two lengths, so it cannot overflow 32 bits. An outlier channel costs
//! the others no more than its share of the length.

mod tile;

use self::tile::{PANEL, Pair, Sums};
use super::activation::{ROUNDER, silu};
use super::int8::{inverse, largest};
use super::product::ROWS;
use super::threads::{Threads, in_parallel};
use super::vectorized;

/// The length that rows are scaled to. The root of 2³¹ is 46,340. The rest is room for rounding, in rows of
/// up to 2¹⁸ channels.
const LENGTH: f32 = 46_000.0;
/// The outputs of a gated panel.
const HALF: usize = PANEL / 2;
/// One task's rows, and its panels.
const BAND: usize = 16 * ROWS;
const PANELS: usize = 4;
/// Pairs of channels that are multiplied while their part of a panel is in the first-level cache.
const DEPTH: usize = 144;

/// Rounds `row` into `words`, and gives the size of a step.
#[inline(always)]
fn quantize(row: &[f32], words: &mut [i16]) -> f32 {
    let (vectors, rest) = row.as_chunks::<16>();
    let mut squares = [0.0; 16];
    for vector in vectors {
        for (square, value) in squares.iter_mut().zip(vector) {
            *square += value * value;
        }
    }
    let length = (squares.iter().sum::<f32>() + rest.iter().map(|value| value * value).sum::<f32>()).sqrt();
    // With a NaN in the row both are NaN, and so are its results.
    let scale = (length / LENGTH).max(largest(row) / f32::from(i16::MAX));
    let inverse = inverse(scale);
    for (word, value) in words.iter_mut().zip(row) {
        *word = (value * inverse + ROUNDER).to_bits() as i16;
    }
    scale
}

/// How many outputs one panel gives. A gated panel gives half as many, since its other columns are their gates.
fn span(is_gated: bool) -> usize {
    if is_gated { HALF } else { PANEL }
}

/// `[outputs, inputs]` as panels of `[inputs / 2, PANEL, 2]`, padded with zeros, and a scale for each output.
pub(crate) fn pack(weight: &[f32], inputs: usize, is_gated: bool) -> (Vec<i16>, Vec<f32>) {
    let (pairs, span) = (inputs.div_ceil(2), span(is_gated));
    let kept = weight.len() / inputs * span / PANEL;
    let mut panels = vec![0; kept.div_ceil(span) * pairs * PANEL * 2];
    let (mut words, mut scales) = (vec![0; 2 * pairs], Vec::new());
    for (output, row) in weight.chunks(inputs).enumerate() {
        scales.push(quantize(row, &mut words));
        let (panel, column) = (output % kept / span, output / kept * span + output % kept % span);
        let slots = panels.as_chunks_mut::<2>().0[panel * pairs * PANEL + column..].iter_mut();
        slots.step_by(PANEL).zip(words.as_chunks().0).for_each(|(slot, pair)| *slot = *pair);
    }
    (panels, scales)
}

/// The weights of `x Wᵀ + b`, with `panels` and `scales` as [`pack`] gives them.
pub(crate) struct Layer<'a> {
    pub panels: &'a [i16],
    pub scales: &'a [f32],
    pub bias: &'a [f32],
    pub inputs: usize,
    /// Whether SwiGLU follows, for which the second half of the outputs are the gates of the first.
    pub is_gated: bool,
}

impl Layer<'_> {
    /// The columns of the result. Gates are not among them.
    pub fn outputs(&self) -> usize {
        self.bias.len() * span(self.is_gated) / PANEL
    }

    /// The length that `panels` must have.
    pub fn packed_len(&self) -> usize {
        self.outputs().div_ceil(span(self.is_gated)) * self.inputs.div_ceil(2) * PANEL * 2
    }

    /// `[rows, inputs] -> [rows, outputs]`.
    pub fn run<P: Threads>(&self, threads: &P, x: &[f32], out: &mut [f32]) -> Result<(), P::Error> {
        let Self { panels, scales, bias, inputs, is_gated } = *self;
        let (rows, pairs, span, kept) =
            (x.len() / inputs, inputs.div_ceil(2), span(is_gated), self.outputs());
        let panels: &[[Pair; PANEL]] = bytemuck::cast_slice(panels);

        // The rows are rounded and packed too, as tiles of `[pairs, ROWS]`.
        let (mut tiles, mut row_scales) =
            (vec![[[0; 2]; ROWS]; rows.div_ceil(ROWS) * pairs], vec![0.0; rows]);
        in_parallel(
            threads,
            tiles.chunks_mut(pairs).zip(row_scales.chunks_mut(ROWS)),
            |index, (tile, scales)| {
                let mut words = vec![0; 2 * pairs];
                vectorized!({
                    for (row, scale) in scales.iter_mut().enumerate() {
                        *scale = quantize(&x[(index * ROWS + row) * inputs..][..inputs], &mut words);
                        for (slots, pair) in tile.iter_mut().zip(words.as_chunks().0) {
                            slots[row] = *pair;
                        }
                    }
                });
            },
        )?;

        // The tasks for one group of panels follow each other, so that the weights are read from memory once.
        let (bands, groups) = (rows.div_ceil(BAND), kept.div_ceil(PANELS * span));
        let mut tasks: Vec<Vec<&mut [f32]>> = (0..groups * bands).map(|_| Vec::with_capacity(BAND)).collect();
        for (row, out) in out.chunks_mut(kept).enumerate() {
            for (group, part) in out.chunks_mut(PANELS * span).enumerate() {
                tasks[group * bands + row / BAND].push(part);
            }
        }
        let multiply = tile::available()[0];
        in_parallel(threads, tasks, |task, mut out| {
            let (first_panel, first_row) = (task / bands * PANELS, task % bands * BAND);
            let tiles = &tiles[first_row / ROWS * pairs..][..out.len().div_ceil(ROWS) * pairs];
            for (index, panel) in panels.chunks(pairs).skip(first_panel).take(PANELS).enumerate() {
                let mut sums: [Sums; BAND / ROWS] = [[[0; PANEL]; ROWS]; BAND / ROWS];
                for (step, part) in panel.chunks(DEPTH).enumerate() {
                    for (tile, sums) in tiles.chunks(pairs).zip(&mut sums) {
                        multiply(&tile[step * DEPTH..], part, sums);
                    }
                }
                let first = (first_panel + index) * span;
                let count = span.min(kept - first);
                let (scales, bias) =
                    (gather(scales, first, count, is_gated), gather(bias, first, count, is_gated));
                vectorized!({
                    for ((out, sums), row_scale) in
                        out.iter_mut().zip(sums.as_flattened()).zip(&row_scales[first_row..])
                    {
                        let mut values = bias;
                        for ((value, &sum), scale) in values.iter_mut().zip(sums).zip(&scales) {
                            *value += sum as f32 * row_scale * scale;
                        }
                        if is_gated {
                            let (values, gates) = values.split_at_mut(HALF);
                            for (value, gate) in values.iter_mut().zip(gates) {
                                *value *= silu(*gate);
                            }
                        }
                        // Copies of a known length are a few moves, not a call.
                        let out = &mut out[index * span..];
                        match count {
                            PANEL => out[..PANEL].copy_from_slice(&values),
                            HALF => out[..HALF].copy_from_slice(&values[..HALF]),
                            _ => out[..count].copy_from_slice(&values[..count]),
                        }
                    }
                });
            }
        })
    }
}

/// A panel's entries of a vector that has one for each output.
fn gather(all: &[f32], first: usize, count: usize, is_gated: bool) -> [f32; PANEL] {
    let mut entries = [0.0; PANEL];
    entries[..count].copy_from_slice(&all[first..][..count]);
    if is_gated {
        entries[HALF..][..count].copy_from_slice(&all[all.len() / 2 + first..][..count]);
    }
    entries
}
