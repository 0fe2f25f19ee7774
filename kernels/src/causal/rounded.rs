//! Causal attention on the 16-bit GEMM.
//!
//! Both products are transposed: keys and channels are their rows, and a task's queries are the columns of their strips.
//! So the softmax goes down the columns, and never adds across a vector.

use super::block::{Block, Blocks, KEYS, WEIGHTS_LENGTH};
use super::{CausalAttention, Task};
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::form::{COLUMNS, Form, Line, PANEL, Sums, interleave};
use crate::math::{Math, ROUNDER, keep_whole};
use crate::rounding::{Bits, RowLayout, round_weights};

/// The score of a key that a query may not see.
const HIDDEN: f32 = -1e30;
/// A weight this far below the greatest, in its logarithm, is zero. That keeps squares clear of subnormals.
const NEGLIGIBLE: f32 = -22.0;
/// The GEMM's depth is a multiple of this many keys.
const STEP: usize = 32;

/// One number for each query of a panel.
type Lanes = [f32; PANEL];

/// The softmax so far of a panel's queries.
struct Softmax {
    /// What turns their rounded products into scores.
    scales: Lanes,
    positions: [u32; PANEL],
    /// The highest score, against which the weights are taken.
    most: Lanes,
    /// The sum of the weights.
    total: Lanes,
}

#[derive(Default)]
struct Scratch {
    queries: Buffer<u32>,
    sums: Buffer<i32>,
    scores: Buffer<f32>,
    weights: Buffer<u32>,
    /// `[size, COLUMNS]`: the weighted sums of the values so far.
    mixed: Buffer<f32>,
}

pub(super) fn run(inputs: CausalAttention, cpu: Cpu, out: &mut [f32]) {
    let (form, blocks) = (cpu.form, Blocks::new(&inputs, cpu));
    cpu.each(inputs.tasks(out, COLUMNS), |task, scratch| {
        form.vectorize(
            #[inline(always)]
            |math| attend((form, math), &inputs, &blocks, task, scratch),
        );
    });
}

#[inline(always)]
fn attend(
    (form, math): (Form, Math),
    inputs: &CausalAttention,
    blocks: &Blocks,
    task: Task,
    scratch: &mut Scratch,
) {
    let (size, layout) = (inputs.size, RowLayout::new(Bits::Sixteen, inputs.size));
    let queries: &mut [Line] = scratch.queries.reuse(layout.depth * COLUMNS).as_chunks_mut().0;
    let mut panels = pack_queries(math, inputs, &task, queries);
    let sums: &mut [Sums] = scratch.sums.reuse(KEYS.max(size) * COLUMNS).as_chunks_mut().0;
    let scores: &mut [Lanes] = scratch.scores.reuse(KEYS * PANEL).as_chunks_mut().0;
    let mixed: &mut [[f32; COLUMNS]] = scratch.mixed.reuse(size * COLUMNS).as_chunks_mut().0;
    mixed.fill([0.0; COLUMNS]);

    let seen = inputs.position(task.first + task.out.len() - 1) + 1;
    for start in (0..seen).step_by(KEYS) {
        let (block, count) = (blocks.get(task.sequence, task.head, start / KEYS), KEYS.min(seen - start));
        let keys = &block.keys[..count * layout.stride];
        form.multiply(layout, keys, queries, &mut sums[..count]);

        let depth = count.next_multiple_of(STEP) / 2;
        let weights: &mut [Line] = scratch.weights.reuse(depth * COLUMNS).as_chunks_mut().0;
        let (mut fades, mut scales) = ([0.0; COLUMNS], [0.0; COLUMNS]);
        for (index, (panel, lines)) in panels.iter_mut().zip(weights.chunks_exact_mut(depth)).enumerate() {
            for ((scores, sums), key) in scores.iter_mut().zip(&*sums).zip(keys.chunks_exact(layout.stride)) {
                *scores = panel.scores(&sums.as_chunks().0[index], layout.scale(key));
                keep_whole(scores);
            }
            panel.hide_later(start, &mut scores[..count]);
            let (fade, squares) = panel.weigh(math, &mut scores[..count], &block.value_scales);
            scores[count..2 * depth].fill([0.0; PANEL]);
            fades.as_chunks_mut().0[index] = fade;
            scales.as_chunks_mut().0[index] = round(math, scores, squares, lines);
        }

        form.multiply(
            RowLayout { depth, ..Block::layout_of_values() },
            &block.values,
            weights,
            &mut sums[..size],
        );
        for (mixed, sums) in mixed.iter_mut().zip(&*sums) {
            for column in 0..COLUMNS {
                mixed[column] =
                    math.mul_add(sums[column] as f32, scales[column], mixed[column] * fades[column]);
            }
            keep_whole(mixed);
        }
    }
    for (column, out) in task.out.into_iter().enumerate() {
        let share = panels[column / PANEL].total[column % PANEL].recip();
        for (out, mixed) in out.iter_mut().zip(&*mixed) {
            *out = mixed[column] * share;
        }
    }
}

