//! The three strided convolutions as f32 products.
//!
//! The first is a product with each output's nine inputs, gathered beforehand (im2col). A depthwise one is a product,
//! for each channel, of three rows side by side with a banded matrix.

use crate::error::Result;
use crate::nn::graph::{Element, Graph, Linear, Value};
use crate::speech::parakeet::config::Config;
use crate::speech::parakeet::subsampling::{projection, read_layer};
use crate::weights::Weights;

/// The graph holds this many copies of the layers, each for a part of the time. On a whole slice, the first layer's
/// output would take 600 MB.
pub(in crate::speech::parakeet) const TILES: usize = 8;
/// A kernel's side.
const TAPS: usize = 3;
/// What the first layer multiplies: a kernel's inputs, and a one for its bias.
const PATCH: usize = TAPS * TAPS + 1;

/// A depthwise convolution and the pointwise one after it, as constants that the tiles share.
struct Separable {
    /// `[channels, 3 × bands, bands / 2]`.
    banded: Value,
    /// `[channels, channels]`, and `[channels, 1]` with the depthwise bias in it.
    pointwise: Value,
    bias: Value,
    /// In each row of its output.
    bands: usize,
}

/// `features [batch, 8 × frames, mels] -> [batch, frames, hidden]`. `valid` is `[batch, 8 × frames, 1]`.
pub(super) fn frames(
    g: &Graph,
    config: &Config,
    weights: &Weights,
    features: Value,
    valid: Value,
) -> Result<Value> {
    let (channels, mels) = (config.encoder.subsampling_channels, config.front_end.mels);
    let bands = mels.div_ceil(2);
    let layer = read_layer(weights, 0, &[channels, 1, TAPS, TAPS])?;
    let kernels = layer.weight.chunks(TAPS * TAPS).zip(&layer.bias);
    let first: Vec<_> = kernels.flat_map(|(kernel, bias)| kernel.iter().chain([bias])).copied().collect();
    let first = g.floats(Element::F32, &[channels, PATCH], &first);
    let second = Separable::new(g, weights, 2, channels, bands)?;
    let third = Separable::new(g, weights, 5, channels, second.bands)?;

    // Output frame t needs the second layer's rows from 2t - 1 to 2t + 1, so those start one row before the audio.
    let patches = patches(g, features, valid, mels);
    // Past either end of the audio a convolution must see zeros, not the biases of the layer before.
    let mask = g.reshape(g.pad(g.every(valid, 1, 0, 0, 4), 3, 1, [1, 0]), &[0, 1, -1, 1]);
    let step = g.div(g.size(valid, 1), g.ints(&[(4 * TILES) as i64]));
    let tile = |tile: usize| {
        let start = g.mul(step, g.ints(&[tile as i64]));
        let rows = |x| g.slice(x, 2, start, g.add(start, g.add(step, g.ints(&[1]))));
        let x = g.relu(g.matmul(first, g.reshape(rows(patches), &[0, 0, -1])));
        let x = second.apply(g, g.reshape(x, &[0, 0, -1, (TAPS * bands) as i64]));
        let x = third.apply(g, taps(g, g.mul(x, rows(mask)), 2));
        g.reshape(g.transpose(x, &[0, 2, 1, 3]), &[0, 0, -1])
    };
    let tiles: Vec<_> = (0..TILES).map(tile).collect();
    projection(g, config, weights, g.concat(&tiles, 1))
}

/// `[batch, 10, 2 × frames + 1, 3 × bands]`: for each row of the second layer, the patches of its three rows of the
/// first. Where such a row lies outside the audio they are all zeros, and so is what the first layer makes of them.
fn patches(g: &Graph, features: Value, valid: Value, mels: usize) -> Value {
    // Three rows of features with a zero at each end, and whether the middle one is valid.
    let (width, bands) = (mels + 2, mels.div_ceil(2));
    let rows = taps(g, g.pad(g.pad(features, 3, 2, [1, 1]), 3, 1, [1, 0]), 1);
    let valid = g.every(valid, 1, 0, 0, 2);
    let rows = g.concat(&[g.mul(rows, valid), valid], -1);
    let rows = taps(g, g.pad(rows, 3, 1, [TAPS, 0]), 1);

    let place = |entry: usize, row: usize, band: usize| {
        let within =
            if entry == PATCH - 1 { TAPS * width } else { entry / TAPS * width + 2 * band + entry % TAPS };
        (row * (TAPS * width + 1) + within) as i64
    };
    let columns = |entry| (0..TAPS * bands).map(move |column| place(entry, column / bands, column % bands));
    let places: Vec<_> = (0..PATCH).flat_map(columns).collect();
    let gathered = g.gather_along(rows, 2, g.ints(&places));
    g.transpose(g.reshape(gathered, &[0, 0, PATCH as i64, -1]), &[0, 2, 1, 3])
}

/// Rows 2i, 2i + 1 and 2i + 2 of `axis`, side by side, for each i. Their number is odd.
fn taps(g: &Graph, x: Value, axis: i64) -> Value {
    let taps: Vec<_> = (0..TAPS).map(|tap| g.every(x, axis, tap, TAPS - 1 - tap, 2)).collect();
    g.concat(&taps, -1)
}

impl Separable {
    /// The layer numbered `index` and the next, for rows of `inputs` bands.
    fn new(g: &Graph, weights: &Weights, index: usize, channels: usize, inputs: usize) -> Result<Self> {
        let depthwise = read_layer(weights, index, &[channels, 1, TAPS, TAPS])?;
        let Linear { weight, mut bias, .. } = read_layer(weights, index + 1, &[channels, channels, 1, 1])?;
        for (bias, row) in bias.iter_mut().zip(weight.chunks(channels)) {
            *bias += row.iter().zip(&depthwise.bias).map(|(weight, bias)| weight * bias).sum::<f32>();
        }
        let bands = inputs.div_ceil(2);
        let mut banded = vec![0.0; channels * TAPS * inputs * bands];
        for (block, taps) in banded.chunks_mut(inputs * bands).zip(depthwise.weight.chunks(TAPS)) {
            for (band, tap) in (0..bands).flat_map(|band| (0..TAPS).map(move |tap| (band, tap))) {
                if let Some(input) = (2 * band + tap).checked_sub(1).filter(|&input| input < inputs) {
                    block[input * bands + band] = taps[tap];
                }
            }
        }
        Ok(Self {
            banded: g.floats(Element::F32, &[channels, TAPS * inputs, bands], &banded),
            pointwise: g.floats(Element::F32, &[channels, channels], &weight),
            bias: g.floats(Element::F32, &[channels, 1], &bias),
            bands,
        })
    }

    /// `[batch, channels, rows, 3 × inputs] -> [batch, channels, rows, bands]`.
    fn apply(&self, g: &Graph, x: Value) -> Value {
        let x = g.reshape(g.matmul(x, self.banded), &[0, 0, -1]);
        let x = g.relu(g.add(g.matmul(self.pointwise, x), self.bias));
        g.reshape(x, &[0, 0, -1, self.bands as i64])
    }
}
