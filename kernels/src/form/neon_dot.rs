//! NEON with dot products: Apple's CPUs, Graviton 2 and later, and the Raspberry Pi 5.

use std::arch::aarch64::int32x4_t;
use std::arch::{asm, is_aarch64_feature_detected};

use pulp::Arch;

use super::tile::{Dot, Wide, in_tiles};
use super::{Kernel, Product, neon};

pub(super) static KERNEL: Kernel = Kernel {
    name: "neon-dot",
    detect: || is_aarch64_feature_detected!("dotprod").then(Arch::new),
    has_narrow_sums: false,
    bytes,
    words: neon::words,
};

#[target_feature(enable = "neon,dotprod")]
fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Wide<Bytes, 4>>(product) }
}

struct Bytes;

impl Dot for Bytes {
    type Vector = int32x4_t;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn prepare(weights: int32x4_t) -> int32x4_t {
        neon::signed(weights)
    }

    #[inline]
    #[target_feature(enable = "neon,dotprod")]
    unsafe fn add(mut sums: int32x4_t, inputs: int32x4_t, weights: int32x4_t) -> int32x4_t {
        // SAFETY: it touches only these registers. Its intrinsic is not yet stable.
        unsafe {
            asm!(
                "sdot {:v}.4s, {:v}.16b, {:v}.16b",
                inout(vreg) sums, in(vreg) inputs, in(vreg) weights,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }
}
