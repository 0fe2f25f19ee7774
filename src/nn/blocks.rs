//! Float weights to 8-bit ones in blocks, as the runtime's `MatMulNBits` reads them.

/// The number of weights that share a scale.
pub(super) const BLOCK: usize = 32;

/// From `[outputs, inputs]`: bytes around 128 as `[outputs, blocks, BLOCK]`, the last block of a row padded, and a scale
/// for each block.
pub(super) fn quantize(weight: &[f32], inputs: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut scales) = (Vec::with_capacity(weight.len()), Vec::new());
    for block in weight.chunks(inputs).flat_map(|row| row.chunks(BLOCK)) {
        let scale = block.iter().fold(0.0, |most, weight| weight.abs().max(most)) / 127.0;
        let inverse = if scale.is_normal() { scale.recip() } else { 0.0 };
        bytes.extend(block.iter().map(|weight| (weight * inverse + 128.5) as u8));
        bytes.resize(bytes.len().next_multiple_of(BLOCK), 128);
        scales.push(scale);
    }
    (bytes, scales)
}
