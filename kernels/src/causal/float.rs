//! Causal attention in f32, which reads the past where it lies.

use pulp::{Simd, WithSimd};

use super::{CausalAttention, Task};
use crate::cpu::Cpu;
use crate::math::ROUNDER;

/// Rows of one tile. With two vectors of columns that is twelve sums, as many as AVX2 has registers for.
const ROWS: usize = 6;
/// The most queries in one task, which share the cost of gathering each block of keys.
const QUERIES: usize = 192;
/// Keys in one block. With their scores they stay in the first-level cache.
const KEYS: usize = 10 * ROWS;
/// The score of a key that a query may not see.
const HIDDEN: f32 = -1e30;

/// One value for each query of a panel.
type Lanes<S> = [<S as Simd>::f32s; 2];

pub(super) fn run(inputs: CausalAttention, cpu: Cpu, out: &mut [f32]) {
    cpu.form.with_simd(Call { inputs, cpu, out });
}

/// The arguments of [`run`], on their way to the form for this CPU's vectors.
struct Call<'a> {
    inputs: CausalAttention<'a>,
    cpu: Cpu<'a>,
    out: &'a mut [f32],
}

impl WithSimd for Call<'_> {
    type Output = ();

    fn with_simd<S: Simd>(self, simd: S) {
        let Self { inputs, cpu, out } = self;
        let job = CausalWork { simd, inputs };
        cpu.each(inputs.tasks(out, QUERIES), |task, _: &mut ()| {
            simd.vectorize(
                #[inline(always)]
                || job.attend(task),
            );
        });
    }
}

/// The inputs, with the vectors that this CPU has.
struct CausalWork<'a, S> {
    simd: S,
    inputs: CausalAttention<'a>,
}

/// Two vectors of queries, and their softmax so far.
struct Panel<S: Simd> {
    /// One entry for each channel.
    queries: Vec<Lanes<S>>,
    /// The weighted sum of the values so far, also by channel.
    sums: Vec<Lanes<S>>,
    positions: Lanes<S>,
    /// The positions of the first query and of the last.
    span: (usize, usize),
    /// The highest score so far, against which `sums` and `total` are weighted.
    most: Lanes<S>,
    /// The sum of the weights so far.
    total: Lanes<S>,
}

