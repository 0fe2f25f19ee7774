//! Arithmetic without branches or library calls, so that loops over it become vector code.

use std::f32::consts::LOG2_E;

/// 1.5 × 2²³. Floats of this size are one apart, so adding it to a small number rounds that number, and leaves the
/// nearest integer in the low bits of the sum. Unlike `round` and `as`, this is one vector instruction on any CPU.
pub(crate) const ROUNDER: f32 = 12_582_912.0;
/// Sums that are kept apart, which lets the compiler make vectors of them.
pub(crate) const LANES: usize = 32;

/// Given to code that is compiled for one instruction set, where it is a constant.
#[derive(Clone, Copy)]
pub(crate) struct Math {
    /// The floats in a vector.
    pub lanes: usize,
}

impl Math {
    /// Every form with vectors of its own has FMA.
    #[inline(always)]
    pub fn has_fma(self) -> bool {
        self.lanes > 1
    }

    /// `a × b + c`.
    #[inline(always)]
    pub fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        if self.has_fma() { a.mul_add(b, c) } else { a * b + c }
    }

    /// Within 0.001% of `eˣ`. It saturates outside ±80, which keeps results clear of subnormals.
    #[inline(always)]
    pub fn exp(self, x: f32) -> f32 {
        self.exp_in_range(x.clamp(-80.0, 80.0))
    }

    /// The same for an `x` that is known to be within those bounds.
    #[inline(always)]
    pub fn exp_in_range(self, x: f32) -> f32 {
        let shifted = self.mul_add(x, LOG2_E, ROUNDER + 127.0);
        let fraction = self.mul_add(x, LOG2_E, ROUNDER + 127.0 - shifted);
        // The minimax polynomial for a power of 2, from -1/2 to 1/2.
        let mut series = 0.009_582_853;
        for term in [0.055_906_426, 0.240_240_99, 0.693_124_2, 1.0] {
            series = self.mul_add(series, fraction, term);
        }
        series * f32::from_bits(shifted.to_bits() << 23)
    }

    #[inline(always)]
    pub fn sigmoid(self, x: f32) -> f32 {
        1.0 / (1.0 + self.exp(-x))
    }

    #[inline(always)]
    pub fn silu(self, x: f32) -> f32 {
        x / (1.0 + self.exp(-x))
    }

    #[inline(always)]
    pub fn tanh(self, x: f32) -> f32 {
        1.0 - 2.0 / (self.exp(2.0 * x) + 1.0)
    }

    /// By formula 7.1.26 of Abramowitz and Stegun for the error function, which is good to 1.5e-7.
    #[inline(always)]
    pub fn gelu(self, x: f32) -> f32 {
        let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
        let t = 1.0 / self.mul_add(0.327_591_1, z, 1.0);
        let mut series = 1.061_405_4;
        for term in [-1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6] {
            series = self.mul_add(series, t, term);
        }
        0.5 * (x + x.abs() * (1.0 - t * series * self.exp(-z * z)))
    }

    #[inline(always)]
    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        let ((a, rest_of_a), (b, rest_of_b)) = (a.as_chunks::<LANES>(), b[..a.len()].as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                sums[lane] = self.mul_add(a[lane], b[lane], sums[lane]);
            }
        }
        total(sums) + rest_of_a.iter().zip(rest_of_b).map(|(a, b)| a * b).sum::<f32>()
    }
}

#[inline(always)]
pub(crate) fn sum(values: &[f32]) -> f32 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for vector in vectors {
        for lane in 0..LANES {
            sums[lane] += vector[lane];
        }
    }
    total(sums) + rest.iter().sum::<f32>()
}

#[inline(always)]
pub(crate) fn total(sums: [f32; LANES]) -> f32 {
    // If it saw how they are added here, the compiler would shuffle them in the loops that make them.
    let sums = std::hint::black_box(sums);
    let mut quarter = [0.0; LANES / 4];
    for lane in 0..LANES / 4 {
        quarter[lane] = (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]);
    }
    quarter.iter().sum()
}

/// Stops the compiler from making vectors across the turns of a loop, each of which is vector code already.
#[inline(always)]
pub(crate) fn keep_whole<T>(result: &T) {
    std::hint::black_box(result);
}

/// The greatest absolute value, or NaN if there is one. Floats without their signs are ordered as their bits are,
/// with NaN last, so the bits are compared.
#[inline(always)]
pub(crate) fn largest(values: &[f32]) -> f32 {
    let mut most = 0;
    for value in values {
        most = most.max(value.abs().to_bits());
    }
    f32::from_bits(most)
}

/// The greatest value.
#[inline(always)]
pub(crate) fn greatest(values: &[f32]) -> f32 {
    // With all but its sign flipped, a negative float is ordered among the others as an integer is.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let mut most = i32::MIN;
    for value in values {
        most = most.max(ordered(value.to_bits() as i32));
    }
    f32::from_bits(ordered(most) as u32)
}

/// The mean of each column.
#[inline(always)]
pub(crate) fn column_means(matrix: &[f32], width: usize) -> Vec<f32> {
    let (mut means, share) = (vec![0.0; width], width as f32 / matrix.len() as f32);
    for row in matrix.chunks_exact(width) {
        for (mean, value) in means.iter_mut().zip(row) {
            *mean += value * share;
        }
    }
    means
}

/// Takes `row` from every row.
#[inline(always)]
pub(crate) fn subtract(matrix: &mut [f32], row: &[f32]) {
    for values in matrix.chunks_exact_mut(row.len()) {
        for (value, less) in values.iter_mut().zip(row) {
            *value -= less;
        }
    }
}

/// `[rows, columns] -> [columns, rows]`, in tiles that stay in the cache.
pub fn transposed<T: Copy + Default>(matrix: &[T], columns: usize) -> Vec<T> {
    const TILE: usize = 16;
    let rows = matrix.len() / columns;
    let mut out = vec![T::default(); matrix.len()];
    for (index, tile) in matrix.chunks(TILE * columns).enumerate() {
        for (column, out) in out.chunks_exact_mut(rows).enumerate() {
            for (out, row) in out[index * TILE..].iter_mut().zip(tile.chunks_exact(columns)) {
                *out = row[column];
            }
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: [Math; 2] = [Math { lanes: 1 }, Math { lanes: 8 }];

    #[test]
    fn exp_is_close_and_keeps_nan() {
        for math in BOTH {
            for x in (-8000..8000).map(|step| step as f32 / 100.0) {
                assert!((math.exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
            }
            assert!(math.exp(f32::NEG_INFINITY) < 1e-34);
            assert!(math.exp(f32::NAN).is_nan());
        }
    }

    #[test]
    fn gelu_has_its_known_values() {
        for (x, expected) in
            [(0.0, 0.0), (1.0, 0.841_344_7), (-1.0, -0.158_655_3), (-30.0, 0.0), (30.0, 30.0)]
        {
            assert!(BOTH.iter().all(|math| (math.gelu(x) - expected).abs() < 2e-6), "{x}");
        }
    }

    #[test]
    fn the_greatest_value_may_be_negative() {
        assert_eq!([greatest(&[-3.0, -0.5, -2.0]), greatest(&[-9.0, 2.0, 1.0])], [-0.5, 2.0]);
    }
}
