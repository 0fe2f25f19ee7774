//! NEON, as every 64-bit Arm CPU has it.

use std::arch::aarch64::*;

use pulp::Arch;

use super::tile::{Dot, Vector, Wide, in_tiles};
use super::{Kernel, Product};
use crate::rounding::ZERO;

pub(super) static KERNEL: Kernel =
    Kernel { name: "neon", detect: || Some(Arch::new()), has_narrow_sums: false, bytes, words };

#[target_feature(enable = "neon")]
fn bytes(product: Product) {
    // SAFETY: this function's own features are all that the tile needs.
    unsafe { in_tiles::<Wide<Bytes, 4>>(product) }
}

#[target_feature(enable = "neon")]
pub(super) fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Wide<Words, 4>>(product) }
}

impl Vector for int32x4_t {
    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn splat(word: u32) -> Self {
        vdupq_n_s32(word as i32)
    }
}

/// Arm multiplies bytes of one kind, so the weights get their signs back.
#[inline]
#[target_feature(enable = "neon")]
pub(super) fn signed(weights: int32x4_t) -> int32x4_t {
    veorq_s32(weights, vreinterpretq_s32_u8(vdupq_n_u8(ZERO)))
}

struct Bytes;

impl Dot for Bytes {
    type Vector = int32x4_t;
    const HAS_OFFSET: bool = false;

    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn prepare(weights: int32x4_t) -> int32x4_t {
        signed(weights)
    }

    /// Neither side holds -128, so two products fit 16 bits.
    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn add(sums: int32x4_t, inputs: int32x4_t, weights: int32x4_t) -> int32x4_t {
        let (inputs, weights) = (vreinterpretq_s8_s32(inputs), vreinterpretq_s8_s32(weights));
        let low = vmull_s8(vget_low_s8(inputs), vget_low_s8(weights));
        vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(inputs, weights)))
    }
}

struct Words;

impl Dot for Words {
    type Vector = int32x4_t;
    const HAS_OFFSET: bool = false;

    /// The four columns' first channels, then their second.
    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn prepare(weights: int32x4_t) -> int32x4_t {
        vreinterpretq_s32_s16(vcombine_s16(vmovn_s32(weights), vshrn_n_s32::<16>(weights)))
    }

    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn add(sums: int32x4_t, inputs: int32x4_t, weights: int32x4_t) -> int32x4_t {
        let (inputs, weights) = (vreinterpretq_s16_s32(inputs), vreinterpretq_s16_s32(weights));
        vmlal_high_laneq_s16::<1>(vmlal_laneq_s16::<0>(sums, vget_low_s16(weights), inputs), weights, inputs)
    }
}
