//! AVX-512 with VNNI: Intel's Xeons from Cascade Lake on, and AMD's from Zen 4 on.

use pulp::Arch;
use pulp::x86::V4;

use super::tile::{Operands, Tile, in_tiles};
use super::{COLUMNS, Kernel, Line, Product, Sums};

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
    unsafe { in_tiles::<Whole<8>>(product) }
}

#[target_feature(enable = "avx512bw,avx512vnni")]
pub(super) fn words(product: Product) {
    // SAFETY: as above.
    unsafe { in_tiles::<Whole<16>>(product) }
}

/// A tile as wide as the strip, for integers of so many `BITS`. It is in assembly, since the compiler runs out of
/// registers when it unrolls the loop.
struct Whole<const BITS: usize>;

/// [`Whole`]'s instructions. Each row is given with its address, and with the vector that holds its sums for each panel.
macro_rules! whole_tile {
    ($({$row:literal, $address:literal, $($panel:literal: $sums:literal),+})+; $($operands:tt)+) => {
        std::arch::asm!(
            "test {offset}, {offset}",
            "jnz 2f",
            $(
                concat!(".if ", $row, " < {rows}"),
                $(concat!("vmovdqu64 ", $sums, ", [{sums} + 256 * ", $row, " + 64 * ", $panel, "]"),)+
                ".endif",
            )+
            "jmp 3f",
            "2:",
            // Only the first block has an `offset`: where, after its channels, a row has what 8-bit sums start from.
            "add {upper}, {offset}", "add {lower}, {offset}",
            $(
                concat!(".if ", $row, " < {rows}"),
                ".if {bits} == 8", concat!("vpbroadcastd zmm4, [", $address, "]"),
                ".else", "vpxor xmm4, xmm4, xmm4", ".endif",
                $(concat!("vmovdqa64 ", $sums, ", zmm4"),)+
                ".endif",
            )+
            "sub {upper}, {offset}", "sub {lower}, {offset}",
            "3:",
            "prefetcht1 [{ahead}]", "prefetcht1 [{ahead} + {panel}]",
            "prefetcht1 [{ahead} + 2 * {panel}]", "prefetcht1 [{ahead} + {last_panel}]",
            r".irp line, 0, 1, 2, 3",
            r"vmovdqu64 zmm0, [{weights} + 64 * \line]",
            r"vmovdqu64 zmm1, [{weights} + {panel} + 64 * \line]",
            r"vmovdqu64 zmm2, [{weights} + 2 * {panel} + 64 * \line]",
            r"vmovdqu64 zmm3, [{weights} + {last_panel} + 64 * \line]",
            $(
                concat!(".if ", $row, " < {rows}"),
                concat!("vpbroadcastd zmm4, [", $address, r" + 4 * \line]"),
                ".if {bits} == 8", $(concat!("vpdpbusd ", $sums, ", zmm", $panel, ", zmm4"),)+
                ".else", $(concat!("vpdpwssd ", $sums, ", zmm", $panel, ", zmm4"),)+ ".endif",
                ".endif",
            )+
            ".endr",
            "add {ahead}, {pace}", "add {weights}, 4 * 64", "add {upper}, 4 * 4", "add {lower}, 4 * 4",
            "cmp {upper}, {end}",
            "jb 3b",
            $(
                concat!(".if ", $row, " < {rows}"),
                $(concat!("vmovdqu64 [{sums} + 256 * ", $row, " + 64 * ", $panel, "], ", $sums),)+
                ".endif",
            )+
            $($operands)+
        )
    };
}

impl<const BITS: usize> Tile for Whole<BITS> {
    const WIDTH: usize = COLUMNS;
    /// The second-level cache can keep up with so wide a tile. Blocks of 256 KiB let it store its sums seldom.
    const CACHED: usize = 4096;

    /// Many prefetches at once would stall the core, so the loop has one for each panel in every turn.
    #[inline(always)]
    fn prefetch(_: &Operands) {}

    #[inline(always)]
    unsafe fn multiply<const R: usize>(operands: Operands, sums: &mut [Sums; R]) {
        const LINE: usize = size_of::<Line>();
        let (lines, ahead) = (&operands.block.lines, &operands.ahead);
        // The bytes by which the prefetches move on in a turn of four lines. With under four tiles, the CPU fetches the rest.
        let pace = (4 * LINE * ahead.lines.len()).div_ceil(lines.len()).min(LINE);
        // SAFETY: the caller vouches for the CPU and for `R` rows, and no other row is read. A block has a multiple of 16
        // lines.
        unsafe {
            whole_tile!(
                {0, "{upper}", 0: "zmm8", 1: "zmm9", 2: "zmm10", 3: "zmm11"}
                {1, "{upper} + {stride}", 0: "zmm12", 1: "zmm13", 2: "zmm14", 3: "zmm15"}
                {2, "{upper} + 2 * {stride}", 0: "zmm16", 1: "zmm17", 2: "zmm18", 3: "zmm19"}
                {3, "{lower}", 0: "zmm20", 1: "zmm21", 2: "zmm22", 3: "zmm23"}
                {4, "{lower} + {stride}", 0: "zmm24", 1: "zmm25", 2: "zmm26", 3: "zmm27"}
                {5, "{lower} + 2 * {stride}", 0: "zmm28", 1: "zmm29", 2: "zmm30", 3: "zmm31"};
                rows = const R,
                bits = const BITS,
                offset = in(reg) if lines.start == 0 { 4 * operands.depth } else { 0 },
                upper = inout(reg) operands.row(0).wrapping_add(lines.start) => _,
                lower = inout(reg) operands.row(3).wrapping_add(lines.start) => _,
                end = in(reg) operands.row(0).wrapping_add(lines.end),
                stride = in(reg) 4 * operands.stride,
                weights = inout(reg) operands.weights(lines.start, 0) => _,
                panel = in(reg) LINE * operands.depth,
                last_panel = in(reg) 3 * LINE * operands.depth,
                ahead = inout(reg) operands.weights(ahead.lines.start, ahead.columns.start) => _,
                pace = in(reg) pace,
                sums = in(reg) sums.as_mut_ptr(),
                out("zmm0") _, out("zmm1") _, out("zmm2") _, out("zmm3") _, out("zmm4") _,
                out("zmm8") _, out("zmm9") _, out("zmm10") _, out("zmm11") _,
                out("zmm12") _, out("zmm13") _, out("zmm14") _, out("zmm15") _,
                out("zmm16") _, out("zmm17") _, out("zmm18") _, out("zmm19") _,
                out("zmm20") _, out("zmm21") _, out("zmm22") _, out("zmm23") _,
                out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _,
                out("zmm28") _, out("zmm29") _, out("zmm30") _, out("zmm31") _,
                options(nostack),
            );
        }
    }
}
