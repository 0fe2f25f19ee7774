//! SSSE3: x86 before 2013, and virtual machines that hide their host's later instructions.

use std::arch::x86_64::*;

use pulp::Arch;

use super::narrow::narrow_tile;
use super::tile::{Dot, Vector, Wide, in_tiles};
use super::{Kernel, Product};

pub(super) static KERNEL: Kernel = Kernel {
    name: "ssse3",
    detect: || is_x86_feature_detected!("ssse3").then_some(Arch::Scalar),
    has_narrow_sums: true,
    bytes,
    words,
};

#[target_feature(enable = "ssse3")]
fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Narrow>(product) }
}

#[target_feature(enable = "ssse3")]
fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Wide<Words, 2>>(product) }
}

impl Vector for __m128i {
    #[inline]
    #[target_feature(enable = "ssse3")]
    unsafe fn splat(word: u32) -> Self {
        _mm_set1_epi32(word as i32)
    }
}

narrow_tile! {
    vector: __m128i,
    start_row: [r"movd xmm8, [r1\r + rcx]", r"pshufd xmm\r, xmm8, 0", r"pshufd xmm1\r, xmm8, 0"],
    load_weights: [r"movdqu xmm6, [rsi + 64 * \l]", r"movdqu xmm7, [r9 + 64 * \l]"],
    add_products: [
        r"movd xmm8, [r1\r + rax + 4 * \l]", "pshufd xmm8, xmm8, 0",
        "movdqa xmm9, xmm6", "pmaddubsw xmm9, xmm8", r"paddw xmm\r, xmm9",
        "movdqa xmm9, xmm7", "pmaddubsw xmm9, xmm8", r"paddw xmm1\r, xmm9"
    ],
    load_ones: "movdqu xmm9, [r8]",
    widen: [r"pmaddwd xmm\r, xmm9", r"pmaddwd xmm1\r, xmm9"],
    add_earlier: [
        r"movdqu xmm6, [rdi + 256 * \r]", r"paddd xmm\r, xmm6",
        r"movdqu xmm7, [rdi + 256 * \r + 16]", r"paddd xmm1\r, xmm7"
    ],
    store: [r"movdqu [rdi + 256 * \r], xmm\r", r"movdqu [rdi + 256 * \r + 16], xmm1\r"],
}

struct Words;

impl Dot for Words {
    type Vector = __m128i;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "ssse3")]
    unsafe fn add(sums: __m128i, inputs: __m128i, weights: __m128i) -> __m128i {
        _mm_add_epi32(sums, _mm_madd_epi16(inputs, weights))
    }
}
