//! From floats to the integers that the GEMM multiplies, with one scale a row, chosen so that no sum can overflow.
//!
//! By the Cauchy-Schwarz inequality, a sum of products is at most the product of the two rows' Euclidean lengths.
//!
//! - In 16 bits, whole rows are scaled to a length at which that fits 32 bits.
//! - In 8 bits, x86 without VNNI is fastest if it keeps *narrow sums*: 16-bit lanes, each of which adds up half of a
//!   [`BLOCK`] of channels before it is widened. So those halves' lengths are limited. That costs weights little, and all
//!   CPUs share them; it costs inputs a quarter of their range, so only such CPUs round their inputs that way.

use crate::math::{Math, ROUNDER, keep_whole, largest};

/// Rows are padded with zeros to a multiple of this many channels.
pub(crate) const PADDING: usize = 64;
/// The channels that two narrow sums share. One has the first two of every four, and the other the rest.
pub(crate) const BLOCK: usize = 32;
/// What is added to an 8-bit weight, since x86 multiplies unsigned bytes by signed ones.
pub(crate) const ZERO: u8 = 128;

/// The longest that half a block may be, of weights and of inputs. Rounding 16 values adds at most 2 to each, and
/// 208 × 157 is under 2¹⁵.
const HALF_BLOCKS: [f32; 2] = [206.0, 155.0];
/// x86 adds two neighbours' products in 16 bits, saturating, and 255 × 128 is the most that fits. Rounding adds at
/// most 1 to a pair of inputs.
const PAIR: f32 = 127.9;
/// The length of a 16-bit row. The root of 2³¹ is 46,340. The rest is room for rounding, in rows of up to 2¹⁸ channels.
const LENGTH: f32 = 46_000.0;

/// The size of the integers that a layer multiplies. The numbers are stored in packed layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bits {
    /// After a Hadamard rotation. About 1% of error in each product.
    Eight = 8,
    /// Nearly exact, and half as fast.
    Sixteen = 16,
}

/// How a rounded row of inputs lies in 32-bit words: its channels, its offsets, padding, and last its scale.
///
/// An offset is what a sum must start from to cancel the weights' [`ZERO`]. Narrow sums have a word for each block,
/// with one in each half. Other 8-bit sums have one for the row.
#[derive(Clone, Copy)]
pub(crate) struct RowLayout {
    pub bits: Bits,
    /// The words that hold channels.
    pub depth: usize,
    /// An odd number of cache lines, so that neighbouring rows do not evict each other.
    pub stride: usize,
}

impl RowLayout {
    pub fn new(bits: Bits, channels: usize) -> Self {
        let padded = channels.next_multiple_of(PADDING);
        let depth = padded * bits as usize / 32;
        let offsets = if bits == Bits::Eight { padded / BLOCK } else { 0 };
        Self { bits, depth, stride: ((depth + offsets + 1).div_ceil(16) | 1) * 16 }
    }

    /// Channels, with their padding.
    pub fn width(self) -> usize {
        self.depth * 32 / self.bits as usize
    }

    /// Rounds one padded row of inputs. What the row stands for is `values` times `factor`.
    #[inline(always)]
    pub fn round(self, math: Math, has_narrow_sums: bool, values: &[f32], factor: f32, row: &mut [u32]) {
        let (channels, rest) = row.split_at_mut(self.depth);
        let scale = match self.bits {
            Bits::Sixteen => to_words(math, values, channels),
            Bits::Eight if has_narrow_sums => {
                let least =
                    (longest_half_block(math, values) / HALF_BLOCKS[1]).max(largest_pair(values) / PAIR);
                let scale = to_bytes(math, values, least, 0, channels);
                block_offsets(channels, rest);
                scale
            }
            Bits::Eight => {
                let scale = to_bytes(math, values, 0.0, 0, channels);
                let mut total = 0;
                for &byte in bytemuck::cast_slice::<u32, i8>(channels) {
                    total += i32::from(byte);
                }
                rest[0] = total.wrapping_mul(-i32::from(ZERO)) as u32;
                scale
            }
        };
        row[self.stride - 1] = (scale * factor).to_bits();
    }

