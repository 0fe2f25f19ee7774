//! The 8-bit product of a few rows and one panel of columns, held in registers. Every form gives the same sums, for
//! weights of `WeightRange::Paired`.

/// The columns of one panel.
pub(super) const PANEL: usize = 16;
/// The most rows in a tile. Their sums fill ten of AVX2's sixteen registers.
pub(super) const ROWS: usize = 5;

/// Four neighbouring channels of each of a panel's columns: a cache line.
pub(super) type Line = [[i8; 4]; PANEL];
/// Sets each of at most [`ROWS`] rows of sums to its product of `[rows, depth]` and `[depth, PANEL]`.
pub(super) type Tile = fn(&[[u8; 4]], &[Line], &mut [[i32; PANEL]]);

/// The forms that this CPU can run, the fastest first.
pub(super) fn available() -> Vec<Tile> {
    let mut tiles = Vec::<Tile>::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512vnni") {
            // SAFETY: the CPU has the features that the function is compiled for.
            tiles.push(|a, b, sums| unsafe { x86::avx512_vnni(a, b, sums) });
        }
        if is_x86_feature_detected!("avxvnni") {
            // SAFETY: as above.
            tiles.push(|a, b, sums| unsafe { x86::avx_vnni(a, b, sums) });
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: as above.
            tiles.push(|a, b, sums| unsafe { x86::avx2(a, b, sums) });
        }
    }
    tiles.push(portable);
    tiles
}

fn portable(a: &[[u8; 4]], b: &[Line], sums: &mut [[i32; PANEL]]) {
    for (row, sums) in a.chunks_exact(b.len()).zip(sums) {
        *sums = [0; PANEL];
        for (a, line) in row.iter().zip(b) {
            for (sum, b) in sums.iter_mut().zip(line) {
                *sum += a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>();
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Line, PANEL, ROWS};

    /// A form in which `$add` adds to eight sums the products of four bytes each.
    macro_rules! form {
        ($name:ident, $features:literal, |$sum:ident, $a:ident, $b:ident| $add:expr) => {
            #[target_feature(enable = $features)]
            pub(super) fn $name(a: &[[u8; 4]], b: &[Line], sums: &mut [[i32; PANEL]]) {
                #[target_feature(enable = $features)]
                fn of<const N: usize>(a: &[[u8; 4]], b: &[Line], sums: &mut [[i32; PANEL]]) {
                    let rows: [_; N] = std::array::from_fn(|row| &a[row * b.len()..][..b.len()]);
                    let mut tile = [[_mm256_setzero_si256(); 2]; N];
                    for (step, line) in b.iter().enumerate() {
                        // The next panel follows this one, and arrives from memory while this is multiplied.
                        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(line).wrapping_add(b.len()).cast());
                        let halves: [__m256i; 2] = bytemuck::cast(*line);
                        for (row, sums) in rows.iter().zip(&mut tile) {
                            let $a = _mm256_set1_epi32(i32::from_ne_bytes(row[step]));
                            for (slot, $b) in sums.iter_mut().zip(halves) {
                                let $sum = *slot;
                                *slot = $add;
                            }
                        }
                    }
                    sums.copy_from_slice(&tile.map(bytemuck::cast));
                }
                match sums.len() {
                    1 => of::<1>(a, b, sums),
                    2 => of::<2>(a, b, sums),
                    3 => of::<3>(a, b, sums),
                    4 => of::<4>(a, b, sums),
                    _ => of::<ROWS>(a, b, sums),
                }
            }
        };
    }

    form!(avx2, "avx2", |sum, a, b| {
        _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1)))
    });
    form!(avx_vnni, "avx2,avxvnni", |sum, a, b| _mm256_dpbusd_avx_epi32(sum, a, b));
    form!(avx512_vnni, "avx2,avx512vl,avx512vnni", |sum, a, b| _mm256_dpbusd_epi32(sum, a, b));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::noise;

    #[test]
    fn every_form_that_this_cpu_runs_gives_the_true_sums() {
        const DEPTH: usize = 37;
        let a: Vec<_> = noise(1, ROWS * 4 * DEPTH).iter().map(|x| (x * 200.0 + 128.0) as u8).collect();
        let b: Vec<_> = noise(2, DEPTH * 4 * PANEL).iter().map(|x| (x * 64.9) as i8).collect();
        let lines: &[Line] = bytemuck::cast_slice(&b);
        for (tile, rows) in available().into_iter().flat_map(|tile| (1..=ROWS).map(move |rows| (tile, rows)))
        {
            let mut sums = vec![[7; PANEL]; rows];
            tile(&a.as_chunks().0[..rows * DEPTH], lines, &mut sums);
            for (row, column) in (0..rows * PANEL).map(|index| (index / PANEL, index % PANEL)) {
                let term =
                    |k: usize| i32::from(a[row * 4 * DEPTH + k]) * i32::from(lines[k / 4][column][k % 4]);
                assert_eq!(sums[row][column], (0..4 * DEPTH).map(term).sum::<i32>());
            }
        }
    }
}
