//! AVX2: Intel's Haswell and later, and AMD's Zen.

use std::arch::x86_64::*;

use pulp::Arch;
use pulp::x86::V3;

use super::narrow::narrow_tile;
use super::tile::{Dot, Vector, Wide, in_tiles};
use super::{Kernel, Product};

pub(super) static KERNEL: Kernel =
    Kernel { name: "avx2", detect: || V3::try_new().map(Arch::V3), has_narrow_sums: true, bytes, words };

#[target_feature(enable = "avx2")]
fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Narrow>(product) }
}

#[target_feature(enable = "avx2")]
fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Wide<Words, 2>>(product) }
}

impl Vector for __m256i {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn splat(word: u32) -> Self {
        _mm256_set1_epi32(word as i32)
    }
}

narrow_tile! {
    vector: __m256i,
    start_row: [r"vpbroadcastd ymm\r, [r1\r + rcx]", r"vmovdqa ymm1\r, ymm\r"],
    load_weights: [r"vmovdqu ymm6, [rsi + 64 * \l]", r"vmovdqu ymm7, [r9 + 64 * \l]"],
    add_products: [
        r"vpbroadcastd ymm8, [r1\r + rax + 4 * \l]",
        "vpmaddubsw ymm9, ymm6, ymm8", r"vpaddw ymm\r, ymm\r, ymm9",
        "vpmaddubsw ymm9, ymm7, ymm8", r"vpaddw ymm1\r, ymm1\r, ymm9"
    ],
    load_ones: "vmovdqu ymm9, [r8]",
    widen: [r"vpmaddwd ymm\r, ymm\r, ymm9", r"vpmaddwd ymm1\r, ymm1\r, ymm9"],
    add_earlier: [r"vpaddd ymm\r, ymm\r, [rdi + 256 * \r]", r"vpaddd ymm1\r, ymm1\r, [rdi + 256 * \r + 32]"],
    store: [r"vmovdqu [rdi + 256 * \r], ymm\r", r"vmovdqu [rdi + 256 * \r + 32], ymm1\r"],
}

struct Words;

impl Dot for Words {
    type Vector = __m256i;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn add(sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        _mm256_add_epi32(sums, _mm256_madd_epi16(inputs, weights))
    }
}
