//! The 8-bit tile for x86 without VNNI.
//!
//! The usual way takes `pmaddubsw`, `pmaddwd` and `paddd` for each vector of products, and two of those need a
//! multiplier. Keeping the sums in 16 bits takes `pmaddubsw` and `paddw`, with the other two only once a block.
//! `rounding` sees to it that they fit.
//!
//! It is in assembly because it needs every register. Left to the compiler, it ran at three quarters of the speed.

/// What `pmaddwd` multiplies two narrow sums by, to add them.
pub(super) static ONES: [i16; 32] = [1; 32];

/// Defines `Narrow`, a tile that is two vectors wide, from one instruction set's way of taking each step.
///
/// In those, `\r` is the row, whose address is in `r1\r` and whose sums are in vectors `\r` and `1\r`, and `\l` is the
/// line within a block. The weights for the two vectors are at `rsi` and `r9`. Vectors 6 to 9 are free.
macro_rules! narrow_tile {
    (
        vector: $vector:ty,
        start_row: [$($start:literal),+],
        load_weights: [$($load:literal),+],
        add_products: [$($multiply:literal),+],
        load_ones: $ones:literal,
        widen: [$($widen:literal),+],
        add_earlier: [$($add:literal),+],
        store: [$($store:literal),+],
    ) => {
        struct Narrow;

        impl $crate::form::tile::Tile for Narrow {
            const WIDTH: usize = 2 * size_of::<$vector>() / 4;

            #[inline(always)]
            unsafe fn multiply<const R: usize>(
                operands: $crate::form::tile::Operands,
                sums: &mut [$crate::form::Sums; R],
            ) {
                const LINES: usize = $crate::rounding::BLOCK / 4;
                let $crate::form::tile::Block { columns, lines } = operands.block.clone();
                for first in columns.step_by(Self::WIDTH) {
                    // SAFETY: the caller vouches for the CPU and for `R` rows, and no other row is read. There are whole
                    // blocks, and each has an offset after the row's channels.
                    unsafe {
                        std::arch::asm!(
                            "2:",
                            ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}", $($start,)+ ".endif", ".endr",
                            ".irp l, 0, 1, 2, 3, 4, 5, 6, 7",
                            $($load,)+
                            ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}", $($multiply,)+ ".endif", ".endr",
                            ".endr",
                            $ones,
                            ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}", $($widen,)+ ".endif", ".endr",
                            // The registers are full, so the wide sums stay in memory. The first block has none to add to.
                            "test rax, rax",
                            "jz 3f",
                            ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}", $($add,)+ ".endif", ".endr",
                            "3:",
                            ".irp r, 0, 1, 2, 3, 4, 5", r".if \r < {rows}", $($store,)+ ".endif", ".endr",
                            "add rsi, 8 * 64",
                            "add r9, 8 * 64",
                            "add rcx, 4",
                            "add rax, 8 * 4",
                            "cmp rax, rdx",
                            "jb 2b",
                            rows = const R,
                            // In bytes along a row: the block's channels, where they end, and its offsets.
                            inout("rax") 4 * lines.start => _,
                            in("rdx") 4 * lines.end,
                            inout("rcx") 4 * (operands.depth + lines.start / LINES) => _,
                            inout("rsi") operands.weights(lines.start, first) => _,
                            inout("r9") operands.weights(lines.start, first + Self::WIDTH / 2) => _,
                            // The rows of sums are 256 bytes apart.
                            in("rdi") sums.as_mut_ptr().cast::<i32>().add(first),
                            in("r8") &raw const $crate::form::narrow::ONES,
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
    };
}
pub(super) use narrow_tile;
