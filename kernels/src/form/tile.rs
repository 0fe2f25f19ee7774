//! The loops of the GEMM that the instruction sets share: blocking for the cache, and a tile of sums in registers.
//!
//! All of it is inlined into a function that is compiled for one instruction set. Every `unsafe fn` here needs a CPU
//! that has the instructions of its type.

use std::ops::Range;

use super::{COLUMNS, Line, PANEL, Product, Sums};
use crate::buffer::prefetch;

/// The most rows in a tile.
pub(super) const ROWS: usize = 6;

/// A register of 32-bit lanes.
pub(super) trait Vector: Copy {
    const LANES: usize = size_of::<Self>() / 4;

    unsafe fn splat(word: u32) -> Self;
}

/// The instructions that add to each 32-bit lane the products of one word of inputs and one of weights.
pub(super) trait Dot {
    type Vector: Vector;
    /// Whether sums start from the row's offset, because the weights are unsigned.
    const HAS_OFFSET: bool;

    /// Done once to weights that several rows meet.
    #[inline(always)]
    unsafe fn prepare(weights: Self::Vector) -> Self::Vector {
        weights
    }

    unsafe fn add(sums: Self::Vector, inputs: Self::Vector, weights: Self::Vector) -> Self::Vector;
}

/// A way to multiply `R` rows by a [`Block`] of a strip.
pub(super) trait Tile {
    /// The columns that it takes at a time.
    const WIDTH: usize;
    /// The lines of weights that every row is multiplied by while they are in the cache. By default 16 KiB, for its first level.
    const CACHED: usize = 256;

    /// Starts to fetch its share of the next block, unless `multiply` does.
    #[inline(always)]
    fn prefetch(operands: &Operands) {
        for column in operands.ahead.columns.clone().step_by(PANEL) {
            for line in operands.ahead.lines.clone() {
                prefetch(operands.weights(line, column));
            }
        }
    }

    /// Adds to the sums, unless the block has the panels' first lines.
    unsafe fn multiply<const R: usize>(operands: Operands, sums: &mut [Sums; R]);
}

/// Some lines of some panels.
#[derive(Clone)]
pub(super) struct Block {
    pub columns: Range<usize>,
    pub lines: Range<usize>,
}

pub(super) struct Operands<'a> {
    /// The first of the tile's rows.
    rows: *const u32,
    pub stride: usize,
    pub depth: usize,
    strip: &'a [Line],
    pub block: Block,
    /// This tile's share of the next block, which may lie in the next strip.
    pub ahead: Block,
}

impl Operands<'_> {
    /// Where a row starts, if the tile has it.
    #[inline(always)]
    pub fn row(&self, row: usize) -> *const u32 {
        self.rows.wrapping_add(row * self.stride)
    }

    /// Word `index` of a row, in every lane. Both must be in range.
    #[inline(always)]
    unsafe fn input<V: Vector>(&self, row: usize, index: usize) -> V {
        // SAFETY: by the caller's promise.
        unsafe { V::splat(*self.row(row).add(index)) }
    }

    /// Where a line's weights lie, from a column on.
    #[inline(always)]
    pub fn weights(&self, line: usize, column: usize) -> *const u32 {
        let line = self.strip.as_ptr().wrapping_add(column / PANEL * self.depth + line);
        line.cast::<u32>().wrapping_add(column % PANEL)
    }
}

/// Where a vector of sums lies. It need not be aligned.
#[inline(always)]
fn slot<V: Vector>(sums: &mut Sums, column: usize) -> *mut V {
    sums[column..column + V::LANES].as_mut_ptr().cast()
}

