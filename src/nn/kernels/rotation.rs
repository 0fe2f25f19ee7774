//! The rotation that makes one 8-bit scale a row accurate enough.
//!
//! Trained models have a few channels that are 30 to 100 times the rest. Such a channel sets its row's scale and
//! leaves the others a step or two. An orthogonal transform spreads it over up to 1,024 channels, and the same
//! transform of the weights leaves the product as it was.

/// Channels in one vector. After the first three steps, every step is a sum of whole vectors.
const STRIDE: usize = 8;
/// The longest run of channels that is mixed within itself.
const LONGEST: usize = 1024;

/// Fixed sign flips followed by a Hadamard transform. Converted models depend on its exact values.
pub(crate) struct Rotation {
    run: usize,
    /// ±1 divided by the transform's gain. Without the flips, a row's mean would pile up in one channel.
    signs: Vec<f32>,
}

impl Rotation {
    /// For rows of `width` channels.
    pub fn new(width: usize) -> Self {
        let run = (1 << width.trailing_zeros()).min(LONGEST);
        let size = if run < STRIDE { 1.0 } else { (run as f32).sqrt().recip() };
        let flipped = |channel: u32| {
            let hash = channel.wrapping_mul(0x9E37_79B9);
            (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B) >> 31 == 1
        };
        Self {
            run,
            signs: (0..width as u32).map(|channel| if flipped(channel) { -size } else { size }).collect(),
        }
    }

    #[inline(always)]
    pub fn apply(&self, row: &mut [f32]) {
        for (value, sign) in row.iter_mut().zip(&self.signs) {
            *value *= sign;
        }
        for run in row.chunks_exact_mut(self.run) {
            let vectors = run.as_chunks_mut::<STRIDE>().0;
            for vector in vectors.iter_mut() {
                *vector = within::<4>(within::<2>(within::<1>(*vector)));
            }
            let mut span = 1;
            while 4 * span <= vectors.len() {
                for group in vectors.chunks_exact_mut(4 * span) {
                    let (low, high) = group.split_at_mut(2 * span);
                    let ((a, b), (c, d)) = (low.split_at_mut(span), high.split_at_mut(span));
                    for ((a, b), (c, d)) in a.iter_mut().zip(b).zip(c.iter_mut().zip(d)) {
                        let ((p, q), (r, s)) = (butterfly(*a, *b), butterfly(*c, *d));
                        ((*a, *c), (*b, *d)) = (butterfly(p, r), butterfly(q, s));
                    }
                }
                span *= 4;
            }
            if 2 * span == vectors.len() {
                let (low, high) = vectors.split_at_mut(span);
                for (a, b) in low.iter_mut().zip(high) {
                    (*a, *b) = butterfly(*a, *b);
                }
            }
        }
    }
}

/// The butterflies between the lanes of one vector that are `SPAN` apart.
#[inline(always)]
fn within<const SPAN: usize>(vector: [f32; STRIDE]) -> [f32; STRIDE] {
    let mut out = vector;
    for lane in 0..STRIDE {
        out[lane] = vector[lane ^ SPAN] + vector[lane] * if lane & SPAN == 0 { 1.0 } else { -1.0 };
    }
    out
}

#[inline(always)]
fn butterfly(a: [f32; STRIDE], b: [f32; STRIDE]) -> ([f32; STRIDE], [f32; STRIDE]) {
    let (mut sum, mut difference) = (a, a);
    for lane in 0..STRIDE {
        sum[lane] += b[lane];
        difference[lane] -= b[lane];
    }
    (sum, difference)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::noise;

    #[test]
    fn keeps_products_at_any_width() {
        for width in [1, 7, 8, 16, 48, 64, 640, 768, 1024, 4096] {
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let (mut a, mut b) = (noise(1, width), noise(2, width));
            let before = dot(&a, &b);
            Rotation::new(width).apply(&mut a);
            Rotation::new(width).apply(&mut b);
            assert!((dot(&a, &b) - before).abs() < 1e-3, "width {width}");
        }
    }

    #[test]
    fn spreads_an_outlier_and_does_not_gather_a_mean() {
        let largest = |mut row: Vec<f32>| {
            Rotation::new(row.len()).apply(&mut row);
            crate::nn::kernels::int8::largest(&row)
        };
        let mut outlier = vec![0.0; 1024];
        outlier[77] = 100.0;
        assert!(largest(outlier) < 3.2);
        assert!(largest(vec![1.0; 1024]) < 4.5);
    }
}
