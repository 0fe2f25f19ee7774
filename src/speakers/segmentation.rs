//! pyannote's segmentation model, which hears in each 10 s where one person speaks and where two do.
//!
//! It also numbers the speakers within a window, but on a telephone line it often takes two for one. So its numbers
//! only suggest where to cut, and the embeddings say who speaks.

use std::ops::Range;
use std::path::Path;

use super::frame::{self, HOP};
use super::piece::{Join, Piece};
use super::stretch::{STEP, Stretch, WINDOW, WINDOW_FRAMES};
use crate::error::{ErrorKind, Result};
use crate::ort::session::{Input, Session, SessionOptions};

/// Windows in one run.
const BATCH: usize = 4;

/// The model's classes: nobody, each of three speakers alone, and each pair of them.
const CLASSES: usize = 7;
const ALONE: Range<usize> = 1..4;

/// A window's frames count for less this near to its ends, where it lacks context.
const TAPER: usize = 150;
const LEAST_WEIGHT: usize = 10;

/// A change of speaker cuts speech only if this much is left on each side, and longer speech is cut anyway.
const SHORTEST: usize = frame::in_millis(260);
const LONGEST: usize = frame::in_millis(2540);

/// No sample is louder than this in digital silence, which the model would amplify.
const SILENT: f32 = 1e-5;

pub(super) struct Segmenter(Session);

/// What the windows that hold a frame say of it, as sums that are weighted by their taper.
#[derive(Clone, Copy, Default)]
struct Votes {
    weight: f32,
    speech: f32,
    overlap: f32,
    /// Whether some window has one speaker in it and another in the frame before.
    is_change: bool,
}

impl Votes {
    fn speakers(&self) -> usize {
        usize::from(self.speech > self.weight / 2.0) + usize::from(self.overlap > self.weight / 2.0)
    }
}

impl Segmenter {
    pub fn open(path: &Path, threads: usize) -> Result<Self> {
        Session::load(path, &SessionOptions::cpu(threads)).map(Self)
    }

    /// The speech in the stretch's own frames, as pieces with no embeddings yet.
    pub fn pieces(&self, stretch: &Stretch) -> Result<Vec<Piece>> {
        let votes = self.votes(stretch.samples)?;
        Ok(cut(&votes[..stretch.own.end.min(votes.len())], stretch.own.start))
    }

    fn votes(&self, samples: &[f32]) -> Result<Vec<Votes>> {
        let windows = samples.len().saturating_sub(WINDOW).div_ceil(STEP * HOP) + 1;
        let window = |start: usize| &samples[start * HOP..samples.len().min(start * HOP + WINDOW)];
        let has_sound = |&start: &usize| window(start).iter().any(|sample| sample.abs() > SILENT);
        let starts: Vec<_> = (0..windows).map(|index| index * STEP).filter(has_sound).collect();
        let mut votes = vec![Votes::default(); (windows - 1) * STEP + WINDOW_FRAMES];
        for batch in starts.chunks(BATCH) {
            let mut input = vec![0.0; batch.len() * WINDOW];
            for (&start, row) in batch.iter().zip(input.chunks_mut(WINDOW)) {
                row[..window(start).len()].copy_from_slice(window(start));
            }
            let [logits] =
                self.0.run(&[("input_values", Input::F32(&[batch.len(), 1, WINDOW], &input))], ["logits"])?;
            if logits.shape != [batch.len(), WINDOW_FRAMES, CLASSES] {
                return Err(
                    ErrorKind::Model.error("the segmentation model is not pyannote's segmentation-3.0")
                );
            }
            for (&start, frames) in batch.iter().zip(logits.data.as_chunks().0.chunks(WINDOW_FRAMES)) {
                vote(frames, &mut votes[start..]);
            }
        }
        Ok(votes)
    }
}

/// Adds one window's log-probabilities.
fn vote(frames: &[[f32; CLASSES]], votes: &mut [Votes]) {
    let mut before = 0;
    for (index, (classes, votes)) in frames.iter().zip(votes).enumerate() {
        let weight = (index.min(WINDOW_FRAMES - 1 - index) + LEAST_WEIGHT).min(TAPER) as f32;
        let best = (0..CLASSES).max_by(|&a, &b| classes[a].total_cmp(&classes[b])).unwrap_or(0);
        votes.weight += weight;
        votes.speech += weight * (1.0 - classes[0].exp());
        votes.overlap += weight * classes[ALONE.end..].iter().map(|class| class.exp()).sum::<f32>();
        votes.is_change |= best != before && ALONE.contains(&best) && ALONE.contains(&before);
        before = best;
    }
}

/// The pieces from frame `first` on.
fn cut(votes: &[Votes], first: usize) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut start = first;
    while start < votes.len() {
        let speakers = votes[start].speakers();
        let end = (start..votes.len()).find(|&at| votes[at].speakers() != speakers).unwrap_or(votes.len());
        let change = (start + SHORTEST..end.saturating_sub(SHORTEST)).find(|&at| votes[at].is_change);
        let end = change.filter(|_| speakers == 1).unwrap_or(end);
        let goes_on = start == first && start > 0 && votes[start - 1].speakers() == speakers;
        let parts = if speakers == 0 { 0 } else { (end - start).div_ceil(LONGEST) };
        pieces.extend(frame::divided(start..end, parts).map(|frames| Piece {
            is_overlap: speakers > 1,
            join: if frames.start > start || goes_on { Join::Continued } else { Join::Fresh },
            frames,
            embeddings: Vec::new(),
        }));
        start = end;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speech_is_cut_at_pauses_overlaps_and_changes_and_when_it_runs_long() {
        let classes = [(0, 20), (1, 40), (2, 40), (4, 10), (2, 5), (3, 200), (0, WINDOW_FRAMES - 315)];
        let certain = |class: usize| std::array::from_fn(|other| if other == class { 0.0 } else { -20.0 });
        let frames: Vec<_> = classes.iter().flat_map(|&(class, count)| vec![certain(class); count]).collect();
        let mut votes = vec![Votes::default(); WINDOW_FRAMES];
        vote(&frames, &mut votes);
        let found = |first| cut(&votes, first).into_iter().map(|it| (it.frames, it.is_overlap, it.join));
        let expected = [
            (20..60, false, Join::Fresh),
            (60..100, false, Join::Fresh),
            (100..110, true, Join::Fresh),
            (110..212, false, Join::Fresh),
            (212..315, false, Join::Continued),
        ];
        assert_eq!(found(0).collect::<Vec<_>>(), expected);
        assert_eq!(found(30).next(), Some((30..60, false, Join::Continued)));
    }
}
