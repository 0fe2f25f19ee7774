use proptest::prelude::*;

use super::*;
use crate::speakers::cluster::{Cluster, agglomerate};
use crate::speakers::sparing::embed_sparingly;
use crate::speakers::viterbi::best_path;
use crate::speakers::{Diarization, SpeakerCount, census};
use crate::testing::seeded;

/// The pieces of each speaker that is found, most first.
fn shares(pieces: &[Piece], count: &str) -> Vec<usize> {
    let speakers = census::speakers(pieces.iter(), count.parse().unwrap());
    let mut shares: Vec<_> =
        speakers.iter().map(|speaker| (speaker.seconds / 2.0).round() as usize).collect();
    shares.sort_by(|a, b| b.cmp(a));
    shares
}

#[test]
fn any_number_of_people_is_found_across_blocks_and_on_one_line() {
    assert_eq!(shares(&pieces([0; 500], false), "1-1000"), [500]);
    assert_eq!(shares(&pieces((0..900).map(|at| at / 7 % 30), false), "1-1000").len(), 30);
    assert_eq!(shares(&pieces((0..60).map(|at| at / 2 % 2), true), "1-1000"), [30, 30]);
    assert_eq!(shares(&[], "2"), [0; 0]);
}

#[test]
fn a_stray_sound_is_a_speaker_only_in_a_short_recording() {
    let with_stray = |count| pieces((0..count).map(|at| usize::from(at == 5)), false);
    assert_eq!(shares(&with_stray(10), "1-1000"), [9, 1]);
    assert_eq!(shares(&with_stray(400), "1-1000"), [400]);
}

#[test]
fn over_many_hours_odd_moments_are_no_speaker_and_a_brief_stranger_is() {
    // Each stands for many pieces, so that the test is quick.
    let long = |person, seed| Piece { frames: 0..frame::at(1000.0), ..with(embedding(person, false, seed)) };
    let mut odd = embedding(5, false, 99);
    odd.add(&embedding(0, false, 98), 1.15);
    let brief = [vec![with(odd.direction()); 10], pieces([1; 10], false)].concat();
    let count = |long: Vec<Piece>| shares(&[&long[..], &brief].concat(), "1-1000").len();
    assert_eq!((count(pieces([0; 100], false)), count((0..30).map(|seed| long(0, seed)).collect())), (3, 2));
}

fn with(embedding: Embedding) -> Piece {
    Piece { embeddings: vec![embedding.packed()], ..pieces([0], false).remove(0) }
}

#[test]
fn a_known_count_joins_or_splits_and_one_that_cannot_be_is_passed_over() {
    let three = pieces((0..42).map(|at| if at < 2 { 2 } else { at % 2 }), false);
    assert_eq!(shares(&three, "2-5"), [20, 20, 2]);
    assert_eq!(shares(&three, "2"), [22, 20]);
    assert_eq!(shares(&three, "1"), [42]);
    assert_eq!(shares(&three, "5-9").len(), 5);
    assert_eq!(shares(&three, "50"), [20, 20, 2]);

    // These two are too alike to be told apart unasked.
    let mut twins = pieces((0..40).map(|at| at % 2), false);
    for (piece, common) in twins.iter_mut().zip(100..) {
        let mut sum = Embedding::default();
        sum.add(&piece.embedding().unwrap(), 1.0);
        sum.add(&embedding(9, false, common), 2.0);
        piece.embeddings = vec![sum.direction().packed()];
    }
    assert_eq!((shares(&twins, "1-1000"), shares(&twins, "2")), (vec![40], vec![20, 20]));
}

#[test]
fn an_overlap_has_both_of_its_speakers() {
    let mut pieces = pieces((0..30).map(|at| at % 3), false);
    let mut mix = embedding(0, false, 99);
    mix.add(&embedding(2, false, 98), 1.0);
    (pieces[10].is_overlap, pieces[10].embeddings) = (true, vec![mix.direction().packed()]);
    let Diarization { activity, .. } = Diarization::of(&pieces, SpeakerCount::ANY, None);
    let active = |piece: usize| {
        (0..3).filter(|&it| activity.during(it, &pieces[piece].frames) > 0).collect::<Vec<_>>()
    };
    let mut expected = [active(0), active(2)].concat();
    expected.sort();
    assert_eq!((active(10), expected.len()), (expected, 2));
}

#[test]
fn a_change_of_speaker_inside_a_piece_is_found_by_its_parts() {
    let mut pieces = pieces((0..20).map(|at| at / 10), false);
    pieces[9]
        .embeddings
        .extend([(0, 50), (1, 51)].map(|(person, seed)| embedding(person, false, seed).packed()));
    let Diarization { activity, .. } = Diarization::of(&pieces, SpeakerCount::ANY, None);
    let frames = &pieces[9].frames;
    assert!((0..2).all(|speaker| activity.during(speaker, frames).abs_diff(frames.len() / 2) <= 1));
}

#[test]
fn only_the_inside_of_one_persons_run_is_spared() {
    let people = [0, 0, 0, 0, 0, 1, 1, 0, 1];
    let mut pieces = pieces(people, false);
    pieces[1..7].iter_mut().for_each(|piece| piece.join = Join::Continued);
    pieces.iter_mut().for_each(|piece| piece.embeddings.clear());
    embed_sparingly(&mut pieces, |wanted| {
        Ok(wanted.iter().map(|&at| vec![embedding(people[at], false, at)]).collect())
    })
    .unwrap();
    let spared: Vec<_> = (0..people.len()).filter(|&at| pieces[at].embeddings.is_empty()).collect();
    assert_eq!(spared, [1, 3]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn agglomerating_gives_what_a_search_of_every_pair_does(people in prop::collection::vec(0..5_usize, 0..30), fewest in 1..4_usize) {
        let clusters: Vec<_> = people.iter().zip(1..).map(|(&it, at)| Cluster::of(&embedding(it, true, at), at as f32)).collect();
        let mut plain = clusters.clone();
        while plain.len() > fewest {
            let pairs = (0..plain.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
            let score = |&(a, b): &(usize, usize)| plain[a].mean_cosine(&plain[b]);
            let Some((a, b)) = pairs.max_by(|x, y| score(x).total_cmp(&score(y))).filter(|it| score(it) > 0.35) else { break };
            let gone = plain.remove(a);
            plain[b].absorb(&gone);
        }
        let seconds = |clusters: &[Cluster]| clusters.iter().map(|it| it.seconds).collect::<Vec<_>>();
        prop_assert_eq!(seconds(&agglomerate(clusters, Cluster::mean_cosine, 0.35, fewest)), seconds(&plain));
    }

    #[test]
    fn no_path_beats_the_best(steps in prop::collection::vec((prop::array::uniform3(-1.0..1.0_f32), 0.0..1.5_f32), 1..7)) {
        let total = |path: &[usize]| -> f32 {
            let change = |at: usize| if at > 0 && path[at] != path[at - 1] { steps[at].1 } else { 0.0 };
            (0..path.len()).map(|at| steps[at].0[path[at]] - change(at)).sum()
        };
        let best = best_path(steps.len(), 3, |at, scores| {
            scores.copy_from_slice(&steps[at].0);
            steps[at].1
        });
        for number in 0..3_usize.pow(steps.len() as u32) {
            let path: Vec<_> = (0..steps.len() as u32).map(|at| number / 3_usize.pow(at) % 3).collect();
            prop_assert!(total(&path) <= total(&best) + 1e-4);
        }
    }
}
