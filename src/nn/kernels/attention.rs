//! Self-attention, with or without relative positions, a block of queries at a time.
//!
//! Packing comes first: each head's keys, values and positions are copied once into panels, in the order in which
//! the product reads them. Each block's scores then stay in the cache from the first product, through the softmax,
//! to the last.

use half::f16;
use half::slice::HalfFloatSliceExt;
use pulp::{Simd, WithSimd};

use super::activation::exp;
use super::product::{ROWS, accumulate, columns};
use super::threads::{Threads, in_parallel};

/// Queries in one block.
const QUERIES: usize = 6 * ROWS;
/// Keys whose values are summed while one panel of them is in the first-level cache.
const KEYS: usize = 256;

/// Floats in a cache line.
const LINE: usize = 16;

/// The inputs of self-attention over one sequence.
pub(crate) struct Attention<'a> {
    /// `[frames, 3 × width]`: queries, which are already scaled, keys and values.
    pub qkv: &'a [f32],
    /// Transformer-XL's relative positions: a bias for the queries, `[width]`, and a table, `[width, 2 × reach]`,
    /// whose column `c` is for a key `c - (reach - 1)` frames after its query. `reach` is at least `frames`.
    pub positions: Option<(&'a [f32], &'a [f16])>,
    pub width: usize,
    pub heads: usize,
}

impl Attention<'_> {
    /// Fills `out`, `[frames, width]`. `scratch` holds the panels, and may be kept for the next call.
    pub fn run<P: Threads>(
        self,
        threads: &P,
        scratch: &mut Vec<f32>,
        out: &mut [f32],
    ) -> Result<(), P::Error> {
        pulp::Arch::new().dispatch(Call { inputs: self, threads, scratch, out })
    }
}

/// The arguments of [`Attention::run`], on their way to the form for this CPU's vectors.
struct Call<'a, P> {
    inputs: Attention<'a>,
    threads: &'a P,
    scratch: &'a mut Vec<f32>,
    out: &'a mut [f32],
}

impl<P: Threads> WithSimd for Call<'_, P> {
    type Output = Result<(), P::Error>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { inputs: Attention { qkv, positions, width, heads }, threads, scratch, out } = self;
        let frames = qkv.len() / (3 * width);
        let job = HeadWork { simd, qkv, positions, frames, width, size: width / heads };

        let per_head = job.packed_sizes().iter().sum();
        // Panels start on a cache line, so that no vector straddles two.
        scratch.resize(scratch.len().max(heads * per_head + LINE), 0.0);
        let skip = scratch.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        let packed = &mut scratch[skip..][..heads * per_head];
        in_parallel(threads, packed.chunks_mut(per_head), |head, packed| job.pack(head, packed))?;

        // One task for each head and block, a head's blocks together so that its panels stay in the cache.
        let blocks = frames.div_ceil(QUERIES);
        let mut tasks: Vec<Vec<&mut [f32]>> =
            (0..heads * blocks).map(|_| Vec::with_capacity(QUERIES)).collect();
        for (index, row) in out.chunks_mut(job.size).enumerate() {
            tasks[index % heads * blocks + index / heads / QUERIES].push(row);
        }
        in_parallel(threads, tasks, |task, rows| {
            let (head, first) = (task / blocks, task % blocks * QUERIES);
            simd.vectorize(
                #[inline(always)]
                || job.attend(head, first, &packed[head * per_head..][..per_head], rows),
            );
        })
    }
}

struct HeadWork<'a, S> {
    simd: S,
    qkv: &'a [f32],
    positions: Option<(&'a [f32], &'a [f16])>,
    frames: usize,
    width: usize,
    /// Channels in one head.
    size: usize,
}