    /// The same for a softmax's weights, whose largest is 1 and whose `squares` have been added up already. The layout
    /// must be of 16 bits. NaN reaches the scale only through `factor`.
    #[inline(always)]
    pub fn round_softmax(self, math: Math, values: &[f32], squares: f32, factor: f32, row: &mut [u32]) {
        let scale = to_words_of_size(math, values, 1.0, squares, &mut row[..self.depth]);
        row[self.stride - 1] = (scale * factor).to_bits();
    }

    #[inline(always)]
    pub fn scale(self, row: &[u32]) -> f32 {
        f32::from_bits(row[self.stride - 1])
    }
}

/// Rounds the padded weights of one output, and gives their scale.
#[inline(always)]
pub(crate) fn round_weights(math: Math, bits: Bits, values: &[f32], out: &mut [u32]) -> f32 {
    match bits {
        Bits::Eight => to_bytes(math, values, longest_half_block(math, values) / HALF_BLOCKS[0], ZERO, out),
        Bits::Sixteen => to_words(math, values, out),
    }
}

#[inline(always)]
fn to_bytes(math: Math, values: &[f32], least_scale: f32, zero: u8, out: &mut [u32]) -> f32 {
    let (scale, inverse) = scale_for(largest(values), 127.0, least_scale);
    let rounder = ROUNDER + f32::from(zero);
    for (byte, &value) in bytemuck::cast_slice_mut::<u32, u8>(out).iter_mut().zip(values) {
        *byte = math.mul_add(value, inverse, rounder).to_bits() as u8;
    }
    scale
}

#[inline(always)]
fn to_words(math: Math, values: &[f32], out: &mut [u32]) -> f32 {
    to_words_of_size(math, values, largest(values), math.dot(values, values), out)
}

#[inline(always)]
fn to_words_of_size(math: Math, values: &[f32], largest: f32, squares: f32, out: &mut [u32]) -> f32 {
    let (scale, inverse) = scale_for(largest, i16::MAX.into(), squares.sqrt() / LENGTH);
    for (word, &value) in bytemuck::cast_slice_mut::<u32, u16>(out).iter_mut().zip(values) {
        *word = math.mul_add(value, inverse, ROUNDER).to_bits() as u16;
    }
    scale
}

/// The scale and its inverse. Both are 0 for a row of zeros. If `largest` is NaN so is the scale, and the row's results.
#[inline(always)]
fn scale_for(largest: f32, range: f32, least: f32) -> (f32, f32) {
    let scale = largest / range;
    let scale = if least > scale { least } else { scale };
    (scale, if scale < f32::MIN_POSITIVE { 0.0 } else { 1.0 / scale })
}

#[inline(always)]
fn longest_half_block(math: Math, values: &[f32]) -> f32 {
    let mut most = 0;
    for block in values.as_chunks::<BLOCK>().0 {
        let mut squares = [0.0; 4];
        for four in block.as_chunks::<4>().0 {
            for lane in 0..4 {
                squares[lane] = math.mul_add(four[lane], four[lane], squares[lane]);
            }
        }
        keep_whole(&squares);
        most = most.max((squares[0] + squares[1]).to_bits()).max((squares[2] + squares[3]).to_bits());
    }
    f32::from_bits(most).sqrt()
}

#[inline(always)]
fn largest_pair(values: &[f32]) -> f32 {
    let mut most = 0;
    for [first, second] in values.as_chunks().0 {
        most = most.max((first + second).abs().to_bits());
    }
    f32::from_bits(most)
}

/// Narrow sums wrap round, so only an offset's low 16 bits matter.
#[inline(always)]
fn block_offsets(channels: &[u32], offsets: &mut [u32]) {
    const EVEN: u32 = 0x00FF_00FF;
    for (block, offset) in channels.as_chunks::<{ BLOCK / 4 }>().0.iter().zip(offsets) {
        // Each half's sum of its bytes, made unsigned. That adds 2¹¹, which vanishes in the product with `ZERO`.
        let mut halves = 0;
        for word in block {
            let unsigned = word ^ 0x8080_8080;
            halves += (unsigned & EVEN) + ((unsigned >> 8) & EVEN);
        }
        keep_whole(&halves);
        let cancelling = |half: u32| u32::from((half as u16).wrapping_mul(u16::from(ZERO).wrapping_neg()));
        *offset = cancelling(halves) | cancelling(halves >> 16) << 16;
    }
}
