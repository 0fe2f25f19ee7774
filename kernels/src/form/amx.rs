//! AMX: Intel's Xeons from Sapphire Rapids on. It takes sixteen rows of bytes at a time. VNNI does the rows that are
//! left over, and the 16-bit products.

use std::arch::asm;
use std::arch::x86_64::__cpuid_count;

use pulp::Arch;

use super::{COLUMNS, Kernel, Line, Product, Sums, avx512_vnni};

pub(super) static KERNEL: Kernel =
    Kernel { name: "amx", detect, has_narrow_sums: false, bytes, words: avx512_vnni::words };

/// A tile register has this many rows, of this many words.
const SIDE: usize = 16;

/// Palette 1, with all eight registers at their full size.
#[repr(C, align(64))]
struct Config {
    palette: [u8; 16],
    bytes_in_a_row: [u16; 16],
    rows: [u8; 16],
}

static CONFIG: Config = Config {
    palette: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    bytes_in_a_row: [64, 64, 64, 64, 64, 64, 64, 64, 0, 0, 0, 0, 0, 0, 0, 0],
    rows: [16, 16, 16, 16, 16, 16, 16, 16, 0, 0, 0, 0, 0, 0, 0, 0],
};

fn detect() -> Option<Arch> {
    const TILE_AND_INT8: u32 = 0b11 << 24;
    const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
    const XFEATURE_XTILEDATA: libc::c_long = 18;
    let vectors = (avx512_vnni::KERNEL.detect)()?;
    // SAFETY: a CPU with AVX-512 has that leaf. Linux saves the tile registers only for a process that has asked.
    let is_usable = unsafe {
        __cpuid_count(7, 0).edx & TILE_AND_INT8 == TILE_AND_INT8
            && libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) == 0
    };
    // SAFETY: it has just been found usable.
    (is_usable && unsafe { agrees_with_vnni() }).then_some(vectors)
}

/// This form has run only on an emulator, so a real CPU must first give one tile's sums as VNNI does.
unsafe fn agrees_with_vnni() -> bool {
    let (depth, stride) = (2 * SIDE, 3 * SIDE);
    let words: Vec<_> = (1..=(depth * COLUMNS) as u32).map(|at| at.wrapping_mul(0x9E37_79B9)).collect();
    let [ours, theirs] = [bytes, avx512_vnni::bytes].map(|multiply: unsafe fn(Product)| {
        let (rows, strip, mut sums) = (&words[..SIDE * stride], words.as_chunks().0, [[0; COLUMNS]; SIDE]);
        // SAFETY: the caller vouches for the CPU, and the lengths agree.
        unsafe { multiply(Product { rows, stride, depth, strip, sums: &mut sums }) };
        sums
    });
    ours == theirs
}

#[target_feature(enable = "avx512bw,avx512vnni")]
unsafe fn bytes(Product { rows, stride, depth, strip, sums }: Product) {
    let (tiles, rest) = sums.as_chunks_mut::<SIDE>();
    let (tiled_rows, other_rows) = rows.split_at(tiles.len() * SIDE * stride);
    avx512_vnni::bytes(Product { rows: other_rows, stride, depth, strip, sums: rest });
    if tiles.is_empty() {
        return;
    }
    // SAFETY: the caller vouches for the CPU. Nothing else on this thread uses the tile registers before their release.
    unsafe {
        asm!("ldtilecfg [{}]", in(reg) &CONFIG, options(nostack, readonly, preserves_flags));
        for (rows, sums) in tiled_rows.chunks(SIDE * stride).zip(&mut *tiles) {
            multiply(rows, stride, depth, strip, sums);
        }
        asm!("tilerelease", options(nostack, nomem, preserves_flags));
    }
    for (row, sums) in tiled_rows.chunks(stride).zip(tiles.as_flattened_mut()) {
        sums.iter_mut().for_each(|sum| *sum = sum.wrapping_add(row[depth] as i32));
    }
}

/// Sixteen rows by the whole strip, with the sums in four registers. The registers must be configured.
unsafe fn multiply(rows: &[u32], stride: usize, depth: usize, strip: &[Line], sums: &mut [Sums; SIDE]) {
    // SAFETY: there are sixteen rows, and the depth is a multiple of sixteen words.
    unsafe {
        asm!(
            ".irp i, 0, 1, 2, 3", r"tilezero tmm\i", ".endr",
            "2:",
            "tileloadd tmm4, [{rows} + {stride}]",
            "tileloadd tmm5, [{first} + {line}]", "tdpbsud tmm0, tmm4, tmm5",
            "tileloadd tmm6, [{second} + {line}]", "tdpbsud tmm1, tmm4, tmm6",
            "tileloadd tmm7, [{third} + {line}]", "tdpbsud tmm2, tmm4, tmm7",
            "tileloadd tmm5, [{fourth} + {line}]", "tdpbsud tmm3, tmm4, tmm5",
            "add {rows}, 64",
            ".irp panel, {first}, {second}, {third}, {fourth}", r"add \panel, 16 * 64", ".endr",
            "dec {steps}",
            "jnz 2b",
            ".irp i, 0, 1, 2, 3", r"tilestored [{sums} + 4 * {line} + 64 * \i], tmm\i", ".endr",
            rows = inout(reg) rows.as_ptr() => _,
            first = inout(reg) strip.as_ptr() => _,
            second = inout(reg) strip[depth..].as_ptr() => _,
            third = inout(reg) strip[2 * depth..].as_ptr() => _,
            fourth = inout(reg) strip[3 * depth..].as_ptr() => _,
            steps = inout(reg) depth / SIDE => _,
            stride = in(reg) stride * size_of::<u32>(),
            line = in(reg) size_of::<Line>(),
            sums = in(reg) sums.as_mut_ptr(),
            options(nostack),
        );
    }
}