impl<S: Simd> CausalWork<'_, S> {
    const COLUMNS: usize = 2 * S::F32_LANES;

    #[inline(always)]
    fn splat(&self, value: f32) -> Lanes<S> {
        [self.simd.splat_f32s(value); 2]
    }

    #[inline(always)]
    fn attend(&self, Task { sequence, head, first, mut out }: Task) {
        let (size, end) = (self.inputs.size, first + out.len());
        let mut panels = Vec::new();
        for start in (first..end).step_by(Self::COLUMNS) {
            panels.push(self.panel(sequence, head, start, end.min(start + Self::COLUMNS)));
        }
        // The last tile of channels reads a little past a value's end, into sums that are not used.
        let mut block = [vec![0.0; KEYS * size], vec![0.0; KEYS * size + ROWS]];
        let mut scores = [self.splat(0.0); KEYS];
        let seen = self.inputs.position(end - 1) + 1;
        for start in (0..seen).step_by(KEYS) {
            for (slot, position) in (start..seen.min(start + KEYS)).enumerate() {
                for (block, part) in block.iter_mut().zip(self.inputs.pair(sequence, head, position)) {
                    block[slot * size..][..size].copy_from_slice(part);
                }
            }
            for panel in panels.iter_mut().filter(|panel| panel.span.1 >= start) {
                self.add_block(panel, &block, start, &mut scores);
            }
        }
        for (panel, out) in panels.iter().zip(out.chunks_mut(Self::COLUMNS)) {
            let sums: &[f32] = bytemuck::cast_slice(&panel.sums);
            let totals: &[f32] = bytemuck::cast_slice(&panel.total);
            for (lane, out) in out.iter_mut().enumerate() {
                let share = totals[lane].recip();
                for (out, sums) in out.iter_mut().zip(sums.chunks_exact(Self::COLUMNS)) {
                    *out = sums[lane] * share;
                }
            }
        }
    }

    /// Queries `start..end`. They are also scaled by log₂ e, so that the softmax can use [`exp2`].
    #[inline(always)]
    fn panel(&self, sequence: usize, head: usize, start: usize, end: usize) -> Panel<S> {
        let (size, position) = (self.inputs.size, |query| self.inputs.position(query));
        let mut panel = Panel::<S> {
            queries: vec![self.splat(0.0); size],
            sums: vec![self.splat(0.0); size.next_multiple_of(ROWS)],
            positions: self.splat(f32::MAX),
            span: (position(start), position(end - 1)),
            most: self.splat(HIDDEN),
            total: self.splat(0.0),
        };
        let scale = std::f32::consts::LOG2_E / (size as f32).sqrt();
        let queries: &mut [f32] = bytemuck::cast_slice_mut(&mut panel.queries);
        for (lane, query) in (start..end).enumerate() {
            let channels = self.inputs.query(sequence, head, query);
            for (slots, value) in queries.chunks_exact_mut(Self::COLUMNS).zip(channels) {
                slots[lane] = value * scale;
            }
            bytemuck::cast_slice_mut(&mut panel.positions)[lane] = position(query) as f32;
        }
        panel
    }

    /// Adds the block of keys and values from position `start` on to a panel's softmax.
    #[inline(always)]
    fn add_block(
        &self,
        panel: &mut Panel<S>,
        block: &[Vec<f32>; 2],
        start: usize,
        scores: &mut [Lanes<S>; KEYS],
    ) {
        let (simd, size) = (self.simd, self.inputs.size);
        let count = KEYS.min(panel.span.1 + 1 - start);
        for (tile, scores) in scores.as_chunks_mut().0.iter_mut().take(count.div_ceil(ROWS)).enumerate() {
            let keys = &block[0][tile * ROWS * size..];
            *scores = self.multiply([self.splat(0.0); ROWS], keys, (size, 1), &panel.queries);
        }
        let scores = &mut scores[..count];
        for (key, scores) in scores.iter_mut().enumerate().skip((panel.span.0 + 1).saturating_sub(start)) {
            for (score, own) in scores.iter_mut().zip(panel.positions) {
                let is_later = simd.less_than_f32s(own, simd.splat_f32s((start + key) as f32));
                *score = simd.select_f32s(is_later, simd.splat_f32s(HIDDEN), *score);
            }
        }
        let mut most = panel.most;
        for scores in &*scores {
            most = [simd.max_f32s(most[0], scores[0]), simd.max_f32s(most[1], scores[1])];
        }
        let fade = self.weights(panel.most, most);
        let mut total = self.times(panel.total, fade);
        for scores in &mut *scores {
            *scores = self.weights(*scores, most);
            total = [simd.add_f32s(total[0], scores[0]), simd.add_f32s(total[1], scores[1])];
        }
        (panel.most, panel.total) = (most, total);
        for (tile, sums) in panel.sums.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
            let mut faded = *sums;
            for sums in &mut faded {
                *sums = self.times(*sums, fade);
            }
            *sums = self.multiply(faded, &block[1][tile * ROWS..], (1, size), scores);
        }
    }

    /// `sums + a b`, where row `r` and column `k` of `a` is at `r × steps.0 + k × steps.1`.
    #[inline(always)]
    fn multiply(
        &self,
        mut sums: [Lanes<S>; ROWS],
        a: &[f32],
        steps: (usize, usize),
        b: &[Lanes<S>],
    ) -> [Lanes<S>; ROWS] {
        let simd = self.simd;
        assert!((ROWS - 1) * steps.0 + b.len().saturating_sub(1) * steps.1 < a.len());
        for (k, b) in b.iter().enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the last row's last column was checked above.
                let a = simd.splat_f32s(unsafe { *a.get_unchecked(row * steps.0 + k * steps.1) });
                *sums = [simd.mul_add_e_f32s(a, b[0], sums[0]), simd.mul_add_e_f32s(a, b[1], sums[1])];
            }
        }
        sums
    }

    #[inline(always)]
    fn times(&self, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        [self.simd.mul_f32s(a[0], b[0]), self.simd.mul_f32s(a[1], b[1])]
    }

    #[inline(always)]
    fn weights(&self, scores: Lanes<S>, most: Lanes<S>) -> Lanes<S> {
        let simd = self.simd;
        [exp2(simd, simd.sub_f32s(scores[0], most[0])), exp2(simd, simd.sub_f32s(scores[1], most[1]))]
    }
}

/// `2ˣ` for `x ≤ 0`: exactly 1 at 0, and exactly 0 under -60, which keeps products clear of subnormals.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let rounder = simd.splat_f32s(ROUNDER + 127.0);
    let shifted = simd.add_f32s(x, rounder);
    let fraction = simd.sub_f32s(x, simd.sub_f32s(shifted, rounder));
    let mut series = simd.splat_f32s(1.540_353e-4);
    for term in [1.333_355_8e-3, 9.618_129e-3, 5.550_411e-2, 0.240_226_5, std::f32::consts::LN_2, 1.0] {
        series = simd.mul_add_e_f32s(series, fraction, simd.splat_f32s(term));
    }
    let power = simd.wrapping_dyn_shl_u32s(bytemuck::cast(shifted), simd.splat_u32s(23));
    let is_tiny = simd.less_than_f32s(x, simd.splat_f32s(-60.0));
    simd.select_f32s(is_tiny, simd.splat_f32s(0.0), simd.mul_f32s(series, bytemuck::cast(power)))
}
