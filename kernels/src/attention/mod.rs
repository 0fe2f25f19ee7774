//! Self-attention over one sequence, with or without Transformer-XL's relative positions.
//!
//! Each head's keys, positions and values are packed as linear layers. Scores are 8-bit products. Values are weighted in
//! 16 bits: most heads spread their weights so thinly that 8 bits would round the many small ones away.

mod head;
#[cfg(test)]
mod tests;

use self::head::{Head, QUERIES};
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::form::Form;
use crate::linear::{Dense, Layer};
use crate::math::{column_means, subtract, transposed};
use crate::rounding::Bits;

/// Every head's table of relative positions, packed.
pub struct Positions<'a>(Vec<Layer<'a>>);

impl<'a> Positions<'a> {
    /// `table` is `[2 × reach, width]`. Its row `r` is for a key `r - (reach - 1)` frames after its query, to which
    /// `bias`, `[width]`, is added first. `sample` is some typical input of [`Attention`], or none.
    pub fn pack(form: Form, table: &[f32], bias: &[f32], heads: usize, sample: &[f32]) -> Vec<u32> {
        let (width, size) = (bias.len(), bias.len() / heads);
        let head = |head: usize| {
            let table = centred(form, columns(table, width, head * size, size), size).0;
            let dot = |row: &[f32]| row.iter().zip(&bias[head * size..]).map(|(a, b)| a * b).sum();
            let (biases, queries): (Vec<_>, _) =
                (table.chunks(size).map(dot).collect(), columns(sample, 3 * width, head * size, size));
            Dense::new(&table, &biases).pack(form, Bits::Eight, &queries).to_vec()
        };
        (0..heads).flat_map(head).collect()
    }

    /// `None` unless the words are tables for heads of this `size`, which reach so many `frames`.
    pub fn read(mut words: &'a [u32], heads: usize, size: usize, frames: usize) -> Option<Self> {
        let fits = |table: &Layer| table.shape.inputs == size && table.shape.outputs / 2 >= frames;
        (0..heads).map(|_| Layer::read(&mut words).filter(fits)).collect::<Option<_>>().map(Self)
    }
}

/// The inputs of self-attention.
pub struct Attention<'a> {
    /// `[frames, 3 × width]`: queries, which are already scaled, keys and values. There is at least one frame,
    /// and at most [`WIDEST`](crate::linear::WIDEST).
    pub qkv: &'a [f32],
    /// What a key's distance from its query adds to its score.
    pub positions: Option<Positions<'a>>,
    /// The channels of all heads.
    pub width: usize,
    /// How many heads there are.
    pub heads: usize,
}

impl Attention<'_> {
    /// Fills `out`, `[frames, width]`.
    pub fn run(&self, cpu: Cpu, out: &mut [f32]) {
        let (form, size, frames) = (cpu.form, self.width / self.heads, out.len() / self.width);
        let mut packed = vec![Buffer::default(); 2 * self.heads];
        cpu.each(packed.iter_mut().enumerate(), |(index, words), _: &mut ()| {
            let head = index % self.heads;
            *words = if index < self.heads { self.keys(form, head) } else { self.values(form, head) };
        });
        let layer = |index: usize| Layer::read(&mut &*packed[index]).expect("it has just been packed");

        // A head's blocks follow each other, so that its layers stay in the cache.
        let blocks = frames.div_ceil(QUERIES);
        let mut tasks: Vec<Vec<&mut [f32]>> = Vec::new();
        tasks.resize_with(self.heads * blocks, || Vec::with_capacity(QUERIES));
        for (index, row) in out.chunks_mut(size).enumerate() {
            tasks[index % self.heads * blocks + index / self.heads / QUERIES].push(row);
        }
        cpu.each(tasks.into_iter().enumerate(), |(task, mut out), scratch| {
            let (index, first) = (task / blocks, task % blocks * QUERIES);
            let positions = self.positions.as_ref().map(|tables| tables.0[index]);
            let head = Head { form, keys: layer(index), positions, values: layer(self.heads + index) };
            let rows = &self.qkv[first * 3 * self.width..][..out.len() * 3 * self.width];
            head.attend(first, &columns(rows, 3 * self.width, index * size, size), &mut out, scratch);
        });
    }

    /// The layer from a query to its scores.
    fn keys(&self, form: Form, head: usize) -> Buffer<u32> {
        /// One query in so many is enough to tell their mean.
        const SAMPLED: usize = 8;
        let size = self.width / self.heads;
        let keys = centred(form, self.part(1, head, 1), size).0;
        Dense::new(&keys, &vec![0.0; keys.len() / size]).pack(form, Bits::Eight, &self.part(0, head, SAMPLED))
    }

    /// The layer from a query's weights to its output.
    fn values(&self, form: Form, head: usize) -> Buffer<u32> {
        let size = self.width / self.heads;
        let (values, means) = centred(form, self.part(2, head, 1), size);
        Dense::new(&transposed(&values, size), &means).pack(form, Bits::Sixteen, &[])
    }

    /// One head's queries (part 0), keys (1) or values (2), from one frame in `every`.
    fn part(&self, part: usize, head: usize, every: usize) -> Vec<f32> {
        let size = self.width / self.heads;
        columns(self.qkv, every * 3 * self.width, part * self.width + head * size, size)
    }
}

fn columns(matrix: &[f32], width: usize, first: usize, count: usize) -> Vec<f32> {
    matrix.chunks(width).map(|row| &row[first..][..count]).collect::<Vec<_>>().concat()
}

/// The rows less their mean, and that mean. What all keys have in common moves all of a query's scores alike, which
/// the softmax ignores; what all values have in common comes through it unchanged. So neither need be rounded.
fn centred(form: Form, mut matrix: Vec<f32>, width: usize) -> (Vec<f32>, Vec<f32>) {
    form.vectorize(
        #[inline(always)]
        |_| {
            let means = column_means(&matrix, width);
            subtract(&mut matrix, &means);
            (matrix, means)
        },
    )
}
