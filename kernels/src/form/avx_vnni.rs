//! VNNI on 256-bit vectors: Intel's desktop and laptop CPUs from Alder Lake on.

use std::arch::x86_64::*;

use pulp::Arch;
use pulp::x86::V3;

use super::tile::{Dot, Wide, in_tiles};
use super::{Kernel, Product};

pub(super) static KERNEL: Kernel = Kernel {
    name: "avx-vnni",
    detect: || V3::try_new().filter(|_| is_x86_feature_detected!("avxvnni")).map(Arch::V3),
    has_narrow_sums: false,
    bytes,
    words,
};

#[target_feature(enable = "avx2,avxvnni")]
fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Wide<Bytes, 2>>(product) }
}

#[target_feature(enable = "avx2,avxvnni")]
fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Wide<Words, 2>>(product) }
}

struct Bytes;

impl Dot for Bytes {
    type Vector = __m256i;
    const HAS_OFFSET: bool = true;

    #[inline]
    #[target_feature(enable = "avx2,avxvnni")]
    unsafe fn add(sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        _mm256_dpbusd_avx_epi32(sums, weights, inputs)
    }
}

struct Words;

impl Dot for Words {
    type Vector = __m256i;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "avx2,avxvnni")]
    unsafe fn add(sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        _mm256_dpwssd_avx_epi32(sums, weights, inputs)
    }
}