impl<S: Simd> HeadWork<'_, S> {
    const COLUMNS: usize = columns::<S>();

    /// One head's channels of a frame's query (part 0), key (1) or value (2).
    #[inline(always)]
    fn row(&self, part: usize, head: usize, frame: usize) -> &[f32] {
        &self.qkv[(3 * frame + part) * self.width + head * self.size..][..self.size]
    }

    /// How many distances there are between two frames.
    fn distances(&self) -> usize {
        2 * self.frames - 1
    }

    /// The floats that one head's packed keys, values and positions take.
    fn packed_sizes(&self) -> [usize; 3] {
        let padded = |count: usize| count.next_multiple_of(Self::COLUMNS);
        let positions = if self.positions.is_some() { padded(self.distances()) * self.size } else { 0 };
        [padded(self.frames) * self.size, padded(self.size) * self.frames, positions]
    }

    /// Keys and positions become panels of `[size, COLUMNS]`, values panels of `[frames, COLUMNS]`.
    fn pack(&self, head: usize, packed: &mut [f32]) {
        let (columns, [keys, values, _]) = (Self::COLUMNS, self.packed_sizes());
        packed.fill(0.0);
        let (keys, rest) = packed.split_at_mut(keys);
        let (values, positions) = rest.split_at_mut(values);
        for frame in 0..self.frames {
            let panel = &mut keys[frame / columns * columns * self.size + frame % columns..];
            for (slot, &key) in panel.iter_mut().step_by(columns).zip(self.row(1, head, frame)) {
                *slot = key;
            }
            scatter::<S>(self.row(2, head, frame), &mut values[frame * columns..], self.frames * columns);
        }
        if let Some((_, table)) = self.positions {
            let length = table.len() / self.width;
            let mut row = vec![0.0; self.distances()];
            for channel in 0..self.size {
                let start = (head * self.size + channel) * length + length / 2 - self.frames;
                table[start..][..row.len()].convert_to_f32_slice(&mut row);
                scatter::<S>(&row, &mut positions[channel * columns..], self.size * columns);
            }
        }
    }

    /// Writes one head's output for the queries from `first` on.
    #[inline(always)]
    fn attend(&self, head: usize, first: usize, packed: &[f32], out: Vec<&mut [f32]>) {
        let (columns, size, [keys, values, _]) = (Self::COLUMNS, self.size, self.packed_sizes());
        let (keys, rest) = packed.split_at(keys);
        let (values, positions) = rest.split_at(values);
        let rows = out.len().next_multiple_of(ROWS);
        let mut queries = vec![0.0; rows * size];
        for (frame, query) in (first..first + out.len()).zip(queries.chunks_exact_mut(size)) {
            query.copy_from_slice(self.row(0, head, frame));
        }

        // Position terms are added a whole panel at a time, so some fall before a row's first key or after its last.
        // Each row of scores has a margin on both sides to take them, which is never read.
        let margin = (QUERIES + columns).next_multiple_of(columns);
        let step = self.frames.next_multiple_of(columns) + margin;
        let mut scores = vec![0.0; margin + rows * step + margin];
        for (index, panel) in keys.chunks_exact(size * columns).enumerate() {
            self.multiply(&queries, size, panel, &mut scores[margin + index * columns..], step, rows);
        }
        if let Some((bias, _)) = self.positions {
            for query in queries.chunks_exact_mut(size) {
                for (value, bias) in query.iter_mut().zip(&bias[head * size..]) {
                    *value += bias;
                }
            }
            // This is the rel-shift. The panels' columns are distances, and the scores' columns are keys. Distance
            // `d` belongs to key `d - own` for the block's first query, and to one key later for each query after
            // it. Writing the product's rows `step + 1` apart makes that shift, with no copy.
            let own = self.frames - 1 - first;
            let needed = (own + 1 - out.len()) / columns..(own + self.frames).div_ceil(columns);
            for index in needed {
                let panel = &positions[index * size * columns..][..size * columns];
                self.multiply(
                    &queries,
                    size,
                    panel,
                    &mut scores[margin + index * columns - own..],
                    step + 1,
                    rows,
                );
            }
        }

        let mut totals = [0.0; QUERIES];
        for (row, total) in scores[margin..].chunks_mut(step).zip(&mut totals).take(out.len()) {
            *total = self.exponentiate(&mut row[..self.frames]);
        }
        let padded = size.next_multiple_of(columns);
        let mut sums = vec![0.0; rows * padded];
        for key in (0..self.frames).step_by(KEYS) {
            for (index, panel) in values.chunks_exact(self.frames * columns).enumerate() {
                let panel = &panel[key * columns..self.frames.min(key + KEYS) * columns];
                self.multiply(
                    &scores[margin + key..],
                    step,
                    panel,
                    &mut sums[index * columns..],
                    padded,
                    rows,
                );
            }
        }
        for ((out, sums), total) in out.into_iter().zip(sums.chunks_exact(padded)).zip(totals) {
            for (out, sum) in out.iter_mut().zip(sums) {
                *out = sum / total;
            }
        }
    }

    #[inline(always)]
    fn multiply(&self, a: &[f32], a_step: usize, panel: &[f32], c: &mut [f32], c_step: usize, rows: usize) {
        for row in (0..rows).step_by(ROWS) {
            accumulate(self.simd, &a[row * a_step..], a_step, panel, &mut c[row * c_step..], c_step);
        }
    }

    /// The numerators of a softmax, in place, and their sum.
    #[inline(always)]
    fn exponentiate(&self, row: &mut [f32]) -> f32 {
        let simd = self.simd;
        let (vectors, rest) = S::as_simd_f32s(row);
        let mut most = simd.splat_f32s(f32::MIN);
        for &vector in vectors {
            most = simd.max_f32s(most, vector);
        }
        let most = rest.iter().fold(simd.reduce_max_f32s(most), |most, score| score.max(most));
        for score in row.iter_mut() {
            // Smaller weights add nothing, and their products with values would be slow subnormals.
            *score = exp((*score - most).clamp(-40.0, 0.0));
        }
        let (vectors, rest) = S::as_simd_f32s(row);
        let mut total = simd.splat_f32s(0.0);
        for &vector in vectors {
            total = simd.add_f32s(total, vector);
        }
        simd.reduce_sum_f32s(total) + rest.iter().sum::<f32>()
    }
}

/// Copies each panel's width of `row` to `panels`, `step` apart.
#[inline(always)]
fn scatter<S: Simd>(row: &[f32], panels: &mut [f32], step: usize) {
    let whole = row.chunks_exact(columns::<S>());
    let (count, rest) = (whole.len(), whole.remainder());
    for (index, part) in whole.enumerate() {
        panels[index * step..][..columns::<S>()].copy_from_slice(part);
    }
    if !rest.is_empty() {
        panels[count * step..][..rest.len()].copy_from_slice(rest);
    }
}
