//! Our own CPU kernels. They take slices, and know nothing of the runtime that calls them.
//!
//! The runtime does the large 8-bit products; these do the work around them in one pass over memory, where its
//! standard operators would take five or six. Matrices are row-major. A kernel trusts the lengths that it is given,
//! and may panic if they do not fit.

mod activation;
pub(super) mod attention;
pub(super) mod causal;
pub(super) mod depthwise;
pub(crate) mod few_rows;
pub(super) mod int16;
pub(super) mod int8;
mod product;
mod rotation;
mod threads;

use std::ops::Range;

pub(crate) use self::activation::Activation;
pub(super) use self::rotation::Rotation;
pub(super) use self::threads::Threads;

/// Rows in one task of a row-wise kernel.
const BAND: usize = 32;

/// Where band number `index` lies in a matrix of `width` columns. It has `rows` rows, since the last may be short.
fn band(index: usize, rows: usize, width: usize) -> Range<usize> {
    index * BAND * width..(index * BAND + rows) * width
}

/// Compiles a block once for each vector width and runs the widest that this CPU has. What the block calls
/// must be `#[inline(always)]` to gain from it.
macro_rules! vectorized {
    ($block:block) => {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || $block,
        )
    };
}
use vectorized;
