//! AVX2: Intel's Haswell and later, and AMD's Zen.

use std::arch::x86_64::*;

use pulp::Arch;
use pulp::x86::V3;

use super::narrow::narrow_tile;
use super::tile::{Block, Operands, Tile, Vector, in_tiles};
use super::{Kernel, PANEL, Product, Sums};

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
    unsafe { in_tiles::<Words>(product) }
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
        // Zen 3 is 5% faster with the two products side by side.
        "vpmaddubsw ymm9, ymm6, ymm8", "vpmaddubsw ymm8, ymm7, ymm8",
        r"vpaddw ymm\r, ymm\r, ymm9", r"vpaddw ymm1\r, ymm1\r, ymm8"
    ],
    load_ones: "vmovdqu ymm9, [r8]",
    widen: [r"vpmaddwd ymm\r, ymm\r, ymm9", r"vpmaddwd ymm1\r, ymm1\r, ymm9"],
    add_earlier: [r"vpaddd ymm\r, ymm\r, [rdi + 256 * \r]", r"vpaddd ymm1\r, ymm1\r, [rdi + 256 * \r + 32]"],
    store: [r"vmovdqu [rdi + 256 * \r], ymm\r", r"vmovdqu [rdi + 256 * \r + 32], ymm1\r"],
}

/// The 16-bit tile. In assembly, as the narrow one is, since the compiler's loop spends a seventh of its instructions
/// on addresses.
struct Words;

impl Tile for Words {
    const WIDTH: usize = PANEL;

    #[inline(always)]
    unsafe fn multiply<const R: usize>(operands: Operands, sums: &mut [Sums; R]) {
        let Block { columns, lines } = operands.block.clone();
        for first in columns.step_by(PANEL) {
            // SAFETY: the caller vouches for the CPU and for `R` rows, and no other row is read. A block has a multiple
            // of 16 lines.
            unsafe {
                // Row `\r` is at `r1\r`, and its sums are in vectors `\r` and `1\r`. `\l` is the line.
                std::arch::asm!(
                    ".irp r, 0, 1, 2, 3, 4, 5", r"vpxor xmm\r, xmm\r, xmm\r", r"vpxor xmm1\r, xmm1\r, xmm1\r", ".endr",
                    "test rax, rax",
                    "jz 2f",
                    ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}",
                    r"vmovdqu ymm\r, [rdi + 256 * \r]", r"vmovdqu ymm1\r, [rdi + 256 * \r + 32]",
                    ".endif", ".endr",
                    "2:",
                    ".irp l, 0, 1, 2, 3",
                    r"vmovdqu ymm6, [rsi + 64 * \l]", r"vmovdqu ymm7, [rsi + 64 * \l + 32]",
                    ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}",
                    r"vpbroadcastd ymm8, [r1\r + rax + 4 * \l]",
                    "vpmaddwd ymm9, ymm6, ymm8", "vpmaddwd ymm8, ymm7, ymm8",
                    r"vpaddd ymm\r, ymm\r, ymm9", r"vpaddd ymm1\r, ymm1\r, ymm8",
                    ".endif", ".endr",
                    ".endr",
                    "add rsi, 4 * 64",
                    "add rax, 4 * 4",
                    "cmp rax, rdx",
                    "jb 2b",
                    ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}",
                    r"vmovdqu [rdi + 256 * \r], ymm\r", r"vmovdqu [rdi + 256 * \r + 32], ymm1\r",
                    ".endif", ".endr",
                    rows = const R,
                    inout("rax") 4 * lines.start => _,
                    in("rdx") 4 * lines.end,
                    inout("rsi") operands.weights(lines.start, first) => _,
                    in("rdi") sums.as_mut_ptr().cast::<i32>().add(first),
                    in("r10") operands.row(0), in("r11") operands.row(1), in("r12") operands.row(2),
                    in("r13") operands.row(3), in("r14") operands.row(4), in("r15") operands.row(5),
                    out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
                    out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
                    out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                    out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
                    options(nostack),
                );
            }
        }
    }
}
