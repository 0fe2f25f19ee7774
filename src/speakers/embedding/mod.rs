//! WeSpeaker's ResNet, which turns a piece of speech into an [`Embedding`].

mod convert;
mod fbank;
mod graph;
mod resnet;
mod vector;

use std::ops::Range;
use std::path::Path;

pub(super) use self::convert::convert;
pub(super) use self::fbank::is_narrowband;
use self::fbank::{BANDS, Fbank, Frame, HOP, WINDOW};
use self::graph::{CORRECTION, EMBEDDINGS, FEATURES, POOLING, STRIDE};
pub(crate) use self::vector::{Embedding, Packed};
use super::frame;
use crate::audio::SAMPLE_RATE;
use crate::error::{ErrorKind, Result};
use crate::ort::session::{Input, Session, SessionOptions};

const GRAPH: &str = "embedding.onnx";

/// A piece of fewer samples gets no embedding.
const FEWEST_SAMPLES: usize = STRIDE * HOP;

/// One of fewer than these, such as a "No.", would take on the voices that it is joined to in a run. So it is heard with
/// a column more of its own surroundings at each end, and between guards: some columns of itself that are not pooled.
const SHORT: usize = 9 * SAMPLE_RATE / 10;
const GUARD: usize = 2;

/// About the columns in each part of a piece: 0.64 s.
const PART: usize = 8;

/// The most pieces in one run, which bounds its memory.
const BATCH: usize = 6;

/// A piece's features are taken relative to the speech that starts within this many samples of it.
const NEIGHBOURHOOD: usize = 5 * SAMPLE_RATE;

/// Those of each piece of a stretch.
pub(super) struct Features(Vec<Guarded>);

/// Whole columns of frames, of which `guard` at each end are not pooled.
struct Guarded {
    frames: Vec<Frame>,
    guard: usize,
}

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

    /// The features of each range of `samples`.
    pub fn features(&self, samples: &[f32], pieces: &[Range<usize>]) -> Features {
        let frames: Vec<_> = pieces.iter().map(|piece| self.frames(samples, piece)).collect();
        let normalised = |index: usize| {
            let is_near = |other: &usize| pieces[*other].start.abs_diff(pieces[index].start) <= NEIGHBOURHOOD;
            let near = (0..pieces.len()).filter(is_near).flat_map(|other| &frames[other]);
            let own: Vec<_> = fbank::less(&frames[index], fbank::mean(near)).collect();
            let guard = if pieces[index].len() < SHORT && !own.is_empty() { GUARD } else { 0 };
            let (before, after) = (&own[own.len() - guard * STRIDE..], &own[..guard * STRIDE]);
            Guarded { frames: [before, &own, after].concat(), guard }
        };
        Features((0..pieces.len()).map(normalised).collect())
    }

    /// For each of the `wanted` pieces, its embedding and then, if it is long, those of its equal parts. One that is too
    /// short has none.
    pub fn embed(&self, Features(pieces): &Features, wanted: &[usize]) -> Result<Vec<Vec<Embedding>>> {
        let long: Vec<_> = (0..wanted.len()).filter(|&at| !pieces[wanted[at]].frames.is_empty()).collect();
        let mut embeddings = vec![Vec::new(); wanted.len()];
        for batch in long.chunks(BATCH) {
            let made = self.run(&batch.iter().map(|&at| &pieces[wanted[at]]).collect::<Vec<_>>())?;
            batch.iter().zip(made).for_each(|(&at, own)| embeddings[at] = own);
        }
        Ok(embeddings)
    }

    /// Those in the middle of the piece, in whole columns: none, or enough for a variance and a guard.
    fn frames(&self, samples: &[f32], piece: &Range<usize>) -> Vec<Frame> {
        let count = (piece.len() / HOP / STRIDE + if piece.len() < SHORT { 2 } else { 0 }) * STRIDE;
        let length = (count * HOP + WINDOW - HOP).min(samples.len());
        let start = piece.start.midpoint(piece.end).saturating_sub(length / 2).min(samples.len() - length);
        let mut frames = self.fbank.frames(&samples[start..start + length]);
        let is_enough = piece.len() >= FEWEST_SAMPLES && frames.len() >= GUARD * STRIDE;
        frames.truncate(if is_enough { frames.len() / STRIDE * STRIDE } else { 0 });
        frames
    }

    fn run(&self, pieces: &[&Guarded]) -> Result<Vec<Vec<Embedding>>> {
        let (mut features, mut pools) = (Vec::new(), Vec::new());
        for Guarded { frames, guard } in pieces {
            let first = features.len() / STRIDE + guard;
            features.extend_from_slice(frames);
            pools.push(whole_and_parts(first..features.len() / STRIDE - guard));
        }
        let columns = features.len() / STRIDE;
        let (mut pooling, mut corrections) = (Vec::new(), Vec::new());
        for pool in pools.iter().flatten() {
            let count = pool.len() as f32;
            pooling.extend((0..columns).map(|column| if pool.contains(&column) { 1.0 / count } else { 0.0 }));
            corrections.push(count / (count - 1.0));
        }
        let inputs = [
            (FEATURES, Input::F32(&[features.len(), BANDS], features.as_flattened())),
            (POOLING, Input::F32(&[corrections.len(), columns], &pooling)),
            (CORRECTION, Input::F32(&[corrections.len(), 1], &corrections)),
        ];
        let [embeddings] = self.session.run(&inputs, [EMBEDDINGS])?;
        if !embeddings.data.iter().all(|value| value.is_finite()) {
            return Err(ErrorKind::Runtime.error("the speakers' embeddings are not numbers"));
        }
        let mut made = embeddings.data.chunks(embeddings.data.len() / corrections.len()).map(Embedding::unit);
        Ok(pools.iter().map(|own| made.by_ref().take(own.len()).collect()).collect())
    }
}

fn whole_and_parts(columns: Range<usize>) -> Vec<Range<usize>> {
    let count = (columns.len() + PART / 2) / PART;
    let parts = frame::divided(columns.clone(), if count > 1 { count } else { 0 });
    std::iter::once(columns).chain(parts).collect()
}