/// The whole product, by tiles.
#[inline(always)]
pub(super) unsafe fn in_tiles<T: Tile>(Product { rows, stride, depth, strip, sums }: Product) {
    // A block is as narrow and deep as it can be, so that each tile runs long.
    let width = (T::CACHED / depth.next_power_of_two() * PANEL).clamp(T::WIDTH.max(PANEL), COLUMNS);
    // A quarter more than `CACHED` is better than a shallow block at the end.
    let layers = (depth * width / PANEL).div_ceil(T::CACHED + T::CACHED / 4);
    let height = depth.div_ceil(layers).next_multiple_of(16);
    let (across, tiles) = (COLUMNS / width, sums.len().div_ceil(ROWS).max(1));
    let (blocks, share) = (across * depth.div_ceil(height), height.div_ceil(tiles));
    let corner = |block: usize| {
        if block < blocks { (block % across * width, block / across * height) } else { (COLUMNS, 0) }
    };
    for ((column, line), (next_column, next_line)) in
        (0..blocks).map(|block| (corner(block), corner(block + 1)))
    {
        let block = Block { columns: column..column + width, lines: line..depth.min(line + height) };
        for (index, sums) in sums.chunks_mut(ROWS).enumerate() {
            let (rows, first) = (rows[index * ROWS * stride..].as_ptr(), next_line + index * share);
            let ahead = Block { columns: next_column..next_column + width, lines: first..first + share };
            let operands = Operands { rows, stride, depth, strip, block: block.clone(), ahead };
            T::prefetch(&operands);
            // SAFETY: the caller vouches for the CPU, and the product has a row for each of the sums.
            unsafe {
                match sums.len() {
                    1 => T::multiply::<1>(operands, &mut sums.as_chunks_mut().0[0]),
                    2 => T::multiply::<2>(operands, &mut sums.as_chunks_mut().0[0]),
                    3 => T::multiply::<3>(operands, &mut sums.as_chunks_mut().0[0]),
                    4 => T::multiply::<4>(operands, &mut sums.as_chunks_mut().0[0]),
                    5 => T::multiply::<5>(operands, &mut sums.as_chunks_mut().0[0]),
                    _ => T::multiply::<ROWS>(operands, &mut sums.as_chunks_mut().0[0]),
                }
            }
        }
    }
}

/// A tile of 32-bit sums, `N` vectors wide.
pub(super) struct Wide<D, const N: usize>(D);

impl<D: Dot, const N: usize> Tile for Wide<D, N> {
    const WIDTH: usize = N * D::Vector::LANES;

    #[inline(always)]
    unsafe fn multiply<const R: usize>(operands: Operands, sums: &mut [Sums; R]) {
        let lanes = D::Vector::LANES;
        for first in operands.block.columns.clone().step_by(Self::WIDTH) {
            // SAFETY: the caller vouches for the CPU and for `R` rows. An 8-bit row's offset follows its channels.
            unsafe {
                let mut tile = [[D::Vector::splat(0); N]; R];
                for (row, tile) in tile.iter_mut().enumerate() {
                    for (index, vector) in tile.iter_mut().enumerate() {
                        if operands.block.lines.start > 0 {
                            *vector =
                                slot::<D::Vector>(&mut sums[row], first + index * lanes).read_unaligned();
                        } else if D::HAS_OFFSET {
                            *vector = operands.input(row, operands.depth);
                        }
                    }
                }
                for line in operands.block.lines.clone() {
                    let mut weights = [D::Vector::splat(0); N];
                    for (index, vector) in weights.iter_mut().enumerate() {
                        *vector = D::prepare(
                            operands
                                .weights(line, first + index * lanes)
                                .cast::<D::Vector>()
                                .read_unaligned(),
                        );
                    }
                    for (row, tile) in tile.iter_mut().enumerate() {
                        let inputs = operands.input(row, line);
                        for (vector, &weights) in tile.iter_mut().zip(&weights) {
                            *vector = D::add(*vector, inputs, weights);
                        }
                    }
                }
                for (tile, sums) in tile.iter().zip(&mut *sums) {
                    for (index, &vector) in tile.iter().enumerate() {
                        slot::<D::Vector>(sums, first + index * lanes).write_unaligned(vector);
                    }
                }
            }
        }
    }
}
