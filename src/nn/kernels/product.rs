//! The GEMM micro-kernel inside attention: the product of a few rows and one packed panel, held in registers.

use pulp::Simd;

/// Rows of one tile. With two vectors of columns that is twelve sums, as many as AVX2 has registers for.
pub(super) const ROWS: usize = 6;

/// The columns of one panel.
pub(super) const fn columns<S: Simd>() -> usize {
    2 * S::F32_LANES
}

/// `c += a b` for one tile. `a` has [`ROWS`] rows, `a_step` apart; `panel` is `[depth, columns]`; the rows of
/// `c` are `c_step` apart.
#[inline(always)]
pub(super) fn accumulate<S: Simd>(
    simd: S,
    a: &[f32],
    a_step: usize,
    panel: &[f32],
    c: &mut [f32],
    c_step: usize,
) {
    let panel = S::as_simd_f32s(panel).0.as_chunks::<2>().0;
    let depth = panel.len();
    let mut rows = [a; ROWS];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &a[index * a_step..][..depth];
    }
    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
    for (k, b) in panel.iter().enumerate() {
        for (row, sums) in rows.iter().zip(&mut sums) {
            // SAFETY: every row was cut to `depth` above, and `k` counts the panel's `depth` entries.
            let a = simd.splat_f32s(unsafe { *row.get_unchecked(k) });
            *sums = [simd.mul_add_e_f32s(a, b[0], sums[0]), simd.mul_add_e_f32s(a, b[1], sums[1])];
        }
    }
    for (index, sums) in sums.iter().enumerate() {
        let c = S::as_mut_simd_f32s(&mut c[index * c_step..][..columns::<S>()]).0;
        (c[0], c[1]) = (simd.add_f32s(c[0], sums[0]), simd.add_f32s(c[1], sums[1]));
    }
}
