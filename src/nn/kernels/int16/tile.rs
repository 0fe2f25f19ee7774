//! The 16-bit product of a few rows and one panel of columns, held in registers. Every form gives the same sums.

use crate::nn::kernels::product::ROWS;

/// The columns of one panel.
pub(super) const PANEL: usize = 32;

/// Two neighbouring channels, which one instruction multiplies and adds.
pub(super) type Pair = [i16; 2];
pub(super) type Sums = [[i32; PANEL]; ROWS];
/// Adds the product of `[depth, ROWS]` and `[depth, PANEL]` to the sums.
pub(super) type Tile = fn(&[[Pair; ROWS]], &[[Pair; PANEL]], &mut Sums);

/// The forms that this CPU can run, the fastest first.
pub(super) fn available() -> Vec<Tile> {
    let mut tiles = Vec::<Tile>::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni") {
            // SAFETY: the CPU has the features that the function is compiled for.
            tiles.push(|a, b, sums| unsafe { x86::avx512(a, b, sums) });
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: as above.
            tiles.push(|a, b, sums| unsafe { x86::avx2(a, b, sums) });
        }
    }
    tiles.push(portable);
    tiles
}

fn portable(a: &[[Pair; ROWS]], b: &[[Pair; PANEL]], sums: &mut Sums) {
    for (row, sums) in sums.iter_mut().enumerate() {
        for (a, b) in a.iter().zip(b) {
            for (sum, b) in sums.iter_mut().zip(b) {
                let product = |half: usize| i32::from(a[row][half]) * i32::from(b[half]);
                *sum = sum.wrapping_add(product(0)).wrapping_add(product(1));
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{PANEL, Pair, ROWS, Sums};

    /// Half of the panel at a time, in twelve registers.
    #[target_feature(enable = "avx2")]
    pub(super) fn avx2(a: &[[Pair; ROWS]], b: &[[Pair; PANEL]], sums: &mut Sums) {
        for half in 0..2 {
            let mut tile = [[_mm256_setzero_si256(); 2]; ROWS];
            for (a, b) in a.iter().zip(b) {
                let b: [__m256i; 2] = bytemuck::cast(b.as_chunks::<16>().0[half]);
                for (&a, sums) in a.iter().zip(&mut tile) {
                    let a = _mm256_set1_epi32(bytemuck::cast(a));
                    sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(a, b[0]));
                    sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(a, b[1]));
                }
            }
            for (row, tile) in sums.iter_mut().zip(&tile) {
                for (sums, &more) in row.as_chunks_mut::<8>().0[2 * half..].iter_mut().zip(tile) {
                    *sums = bytemuck::cast(_mm256_add_epi32(bytemuck::cast(*sums), more));
                }
            }
        }
    }

    #[target_feature(enable = "avx512bw,avx512vnni")]
    pub(super) fn avx512(a: &[[Pair; ROWS]], b: &[[Pair; PANEL]], sums: &mut Sums) {
        // SAFETY: here and below, both types are plain integers of the same total size.
        let mut tile = unsafe { transmute::<Sums, [[__m512i; 2]; ROWS]>(*sums) };
        for (a, &b) in a.iter().zip(b) {
            // SAFETY: see above.
            let b = unsafe { transmute::<[Pair; PANEL], [__m512i; 2]>(b) };
            for (&a, sums) in a.iter().zip(&mut tile) {
                let a = _mm512_set1_epi32(bytemuck::cast(a));
                *sums = [_mm512_dpwssd_epi32(sums[0], a, b[0]), _mm512_dpwssd_epi32(sums[1], a, b[1])];
            }
        }
        // SAFETY: see above.
        *sums = unsafe { transmute::<[[__m512i; 2]; ROWS], Sums>(tile) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_this_cpu_runs_gives_the_true_sums() {
        let words = |seed, count| crate::testing::noise(seed, count).into_iter().map(|x| (x * 4000.0) as i16);
        let (a, b): (Vec<_>, Vec<_>) =
            (words(1, 37 * 2 * ROWS).collect(), words(2, 37 * 2 * PANEL).collect());
        let (a, b): (&[[Pair; ROWS]], &[[Pair; PANEL]]) =
            (bytemuck::cast_slice(&a), bytemuck::cast_slice(&b));
        for tile in available() {
            let mut sums = [[7; PANEL]; ROWS];
            tile(a, b, &mut sums);
            for (row, column) in (0..ROWS * PANEL).map(|index| (index / PANEL, index % PANEL)) {
                let term = |k: usize| i32::from(a[k / 2][row][k % 2]) * i32::from(b[k / 2][column][k % 2]);
                assert_eq!(sums[row][column], 7 + (0..74).map(term).sum::<i32>());
            }
        }
    }
}
