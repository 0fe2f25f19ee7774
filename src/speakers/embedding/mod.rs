//! WeSpeaker's ResNet, which turns a piece of speech into an [`Embedding`].

mod convert;
mod fbank;
mod graph;
mod resnet;
mod vector;

use std::ops::Range;
use std::path::Path;

pub(super) use self::convert::convert;
use self::fbank::{BANDS, Fbank, Frame, HOP, WINDOW};
use self::graph::{CORRECTION, EMBEDDINGS, FEATURES, POOLING, STRIDE};
pub(crate) use self::vector::Embedding;
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::ort::session::{Input, Session, SessionOptions};

const GRAPH: &str = "embedding.onnx";

/// The frames of a piece that are embedded: a variance needs two columns, and the rest of a longer piece is not worth its time.
const FEWEST_FRAMES: usize = 2 * STRIDE;
const MOST_FRAMES: usize = 32 * STRIDE;

/// The most pieces in one run, which bounds its memory.
const BATCH: usize = 6;

/// A piece's features are taken relative to the speech that starts within this many samples of it.
const NEIGHBOURHOOD: usize = 5 * SAMPLE_RATE;

pub(super) struct Embedder {
    session: Session,
    fbank: Fbank,
}

impl Embedder {
    /// Opens what [`convert`] wrote.
    pub fn open(folder: &Path, options: &SessionOptions) -> Result<Self> {
        Ok(Self {
            session: Session::load(&folder.join(GRAPH), options)?.shrinking(options),
            fbank: Fbank::new(),
        })
    }

    /// One for each range of `samples`, unless that is too short.
    pub fn embed(&self, samples: &[f32], pieces: &[Range<usize>]) -> Result<Vec<Option<Embedding>>> {
        let frames: Vec<_> = pieces.iter().map(|piece| self.frames(samples, piece)).collect();
        let normalised = |index: usize| -> Vec<Frame> {
            let is_near = |other: &usize| pieces[*other].start.abs_diff(pieces[index].start) <= NEIGHBOURHOOD;
            let near = (0..pieces.len()).filter(is_near).flat_map(|other| &frames[other]);
            fbank::less(&frames[index], fbank::mean(near)).collect()
        };
        let long: Vec<_> = (0..pieces.len()).filter(|&index| frames[index].len() >= FEWEST_FRAMES).collect();
        let mut embeddings = vec![None; pieces.len()];
        for batch in long.chunks(BATCH) {
            let made = self.run(&batch.iter().map(|&index| normalised(index)).collect::<Vec<_>>())?;
            batch.iter().zip(made).for_each(|(&index, embedding)| embeddings[index] = Some(embedding));
        }
        Ok(embeddings)
    }

    /// Those in the middle of the piece, in whole columns.
    fn frames(&self, samples: &[f32], piece: &Range<usize>) -> Vec<Frame> {
        let count = (piece.len() / HOP).min(MOST_FRAMES) / STRIDE * STRIDE;
        let length = (count * HOP + WINDOW - HOP).min(samples.len());
        let start = piece.start.midpoint(piece.end).saturating_sub(length / 2).min(samples.len() - length);
        let mut frames = self.fbank.frames(&samples[start..start + length]);
        frames.truncate(frames.len() / STRIDE * STRIDE);
        frames
    }

    fn run(&self, pieces: &[Vec<Frame>]) -> Result<Vec<Embedding>> {
        let features = pieces.concat();
        let columns = features.len() / STRIDE;
        let (mut pooling, mut corrections, mut first) = (vec![0.0; pieces.len() * columns], Vec::new(), 0);
        for (piece, row) in pieces.iter().zip(pooling.chunks_mut(columns)) {
            let own = piece.len() / STRIDE;
            row[first..first + own].fill(1.0 / own as f32);
            corrections.push(own as f32 / (own - 1) as f32);
            first += own;
        }
        let inputs = [
            (FEATURES, Input::F32(&[features.len(), BANDS], features.as_flattened())),
            (POOLING, Input::F32(&[pieces.len(), columns], &pooling)),
            (CORRECTION, Input::F32(&[pieces.len(), 1], &corrections)),
        ];
        let [embeddings] = self.session.run(&inputs, [EMBEDDINGS])?;
        if !embeddings.data.iter().all(|value| value.is_finite()) {
            return Err(ErrorKind::Runtime.error("the speakers' embeddings are not numbers"));
        }
        Ok(embeddings.data.chunks(embeddings.data.len() / pieces.len()).map(Embedding::unit).collect())
    }
}
