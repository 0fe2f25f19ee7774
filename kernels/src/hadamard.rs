//! The rotation that makes one 8-bit scale a row accurate enough.
//!
//! Trained models have a few channels that are 30 to 100 times the rest. Such a channel sets its row's scale and
//! leaves the others a step or two. An orthogonal transform spreads it over up to 1,024 channels, and the same
//! transform of the weights leaves the product as it was. Packed layers depend on its exact values.

use crate::math::{Math, keep_whole};

/// The longest run of channels that is mixed within itself.
const LONGEST: usize = 1024;

/// The channels that are mixed with each other in a row of `width`. Each transform makes a row longer by its root.
pub(crate) fn run_length(width: usize) -> usize {
    (1 << width.trailing_zeros()).min(LONGEST)
}

/// ±1, to multiply a channel by before the transform. Without these flips a row's mean would pile up in one channel.
pub(crate) fn sign(channel: usize) -> f32 {
    let hash = (channel as u32).wrapping_mul(0x9E37_79B9);
    if (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B) >> 31 == 1 { -1.0 } else { 1.0 }
}

/// The Hadamard transform of each run. The row's length is a multiple of 64.
#[inline(always)]
pub(crate) fn transform(math: Math, row: &mut [f32]) {
    let run = run_length(row.len());
    #[cfg(target_arch = "x86_64")]
    if math.lanes == 16 && is_x86_feature_detected!("avx512f") {
        // SAFETY: the CPU has AVX-512.
        return unsafe { transform_in_avx512(row, run) };
    }
    first_steps(math, row);
    match run {
        64 => one_step::<32>(row),
        _ => two_steps::<32>(row),
    }
    match run {
        64 | 128 => {}
        256 => one_step::<128>(row),
        _ => two_steps::<128>(row),
    }
    if run == LONGEST {
        one_step::<512>(row);
    }
}

/// The butterflies between channels that are `SPAN` apart.
#[inline(always)]
fn one_step<const SPAN: usize>(row: &mut [f32]) {
    for [a, b] in row.as_chunks_mut::<SPAN>().0.as_chunks_mut().0 {
        for at in 0..SPAN {
            (a[at], b[at]) = (a[at] + b[at], a[at] - b[at]);
        }
        keep_whole(a);
    }
}

/// Those, and the ones twice as far apart.
#[inline(always)]
fn two_steps<const SPAN: usize>(row: &mut [f32]) {
    for [a, b, c, d] in row.as_chunks_mut::<SPAN>().0.as_chunks_mut().0 {
        for at in 0..SPAN {
            let (p, q, r, s) = (a[at] + b[at], a[at] - b[at], c[at] + d[at], c[at] - d[at]);
            (a[at], b[at], c[at], d[at]) = (p + r, q + s, p - r, q - s);
        }
        keep_whole(a);
    }
}

/// The butterflies between channels that are 1 to 16 apart.
#[inline(always)]
fn first_steps(math: Math, row: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if math.has_fma() && is_x86_feature_detected!("fma") {
        // SAFETY: the CPU has FMA, and so AVX.
        return unsafe { first_steps_in_avx(row) };
    }
    let _ = math;
    two_steps::<1>(row);
    two_steps::<4>(row);
    one_step::<16>(row);
}

/// The same sums. The compiler does not find these shuffles by itself.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx,fma")]
fn first_steps_in_avx(row: &mut [f32]) {
    use std::arch::x86_64::*;

    let signs = |span: usize| {
        bytemuck::cast([0, 1, 2, 3, 4, 5, 6, 7].map(|lane| if lane & span == 0 { 1.0_f32 } else { -1.0 }))
    };
    let signs: [__m256; 3] = [signs(1), signs(2), signs(4)];
    let within = |lanes: [f32; 8]| {
        let x = bytemuck::cast(lanes);
        let x = _mm256_fmadd_ps(x, signs[0], _mm256_permute_ps::<0b10_11_00_01>(x));
        let x = _mm256_fmadd_ps(x, signs[1], _mm256_permute_ps::<0b01_00_11_10>(x));
        _mm256_fmadd_ps(x, signs[2], _mm256_permute2f128_ps::<1>(x, x))
    };
    let butterfly = |a, b| (_mm256_add_ps(a, b), _mm256_sub_ps(a, b));
    for four in row.as_chunks_mut::<8>().0.as_chunks_mut::<4>().0 {
        let ((p, q), (r, s)) =
            (butterfly(within(four[0]), within(four[1])), butterfly(within(four[2]), within(four[3])));
        let ((a, c), (b, d)) = (butterfly(p, r), butterfly(q, s));
        *four = bytemuck::cast([a, b, c, d]);
    }
}