/// Rounds a task's queries into a strip, and starts a softmax for each panel that has some.
#[inline(always)]
fn pack_queries(math: Math, inputs: &CausalAttention, task: &Task, strip: &mut [Line]) -> Vec<Softmax> {
    let (size, layout) = (inputs.size, RowLayout::new(Bits::Sixteen, inputs.size));
    let (mut padded, mut rounded) = (vec![0.0; layout.width()], vec![0; PANEL * layout.depth]);
    let (end, mut panels) = (task.first + task.out.len(), Vec::new());
    for (first, lines) in (task.first..end).step_by(PANEL).zip(strip.chunks_exact_mut(layout.depth)) {
        let mut panel = Softmax {
            scales: [0.0; PANEL],
            positions: [u32::MAX; PANEL],
            most: [HIDDEN; PANEL],
            total: [0.0; PANEL],
        };
        for (lane, (query, rounded)) in (first..end).zip(rounded.chunks_exact_mut(layout.depth)).enumerate() {
            padded[..size].copy_from_slice(inputs.query(task.sequence, task.head, query));
            panel.scales[lane] = round_weights(math, Bits::Sixteen, &padded, rounded) / (size as f32).sqrt();
            panel.positions[lane] = inputs.position(query) as u32;
        }
        interleave(&rounded, lines);
        panels.push(panel);
    }
    panels
}

impl Softmax {
    #[inline(always)]
    fn scores(&self, sums: &[i32; PANEL], scale_of_key: f32) -> Lanes {
        let mut scores = [0.0; PANEL];
        for lane in 0..PANEL {
            scores[lane] = sums[lane] as f32 * scale_of_key * self.scales[lane];
        }
        scores
    }

    /// The causal mask, for keys from position `start` on.
    #[inline(always)]
    fn hide_later(&self, start: usize, scores: &mut [Lanes]) {
        let seen_by_all = (self.positions[0] as usize + 1).saturating_sub(start);
        for (key, scores) in scores.iter_mut().enumerate().skip(seen_by_all) {
            for (score, own) in scores.iter_mut().zip(self.positions) {
                *score = if own < (start + key) as u32 { HIDDEN } else { *score };
            }
            keep_whole(scores);
        }
    }

    /// Turns scores into weights for the rounded values. Gives the factor by which earlier weights have shrunk, and
    /// the sums of the new ones' squares.
    #[inline(always)]
    fn weigh(&mut self, math: Math, scores: &mut [Lanes], value_scales: &[f32]) -> (Lanes, Lanes) {
        let mut most = self.most;
        for scores in &*scores {
            for lane in 0..PANEL {
                most[lane] = if most[lane] > scores[lane] { most[lane] } else { scores[lane] };
            }
        }
        let (mut fade, mut total, mut squares) = ([0.0; PANEL], self.total, [f32::MIN_POSITIVE; PANEL]);
        for lane in 0..PANEL {
            fade[lane] = weight(math, self.most[lane] - most[lane]);
            total[lane] *= fade[lane];
        }
        for (scores, scale) in scores.iter_mut().zip(value_scales) {
            for lane in 0..PANEL {
                let weight = weight(math, scores[lane] - most[lane]);
                total[lane] += weight;
                scores[lane] = weight * scale;
                squares[lane] = math.mul_add(scores[lane], scores[lane], squares[lane]);
            }
        }
        (self.most, self.total) = (most, total);
        (fade, squares)
    }
}

/// The weight of a score, where `below` is that score less the greatest. It is exactly 1 at 0.
#[inline(always)]
fn weight(math: Math, below: f32) -> f32 {
    let weight = math.exp_in_range(if below < NEGLIGIBLE { NEGLIGIBLE } else { below });
    if below < NEGLIGIBLE { 0.0 } else { weight }
}

/// Rounds weights into a panel, two keys to a line, and gives their scales.
#[inline(always)]
fn round(math: Math, weights: &[Lanes], squares: Lanes, panel: &mut [Line]) -> Lanes {
    let (mut scales, mut inverses) = ([0.0; PANEL], [0.0; PANEL]);
    for lane in 0..PANEL {
        scales[lane] = squares[lane].sqrt() / WEIGHTS_LENGTH;
        inverses[lane] = scales[lane].recip();
    }
    for (line, pair) in panel.iter_mut().zip(weights.as_chunks::<2>().0) {
        let [even, odd] = *pair;
        for lane in 0..PANEL {
            // Weights are not negative, so each sum differs from the rounder only in its low 16 bits.
            let low = math.mul_add(even[lane], inverses[lane], ROUNDER).to_bits() ^ ROUNDER.to_bits();
            line[lane] = low | (math.mul_add(odd[lane], inverses[lane], ROUNDER).to_bits() << 16);
        }
        keep_whole(line);
    }
    scales
}
