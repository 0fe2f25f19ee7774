//! Finding how many people speak, and the centre of each one's embeddings.
//!
//! Pieces that are plainly alike are grouped first. The groups' centres are far less noisy than single pieces, and so
//! can tell apart two people who share a telephone line and yet keep together one who shouts and whispers.

use super::cluster::{Cluster, agglomerate, higher};
use super::count::SpeakerCount;
use super::embedding::Embedding;
use super::piece::Piece;

/// Seconds. A shorter piece is given to a speaker, but has no say in who the speakers are.
const TELLING: f32 = 0.6;

/// The mean cosine from which pieces are grouped.
const ALIKE: f32 = 0.5;
/// Pieces that are grouped at a time, and the groups that are carried on, so that time grows only with their number.
const BLOCK: usize = 400;
const MOST_GROUPS: usize = 1000;

/// The cosine from which two centres of long speech are one person's. Less speech gives a noisier centre, and at
/// `HALF_SURE` seconds half of that cosine is enough.
const SAME_PERSON: f32 = 0.8;
const HALF_SURE: f32 = 2.5;
/// Over many hours one person's odd moments add up to groups of their own. So there `HALF_SURE` rises to this share
/// of all the speech, up to so many seconds.
const HALF_SURE_SHARE: f32 = 1.0 / 1500.0;
const MOST_HALF_SURE: f32 = 12.0;

/// The seconds that make a speaker, in a short recording and in a long one, where laughs and noises add up.
const LEAST_SPEECH: [f32; 2] = [1.2, 8.0];

/// Times that groups are joined and their pieces dealt out again, and rounds of k-means in a split.
const ROUNDS: usize = 2;
const SPLIT_ROUNDS: usize = 6;

/// A piece that has a say, with its seconds.
type Telling<'a> = (&'a Embedding, f32);

/// One cluster for each speaker, and none if no piece is long enough. The lower bound of `count` is passed over if
/// there is too little speech for so many.
pub(super) fn speakers<'a>(pieces: impl Iterator<Item = &'a Piece>, count: SpeakerCount) -> Vec<Cluster> {
    let embeddings: Vec<_> = pieces
        .filter(|piece| !piece.is_overlap && piece.seconds() > TELLING)
        .filter_map(|piece| Some((piece.embedding()?, piece.seconds())))
        .collect();
    let pieces: Vec<Telling> = embeddings.iter().map(|(embedding, seconds)| (embedding, *seconds)).collect();
    let total: f32 = pieces.iter().map(|piece| piece.1).sum();
    let least_speech = (total.sqrt() / 10.0).clamp(LEAST_SPEECH[0], LEAST_SPEECH[1]);

    let half_sure = (total * HALF_SURE_SHARE).clamp(HALF_SURE, MOST_HALF_SURE);
    // Above zero if the two are one person.
    let margin = |a: &Cluster, b: &Cluster| {
        a.sum.cosine(&b.sum) - SAME_PERSON * sureness(a.seconds.min(b.seconds) * HALF_SURE / half_sure)
    };

    let mut speakers = groups(&pieces);
    for _ in 0..ROUNDS {
        speakers = agglomerate(speakers, margin, 0.0, 1);
        let longest = speakers.iter().map(|speaker| speaker.seconds).fold(0.0, f32::max);
        speakers.retain(|speaker| speaker.seconds >= least_speech.min(longest));
        speakers = deal(&pieces, &speakers).iter().map(|own| sum(own)).collect();
    }
    speakers = agglomerate(speakers, |a, b| -a.cost_of_joining(b), f32::NEG_INFINITY, count.most);
    let has_room = count.least <= pieces.len() && count.least as f32 * LEAST_SPEECH[0] <= total;
    if has_room && speakers.len() < count.least {
        split(deal(&pieces, &speakers), count.least)
    } else {
        speakers
    }
}

/// The share of the cosine between two centres of endless speech that is left when one has only so many seconds.
pub(super) fn sureness(seconds: f32) -> f32 {
    seconds / (seconds + HALF_SURE)
}

fn groups(pieces: &[Telling]) -> Vec<Cluster> {
    pieces.chunks(BLOCK).fold(Vec::new(), |mut groups, block| {
        groups.extend(block.iter().map(|&(embedding, seconds)| Cluster::of(embedding, seconds)));
        groups = agglomerate(groups, Cluster::mean_cosine, ALIKE, 1);
        groups.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        groups.truncate(MOST_GROUPS);
        groups
    })
}

/// Each piece goes to the nearest cluster. One that gets none is left out.
fn deal<'a>(pieces: &[Telling<'a>], clusters: &[Cluster]) -> Vec<Vec<Telling<'a>>> {
    let centres: Vec<_> = clusters.iter().map(|cluster| cluster.sum.direction()).collect();
    let mut dealt = vec![Vec::new(); clusters.len()];
    for &piece in pieces {
        let nearest = centres.iter().map(|centre| centre.dot(piece.0)).zip(0..).reduce(higher);
        nearest.into_iter().for_each(|(_, index)| dealt[index].push(piece));
    }
    dealt.retain(|own| !own.is_empty());
    dealt
}

fn sum(pieces: &[Telling]) -> Cluster {
    let mut sum = Cluster::default();
    pieces.iter().for_each(|&(embedding, seconds)| sum.absorb(&Cluster::of(embedding, seconds)));
    sum
}

/// Halves the speaker who is most plainly two, until there are `count`.
fn split(speakers: Vec<Vec<Telling>>, count: usize) -> Vec<Cluster> {
    let mut speakers: Vec<_> = speakers.iter().map(|own| Halves::of(own)).collect();
    while speakers.len() < count {
        let best = speakers.iter().map(|speaker| speaker.gain).zip(0..).reduce(higher);
        let Some((_, index)) = best.filter(|&(gain, _)| gain > 0.0) else { break };
        let halves = speakers.swap_remove(index).halves;
        speakers.extend(halves.iter().map(|own| Halves::of(own)));
    }
    speakers.iter().map(|speaker| sum(&speaker.halves.concat())).collect()
}

/// One speaker's pieces as two, or as one if they cannot be told apart.
struct Halves<'a> {
    halves: Vec<Vec<Telling<'a>>>,
    gain: f32,
}

impl<'a> Halves<'a> {
    /// By k-means, from each of a few pieces against the rest.
    fn of(pieces: &[Telling<'a>]) -> Self {
        let whole = sum(pieces);
        let from = |seed: &Telling| {
            let mut away = Cluster::of(seed.0, 1.0);
            away.sum.add(&whole.sum.direction(), -seed.0.cosine(&whole.sum));
            let (near, far) = pieces.iter().partition(|piece| piece.0.dot(&away.sum) > 0.0);
            let mut halves: Vec<Vec<Telling>> = vec![near, far];
            for _ in 0..SPLIT_ROUNDS {
                halves = deal(pieces, &halves.iter().map(|half| sum(half)).collect::<Vec<_>>());
            }
            let gain = if let [a, b] = &halves[..] { sum(a).cost_of_joining(&sum(b)) } else { 0.0 };
            Self { halves, gain }
        };
        let tries = pieces.iter().step_by(pieces.len().div_ceil(8).max(1)).map(from);
        tries.max_by(|a, b| a.gain.total_cmp(&b.gain)).unwrap_or(Self { halves: Vec::new(), gain: 0.0 })
    }
}
