//! Float weights to 8-bit ones. A matrix is `[outputs, inputs]`, row-major.

use super::kernels::{Rotation, int8};
use super::recipe::WeightRange;

/// The number of weights that share a scale in [`blocks`].
pub(super) const BLOCK: usize = 32;

/// Bytes around 128 as `[outputs, blocks, BLOCK]`, the last block of a row padded, and a scale for each block.
pub(super) fn blocks(weight: &[f32], inputs: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut scales) = (Vec::with_capacity(weight.len()), Vec::new());
    for block in weight.chunks(inputs).flat_map(|row| row.chunks(BLOCK)) {
        let scale = int8::largest(block) / 127.0;
        bytes.extend(steps(block, scale).map(|step| step as u8 ^ 128));
        bytes.resize(bytes.len().next_multiple_of(BLOCK), 128);
        scales.push(scale);
    }
    (bytes, scales)
}

/// Each row rotated as the `Quantize` operator rotates activations, which leaves their product unchanged, and a
/// scale for each row.
pub(crate) fn rotated(mut weight: Vec<f32>, inputs: usize, range: WeightRange) -> (Vec<i8>, Vec<f32>) {
    let rotation = Rotation::new(inputs);
    let (mut bytes, mut scales) = (Vec::with_capacity(weight.len()), Vec::new());
    for row in weight.chunks_mut(inputs) {
        rotation.apply(row);
        let mut scale = int8::largest(row) / 127.0;
        if range == WeightRange::Paired {
            // Rounding can add up to 1 to a pair's sum, so anything under 128 stays within 128.
            let pair = row.chunks_exact(2).fold(0.0, |most, pair| (pair[0] + pair[1]).abs().max(most));
            scale = scale.max(pair / 127.9);
        }
        bytes.extend(steps(row, scale));
        scales.push(scale);
    }
    (bytes, scales)
}

fn steps(values: &[f32], scale: f32) -> impl Iterator<Item = i8> {
    let inverse = int8::inverse(scale);
    values.iter().map(move |value| int8::round(value * inverse) as i8)
}

/// `[rows, columns] -> [columns, rows]`, in tiles that stay in the cache.
pub(crate) fn transposed<T: Copy + Default>(matrix: &[T], columns: usize) -> Vec<T> {
    const TILE: usize = 16;
    let rows = matrix.len() / columns;
    let mut out = vec![T::default(); matrix.len()];
    for top in (0..rows).step_by(TILE) {
        for column in 0..columns {
            for row in top..rows.min(top + TILE) {
                out[column * rows + row] = matrix[row * columns + column];
            }
        }
    }
    out
}
