//! AVX-512 without VNNI: Intel's Skylake Xeons.

use std::arch::x86_64::*;

use pulp::Arch;
use pulp::x86::V4;

use super::narrow::narrow_tile;
use super::tile::{Dot, Vector, Wide, in_tiles};
use super::{Kernel, Product};

pub(super) static KERNEL: Kernel =
    Kernel { name: "avx512", detect: || V4::try_new().map(Arch::V4), has_narrow_sums: true, bytes, words };

#[target_feature(enable = "avx512bw")]
fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Narrow>(product) }
}

#[target_feature(enable = "avx512bw")]
fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Wide<Words, 4>>(product) }
}

impl Vector for __m512i {
    #[inline]
    #[target_feature(enable = "avx512bw")]
    unsafe fn splat(word: u32) -> Self {
        _mm512_set1_epi32(word as i32)
    }
}

narrow_tile! {
    vector: __m512i,
    start_row: [r"vpbroadcastd zmm\r, [r1\r + rcx]", r"vmovdqa64 zmm1\r, zmm\r"],
    load_weights: [r"vmovdqu64 zmm6, [rsi + 64 * \l]", r"vmovdqu64 zmm7, [r9 + 64 * \l]"],
    add_products: [
        r"vpbroadcastd zmm8, [r1\r + rax + 4 * \l]",
        "vpmaddubsw zmm9, zmm6, zmm8", r"vpaddw zmm\r, zmm\r, zmm9",
        "vpmaddubsw zmm9, zmm7, zmm8", r"vpaddw zmm1\r, zmm1\r, zmm9"
    ],
    load_ones: "vmovdqu64 zmm9, [r8]",
    widen: [r"vpmaddwd zmm\r, zmm\r, zmm9", r"vpmaddwd zmm1\r, zmm1\r, zmm9"],
    add_earlier: [r"vpaddd zmm\r, zmm\r, [rdi + 256 * \r]", r"vpaddd zmm1\r, zmm1\r, [rdi + 256 * \r + 64]"],
    store: [r"vmovdqu64 [rdi + 256 * \r], zmm\r", r"vmovdqu64 [rdi + 256 * \r + 64], zmm1\r"],
}

struct Words;

impl Dot for Words {
    type Vector = __m512i;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "avx512bw")]
    unsafe fn add(sums: __m512i, inputs: __m512i, weights: __m512i) -> __m512i {
        _mm512_add_epi32(sums, _mm512_madd_epi16(inputs, weights))
    }
}
