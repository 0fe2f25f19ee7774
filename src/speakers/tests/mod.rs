//! On made-up embeddings. The real models are run in `tests/e2e/test_speakers.py`.

mod counting;
mod labelling;

use super::embedding::Embedding;
use super::frame;
use super::piece::{Join, Piece};
use crate::testing::noise;

/// Two pieces of one person have a cosine of about 0.6, as real ones of 2 s do. Those of two people have about 0,
/// or 0.35 if they share a `line`.
fn embedding(person: usize, line: bool, seed: usize) -> Embedding {
    let shared = if line { 0.35_f32 } else { 0.0 };
    let mut sum = Embedding::default();
    for (seed, share) in [(0, shared), (1 + person, 0.6 - shared), (10_000 + seed, 0.4)] {
        sum.add(&Embedding::unit(&noise(seed as u64, 256)), share.sqrt());
    }
    sum.direction()
}

/// A piece of 2 s for each of `people` in turn, every 2.5 s.
fn pieces(people: impl IntoIterator<Item = usize>, line: bool) -> Vec<Piece> {
    let piece = |(index, person): (usize, usize)| Piece {
        frames: frame::at(2.5 * index as f64)..frame::at(2.5 * index as f64 + 2.0),
        is_overlap: false,
        join: Join::Fresh,
        embeddings: vec![embedding(person, line, index).packed()],
    };
    people.into_iter().enumerate().map(piece).collect()
}
