//! Keys and values, rounded to 16 bits as rows for the GEMM.
//!
//! Each key and each value has a scale of its own, so its integers do not depend on the tokens after it.

use super::CausalAttention;
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::math::{Math, ROUNDER, largest};
use crate::rounding::{Bits, RowLayout};

/// The positions in one block.
pub(super) const KEYS: usize = 128;
/// The length that a query's weights for one block are scaled to.
pub(super) const WEIGHTS_LENGTH: f32 = 32_000.0;
/// A value's largest channel. A channel's length across a block is at most √128 times this, and that times
/// [`WEIGHTS_LENGTH`] is under 2³¹.
const LARGEST_VALUE: f32 = 5_900.0;

/// The most memory that [`CausalAttention::run_rounded`] takes for one key head of this `size`. `tokens` are those of
/// the past and of all the `sequences`.
pub fn rounded_bytes(size: usize, tokens: usize, sequences: usize) -> usize {
    let words =
        KEYS * (RowLayout::new(Bits::Sixteen, size).stride + 1) + size * Block::layout_of_values().stride;
    // A sequence may begin and end part of the way through a block.
    4 * words * (tokens / KEYS + 2 * sequences)
}

/// One key head's part of some consecutive positions.
#[derive(Clone, Default)]
pub(super) struct Block {
    /// A row for each position.
    pub keys: Buffer<u32>,
    /// A row for each channel, with a number for each position.
    pub values: Buffer<u32>,
    pub value_scales: Vec<f32>,
}

/// All of a call's blocks. Those that lie wholly in the past are shared, and each sequence has its own after them.
pub(super) struct Blocks {
    /// For each head: the shared blocks, and then each sequence's.
    all: Vec<Block>,
    shared: usize,
    own: usize,
    for_each_head: usize,
}

impl Blocks {
    pub fn new(inputs: &CausalAttention, cpu: Cpu) -> Self {
        let (shared, end) = (inputs.past_tokens() / KEYS, inputs.past_tokens() + inputs.tokens);
        let own = end.div_ceil(KEYS) - shared;
        let for_each_head = shared + inputs.sequences() * own;
        let mut all = vec![Block::default(); inputs.heads * for_each_head];
        cpu.each(all.iter_mut().enumerate(), |(index, block), _: &mut ()| {
            let (head, index) = (index / for_each_head, index % for_each_head);
            let (sequence, index) = match index.checked_sub(shared) {
                Some(index) => (index / own, shared + index % own),
                None => (0, index),
            };
            let positions = index * KEYS..end.min((index + 1) * KEYS);
            let pairs = positions.map(|position| inputs.pair(sequence, head, position));
            *block = cpu.form.vectorize(
                #[inline(always)]
                |math| Block::new(math, inputs.size, pairs),
            );
        });
        Self { all, shared, own, for_each_head }
    }

    /// The block from position `index × KEYS` on.
    pub fn get(&self, sequence: usize, head: usize, index: usize) -> &Block {
        let skipped = if index < self.shared { 0 } else { sequence * self.own };
        &self.all[head * self.for_each_head + skipped + index]
    }
}

impl Block {
    pub fn layout_of_values() -> RowLayout {
        RowLayout::new(Bits::Sixteen, KEYS)
    }

    #[inline(always)]
    fn new<'a>(math: Math, size: usize, pairs: impl ExactSizeIterator<Item = [&'a [f32]; 2]>) -> Self {
        let (layout, step) = (RowLayout::new(Bits::Sixteen, size), Self::layout_of_values().stride);
        let (mut keys, mut values) = (Buffer::zeros(pairs.len() * layout.stride), Buffer::zeros(size * step));
        let (mut padded, mut value_scales) = (vec![0.0; layout.width()], Vec::with_capacity(pairs.len()));
        for (position, ([key, value], row)) in pairs.zip(keys.chunks_exact_mut(layout.stride)).enumerate() {
            padded[..size].copy_from_slice(key);
            layout.round(math, false, &padded, 1.0, row);

            let scale = largest(value) / LARGEST_VALUE;
            let inverse = scale.max(f32::MIN_POSITIVE).recip();
            let channels = bytemuck::cast_slice_mut::<u32, u16>(&mut values).chunks_exact_mut(2 * step);
            for (channel, &value) in channels.zip(value) {
                channel[position] = math.mul_add(value, inverse, ROUNDER).to_bits() as u16;
            }
            value_scales.push(scale);
        }
        Self { keys, values, value_scales }
    }
}
