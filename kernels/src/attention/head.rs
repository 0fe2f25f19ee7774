//! One head's attention for a block of queries, whose scores stay in the cache from the first product to the last.

use crate::activation::{Add, Replace};
use crate::buffer::Buffer;
use crate::form::{COLUMNS, Form};
use crate::linear::{Layer, Scratch};
use crate::math::{LANES, Math, greatest, total};

/// Queries in one block.
pub(super) const QUERIES: usize = 48;
/// Positions are added a whole strip at a time, so some fall before a row's first key or after its last. Each row of
/// scores has this much room on both sides to take them.
const MARGIN: usize = QUERIES + COLUMNS;
/// A weight this far below the greatest, in its logarithm, rounds to zero. Its square is not yet subnormal.
const NEGLIGIBLE: f32 = -30.0;

pub(super) struct Head<'a> {
    pub form: Form,
    pub keys: Layer<'a>,
    pub positions: Option<Layer<'a>>,
    pub values: Layer<'a>,
}

#[derive(Default)]
pub(super) struct HeadScratch {
    layer: Scratch,
    rounded: Buffer<u32>,
    scores: Buffer<f32>,
}

impl Head<'_> {
    /// Fills a row of `out` for each of the queries, which are those from frame `first` on.
    pub fn attend(&self, first: usize, queries: &[f32], out: &mut [&mut [f32]], scratch: &mut HeadScratch) {
        let (form, rows, frames) = (self.form, out.len(), self.keys.shape.outputs);
        let (layout, step) = (self.values.shape.row(), self.values.shape.row().width() + MARGIN);
        let scores = scratch.scores.reuse(MARGIN + rows * step);

        let rounded = scratch.rounded.reuse(rows * self.keys.shape.row().stride);
        self.keys.round(form, queries, rounded, &mut scratch.layer);
        for strip in 0..self.keys.shape.strips() {
            self.keys.multiply_strip::<Replace, _>(
                form,
                (rounded, strip),
                &mut scratch.layer,
                scores,
                |scores, row| &mut scores[MARGIN + row * step + strip * COLUMNS..],
            );
        }
        if let Some(table) = &self.positions {
            let rounded = scratch.rounded.reuse(rows * table.shape.row().stride);
            table.round(form, queries, rounded, &mut scratch.layer);
            // This is the rel-shift. The table's columns are distances, and the scores' columns are keys. Distance `d`
            // belongs to key `d - own` for the block's first query, and to one key later for each query after it.
            // Writing the product's rows `step + 1` apart makes that shift, with no copy.
            let own = table.shape.outputs / 2 - 1 - first;
            for strip in (own + 1 - rows) / COLUMNS..(own + frames).div_ceil(COLUMNS) {
                table.multiply_strip::<Add, _>(
                    form,
                    (rounded, strip),
                    &mut scratch.layer,
                    scores,
                    |scores, row| &mut scores[MARGIN + row * (step + 1) + strip * COLUMNS - own..],
                );
            }
        }

        let rounded = scratch.rounded.reuse(rows * layout.stride);
        form.vectorize(
            #[inline(always)]
            |math| {
                for (row, rounded) in scores[MARGIN..].chunks_mut(step).zip(rounded.chunks_mut(layout.stride))
                {
                    let (most, weights) = (greatest(&row[..frames]), &mut row[..layout.width()]);
                    weights[frames..].fill(f32::NEG_INFINITY);
                    let [sum, squares] = weigh(math, weights, most);
                    layout.round_softmax(math, weights, squares, sum.recip(), rounded);
                }
            },
        );
        for strip in 0..self.values.shape.strips() {
            self.values.multiply_strip::<Replace, _>(
                form,
                (rounded, strip),
                &mut scratch.layer,
                out,
                |out, row| &mut out[row][strip * COLUMNS..],
            );
        }
    }
}

/// Turns scores into weights, of which the greatest is 1, and gives their sum and that of their squares. The number of
/// scores is a multiple of [`LANES`].
#[inline(always)]
fn weigh(math: Math, scores: &mut [f32], most: f32) -> [f32; 2] {
    let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
    for scores in scores.as_chunks_mut::<LANES>().0 {
        for lane in 0..LANES {
            let below = scores[lane] - most;
            let weight = math.exp_in_range(if below < NEGLIGIBLE { NEGLIGIBLE } else { below });
            scores[lane] = weight;
            sums[lane] += weight;
            squares[lane] = math.mul_add(weight, weight, squares[lane]);
        }
    }
    [total(sums), total(squares)]
}