/// The same sums again. Up to 256 channels fit the registers, which leaves one pass for the rest.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn transform_in_avx512(row: &mut [f32], run: usize) {
    match run {
        64 => in_registers::<4>(row),
        128 => in_registers::<8>(row),
        _ => in_registers::<16>(row),
    }
    match run {
        512 => one_step::<256>(row),
        LONGEST => two_steps::<256>(row),
        _ => {}
    }
}

/// The butterflies within each `N` vectors.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn in_registers<const N: usize>(row: &mut [f32]) {
    use std::arch::x86_64::*;

    let signs = |span: usize| {
        bytemuck::cast::<[f32; 16], _>(std::array::from_fn(|lane| if lane & span == 0 { 1.0 } else { -1.0 }))
    };
    let signs: [__m512; 4] = [signs(1), signs(2), signs(4), signs(8)];
    for group in row.as_chunks_mut::<16>().0.as_chunks_mut::<N>().0 {
        let mut vectors = [_mm512_setzero_ps(); N];
        for (vector, &lanes) in vectors.iter_mut().zip(&*group) {
            let x = bytemuck::cast(lanes);
            let x = _mm512_fmadd_ps(x, signs[0], _mm512_permute_ps::<0b10_11_00_01>(x));
            let x = _mm512_fmadd_ps(x, signs[1], _mm512_permute_ps::<0b01_00_11_10>(x));
            let x = _mm512_fmadd_ps(x, signs[2], _mm512_shuffle_f32x4::<0b10_11_00_01>(x, x));
            *vector = _mm512_fmadd_ps(x, signs[3], _mm512_shuffle_f32x4::<0b01_00_11_10>(x, x));
        }
        for span in [1, 2, 4, 8] {
            for low in 0..N {
                if low & span == 0 && span < N {
                    let (a, b) = (vectors[low], vectors[low + span]);
                    (vectors[low], vectors[low + span]) = (_mm512_add_ps(a, b), _mm512_sub_ps(a, b));
                }
            }
        }
        for (lanes, vector) in group.iter_mut().zip(vectors) {
            *lanes = bytemuck::cast(vector);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::largest;
    use crate::testing::noise;

    fn rotated(mut row: Vec<f32>) -> Vec<f32> {
        let scale = (run_length(row.len()) as f32).sqrt().recip();
        row.iter_mut().enumerate().for_each(|(channel, value)| *value *= sign(channel) * scale);
        let [plain, in_avx, in_avx512] = [1, 8, 16].map(|lanes| {
            let mut row = row.clone();
            transform(Math { lanes }, &mut row);
            row
        });
        assert!(plain == in_avx && plain == in_avx512);
        plain
    }

    #[test]
    fn keeps_products_at_any_width() {
        for width in [64, 128, 256, 512, 576, 640, 768, 1024, 4096] {
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let (a, b) = (noise(1, width), noise(2, width));
            assert!((dot(&a, &b) - dot(&rotated(a), &rotated(b))).abs() < 1e-3, "width {width}");
        }
    }

    #[test]
    fn spreads_an_outlier_and_does_not_gather_a_mean() {
        let mut outlier = vec![0.0; 1024];
        outlier[77] = 100.0;
        assert!(largest(&rotated(outlier)) < 3.2);
        assert!(largest(&rotated(vec![1.0; 1024])) < 4.5);
    }
}
