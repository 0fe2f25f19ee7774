//! Self-attention, with or without relative positions, a block of queries at a time.
//!
//! Keys, values and positions are packed into panels once. Each block's scores then stay in the cache from the
//! first product, through the softmax, to the last.

use half::f16;
use half::slice::HalfFloatSliceExt;
use ort::operator::ComputeContext;
use ort::value::TensorElementType::{Float16, Float32};
use pulp::{Simd, WithSimd};

use super::activation::exp;
use super::product::{ROWS, accumulate, columns};
use super::{Kernel, in_parallel, input, output, require, width};

/// `[1, frames, 3 × width] -> [1, frames, width]`, optionally with the bias and table of
/// [`Positions`](crate::nn::graph::Positions).
pub(super) const ATTENTION: Kernel = Kernel {
    name: "Attention",
    attribute: Some("heads"),
    inputs: &[Float32, Float32, Float16],
    required: 1,
    outputs: &[Float32],
    compute: |context, heads, scratch| pulp::Arch::new().dispatch(Call(context, heads as usize, scratch)),
};

/// Queries in one block.
const QUERIES: usize = 6 * ROWS;
/// Keys whose values are summed while one panel of them is in the first-level cache.
const KEYS: usize = 256;

/// Floats in a cache line.
const LINE: usize = 16;

struct Call<'a>(&'a ComputeContext, usize, &'a mut Vec<f32>);

impl WithSimd for Call<'_> {
    type Output = ort::Result<()>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(context, heads, scratch) = self;
        let qkv = input(context, 0)?;
        let (shape, qkv) = qkv.try_extract_tensor::<f32>()?;
        let width = width(shape)? / 3;
        require(
            shape[0] == 1 && (1..=width).contains(&heads) && width.is_multiple_of(heads) && !qkv.is_empty(),
        )?;
        let frames = qkv.len() / (3 * width);
        let inputs =
            if context.num_inputs()? > 1 { Some((input(context, 1)?, input(context, 2)?)) } else { None };
        let mut positions = None;
        if let Some((bias, table)) = &inputs {
            let (bias, table) = (bias.try_extract_tensor::<f32>()?.1, table.try_extract_tensor::<f16>()?.1);
            require(bias.len() == width && table.len() >= width * 2 * frames)?;
            positions = Some((bias, table));
        }
        let job = HeadWork { simd, qkv, positions, frames, width, size: width / heads };

        let per_head = job.packed_sizes().iter().sum();
        // Panels start on a cache line, so that no vector straddles two.
        scratch.resize(scratch.len().max(heads * per_head + LINE), 0.0);
        let skip = scratch.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        let packed = &mut scratch[skip..][..heads * per_head];
        in_parallel(context, packed.chunks_mut(per_head), |head, packed| job.pack(head, packed))?;

        // One task for each head and block, a head's blocks together so that its panels stay in the cache.
        let mut out = output(context, 0, shape, width)?;
        let blocks = frames.div_ceil(QUERIES);
        let mut tasks: Vec<Vec<&mut [f32]>> =
            (0..heads * blocks).map(|_| Vec::with_capacity(QUERIES)).collect();
        for (index, row) in out.try_extract_tensor_mut::<f32>()?.1.chunks_mut(job.size).enumerate() {
            tasks[index % heads * blocks + index / heads / QUERIES].push(row);
        }
        in_parallel(context, tasks, |task, rows| {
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

        // Each row of scores has a margin on both sides, where position terms for no key land unread.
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
            // Distance `d` is key `d - own` of the block's first query, and one key later for each query after.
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
