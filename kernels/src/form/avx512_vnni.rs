//! AVX-512 with VNNI: Intel's Xeons from Cascade Lake on, and AMD's from Zen 4 on.

use std::arch::x86_64::*;

use pulp::Arch;
use pulp::x86::V4;

use super::tile::{Dot, Wide, in_tiles};
use super::{Kernel, Product};

pub(super) static KERNEL: Kernel = Kernel {
    name: "avx512-vnni",
    detect: || V4::try_new().filter(|_| is_x86_feature_detected!("avx512vnni")).map(Arch::V4),
    has_narrow_sums: false,
    bytes,
    words,
};

#[target_feature(enable = "avx512bw,avx512vnni")]
pub(super) fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Wide<Bytes, 4>>(product) }
}

#[target_feature(enable = "avx512bw,avx512vnni")]
pub(super) fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Wide<Words, 4>>(product) }
}

struct Bytes;

impl Dot for Bytes {
    type Vector = __m512i;
    const HAS_OFFSET: bool = true;

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vnni")]
    unsafe fn add(sums: __m512i, inputs: __m512i, weights: __m512i) -> __m512i {
        _mm512_dpbusd_epi32(sums, weights, inputs)
    }
}

struct Words;

impl Dot for Words {
    type Vector = __m512i;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vnni")]
    unsafe fn add(sums: __m512i, inputs: __m512i, weights: __m512i) -> __m512i {
        _mm512_dpwssd_epi32(sums, weights, inputs)
    }
}
