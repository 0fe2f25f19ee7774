//! From a recording's pieces to who speaks when.

use super::activity::Activity;
use super::cluster::Cluster;
use super::count::SpeakerCount;
use super::embedding::{Embedding, Packed};
use super::piece::{Join, Part, Piece};
use super::viterbi::best_path;
use super::{census, channels, frame};
use crate::audio::Sides;

/// What a change of speaker costs, in cosine: between pieces that were heard apart, and inside one run of speech.
const FRESH_CHANGE: f32 = 0.04;
const CONTINUED_CHANGE: f32 = 0.12;

/// Those who speak alone this near to an overlap are likely to be in it, and gain this much cosine.
const BESIDE: usize = frame::in_millis(500);
const BESIDE_GAIN: f32 = 0.15;

pub(crate) struct Diarization {
    pub(super) activity: Activity,
    /// Each speaker's voice print. It is empty if none of their pieces is long enough.
    pub(super) prints: Vec<Cluster>,
}

impl Diarization {
    /// It has at least one speaker. `sides` are the recording's channels, if they hold different people.
    pub fn of(pieces: &[Piece], count: SpeakerCount, sides: Option<&Sides>) -> Self {
        sides
            .and_then(|sides| channels::one_on_each(pieces, count, sides))
            .map_or_else(|| Self::by_voices(pieces, count), |(activity, prints)| Self { activity, prints })
    }

    fn by_voices(pieces: &[Piece], count: SpeakerCount) -> Self {
        let mut prints = census::speakers(pieces.iter(), count);
        prints.resize_with(prints.len().max(1), Cluster::default);
        let centres: Vec<_> = prints.iter().map(|print| print.sum.direction()).collect();
        let cosines = |embedding: Option<Embedding>| {
            centres.iter().map(move |centre| embedding.as_ref().map_or(0.0, |it| it.dot(centre)))
        };

        let (overlaps, alone): (Vec<_>, Vec<_>) = pieces.iter().partition(|piece| piece.is_overlap);
        let parts: Vec<_> = alone.into_iter().flat_map(Piece::parts).collect();
        let path = best_path(parts.len(), prints.len(), |index, scores| {
            let Part { join, embedding, .. } = parts[index];
            scores
                .iter_mut()
                .zip(cosines(embedding.map(Packed::unpacked)))
                .for_each(|(score, it)| *score = it);
            if join == Join::Continued { CONTINUED_CHANGE } else { FRESH_CHANGE }
        });
        let solo =
            Activity::new(prints.len(), path.into_iter().zip(parts.into_iter().map(|part| part.frames)));

        let both = overlaps.iter().flat_map(|piece| {
            let is_beside =
                |speaker| solo.distance(speaker, &piece.frames).is_some_and(|frames| frames < BESIDE);
            let gain = |speaker| if is_beside(speaker) { BESIDE_GAIN } else { 0.0 };
            let mut ranked: Vec<_> =
                cosines(piece.embedding()).zip(0..).map(|(cosine, it)| (cosine + gain(it), it)).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            ranked.into_iter().take(2).map(|(_, speaker)| (speaker, piece.frames.clone()))
        });
        Self { activity: Activity::new(prints.len(), solo.spans().chain(both)), prints }
    }
}
