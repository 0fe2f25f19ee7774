//! The front end as f32 products: the Fourier transform is one matrix, and the filters another.

use std::f64::consts::TAU;

use crate::nn::graph::{Element, Graph, Value};
use crate::speech::parakeet::mel::{DEVIATION_GUARD, FrontEnd, HOP, LOG_GUARD};

/// The rows of the signal that one frame's window lies on.
pub(super) fn hops_in_a_frame(front_end: &FrontEnd) -> usize {
    front_end.window.div_ceil(HOP)
}

/// `signal [batch, hops, 160] -> [batch, frames, mels]`, normalised over the frames that are `valid`, and zero in the rest.
pub(super) fn features(g: &Graph, front_end: &FrontEnd, signal: Value, valid: Value) -> Value {
    let (hops, bins) = (hops_in_a_frame(front_end), front_end.fft / 2 + 1);
    let parts: Vec<_> = (0..hops).map(|hop| g.every(signal, 1, hop, hops - 1 - hop, 1)).collect();
    let transform = g.floats(Element::F32, &[hops * HOP, 2 * bins], &transform(front_end, hops * HOP, bins));
    let spectrum = g.matmul(g.concat(&parts, -1), transform);
    // Each filter stands twice, for the squares of the real parts and of the imaginary ones.
    let filters = g.floats(Element::F32, &[2 * bins, front_end.mels], &front_end.filter_matrix().repeat(2));
    let energies = g.matmul(g.mul(spectrum, spectrum), filters);
    normalised(g, g.op("Log", &[g.add(energies, g.vector(energies, &[LOG_GUARD]))], &[]), valid)
}

/// `[samples, 2 × bins]`: the cosine of each bin under the Hann window, then each sine.
fn transform(front_end: &FrontEnd, samples: usize, bins: usize) -> Vec<f32> {
    let mut matrix = vec![0.0; samples * 2 * bins];
    for ((sample, weight), row) in front_end.hann().enumerate().zip(matrix.chunks_mut(2 * bins)) {
        for bin in 0..bins {
            let (sine, cosine) = (TAU * (sample * bin) as f64 / front_end.fft as f64).sin_cos();
            (row[bin], row[bins + bin]) = ((weight * cosine) as f32, (weight * sine) as f32);
        }
    }
    matrix
}

fn normalised(g: &Graph, x: Value, valid: Value) -> Value {
    let across = g.reshape(valid, &[0, 1, -1]);
    let sum = |x| g.matmul(across, x);
    let count = sum(valid);
    // Less its first frame, a constant column is exactly zero. Otherwise the rounding of its mean would be divided
    // by the guard, and digital silence would come out as a loud signal.
    let x = g.sub(x, g.slice(x, 1, g.ints(&[0]), g.ints(&[1])));
    let centred = g.mul(g.sub(x, g.div(sum(x), count)), valid);
    let variance = g.div(sum(g.mul(centred, centred)), g.sub(count, g.vector(count, &[1.0])));
    let deviation = g.op("Sqrt", &[variance], &[]);
    g.div(centred, g.add(deviation, g.vector(deviation, &[DEVIATION_GUARD as f32])))
}
