//! Joining the words of two slices that overlap.
//!
//! `left` is the earlier slice and `right` the later. Neither's order is ever changed, and where it is
//! unclear whether two words are one, both are kept: a reader can skip a double but cannot see a loss.

use std::ops::Range;

use super::plan::Join;
use super::word::{distance, middle, nearest, same_sound, same_text};
use crate::transcript::{Cut, Handover, Word};

/// Seconds by which two slices may disagree on when a word was said.
const SAME_TIME: f64 = 1.0;
/// How many words on each side are compared to tell a word from its own repeat.
const CONTEXT: usize = 4;
/// A shared word counts as this many seconds further from the middle for each neighbour that is not shared.
const LONE: f64 = 1.0;
/// A word within this many seconds of its slice's edge may be only part of a word.
const EDGE: f64 = 0.1;

/// The words of both slices as one sequence, and the cut between them. Times are not yet clamped.
pub(super) fn join(left: &[Word], right: &[Word], overlap: Range<f64>, rule: Join) -> (Vec<Word>, Cut) {
    let centre = overlap.start.midpoint(overlap.end);
    let cut =
        |time, how, word| Cut { time, overlap_start: overlap.start, overlap_end: overlap.end, how, word };
    if overlap.is_empty() {
        return ([left, right].concat(), cut(overlap.end, Handover::Hard, None));
    }
    if rule == Join::Midpoint {
        let early = left.iter().filter(|word| middle(word) < centre);
        let late = right.iter().filter(|word| middle(word) >= centre);
        return (early.chain(late).cloned().collect(), cut(centre, Handover::Time, None));
    }
    // What a last slice heard before its overlap was only context.
    let right = &right[right.iter().take_while(|word| word.end < overlap.start).count()..];
    match shared_word(left, right, &overlap) {
        Some(pair) => {
            // The hearing with more context around it is likelier to have the right case and punctuation.
            let word = if pair.time < centre { &left[pair.left] } else { &right[pair.right] };
            let time = pair.time.clamp(overlap.start, overlap.end);
            (splice(left, right, pair, word), cut(time, Handover::SharedWord, Some(word.word.clone())))
        }
        None => (by_the_clock(left, right, &overlap), cut(centre, Handover::Time, None)),
    }
}

/// The same for two parts of one window, whose cut is not listed.
pub(crate) fn join_at_shared_word(left: &[Word], right: &[Word], overlap: Range<f64>) -> Vec<Word> {
    join(left, right, overlap, Join::SharedWord).0
}

/// A word of each slice, spelled alike and heard at about the same time.
#[derive(Clone, Copy)]
struct Pair {
    left: usize,
    right: usize,
    time: f64,
    /// How many of the words around it differ between the slices, then how far apart the two are in time.
    doubt: (usize, f64),
    /// How many of the two adjacent words are shared too.
    run: usize,
}

impl Pair {
    fn new(left: &[Word], i: usize, right: &[Word], j: usize) -> Self {
        let agree = |(a, b)| same_text(a, b);
        let before: Vec<_> =
            left[..i].iter().rev().zip(right[..j].iter().rev()).take(CONTEXT).map(agree).collect();
        let after: Vec<_> = left[i + 1..].iter().zip(&right[j + 1..]).take(CONTEXT).map(agree).collect();
        Self {
            left: i,
            right: j,
            time: middle(&left[i]).midpoint(middle(&right[j])),
            doubt: (
                before.iter().chain(&after).filter(|same| !**same).count(),
                distance(&left[i], &right[j]),
            ),
            run: [before.first(), after.first()].into_iter().filter(|same| *same == Some(&true)).count(),
        }
    }
}

/// The best word to hand over at: near the middle, where both slices have context, and inside a run of
/// agreement.
fn shared_word(left: &[Word], right: &[Word], overlap: &Range<f64>) -> Option<Pair> {
    let mut pairs = Vec::new();
    for (i, a) in left.iter().enumerate().filter(|(_, word)| word.end >= overlap.start - SAME_TIME) {
        let alike = right.iter().enumerate().filter(|(_, b)| distance(a, b) <= SAME_TIME && same_text(a, b));
        pairs.extend(alike.map(|(j, _)| Pair::new(left, i, right, j)));
    }
    // In "that that" each word pairs with both of the other slice's. Only its least doubtful pair is real.
    let beaten = |pair: &Pair| {
        pairs
            .iter()
            .any(|rival| (rival.left == pair.left || rival.right == pair.right) && rival.doubt < pair.doubt)
    };
    // A word well outside the overlap was not there for the other slice to hear.
    let slack = (SAME_TIME / 2.0).min((overlap.end - overlap.start) / 4.0);
    let in_overlap = |pair: &Pair| {
        left[pair.left].end > overlap.start - slack && right[pair.right].start < overlap.end + slack
    };
    let centre = overlap.start.midpoint(overlap.end);
    let cost = |pair: &Pair| (pair.time - centre).abs() + LONE * (2 - pair.run) as f64;
    pairs
        .iter()
        .filter(|pair| in_overlap(pair) && !beaten(pair))
        .min_by(|a, b| cost(a).total_cmp(&cost(b)))
        .copied()
}

/// `left` up to the shared word, the word, then `right`. If the slice in charge was silent next to the shared
/// word, the other's words stand in.
fn splice(left: &[Word], right: &[Word], pair: Pair, shared: &Word) -> Vec<Word> {
    let (before, left_over) = (&left[..pair.left], &left[pair.left + 1..]);
    let (right_over, after) = (&right[..pair.right], &right[pair.right + 1..]);
    let silent_from = before.last().map_or(f64::NEG_INFINITY, |word| middle(word) + SAME_TIME);
    let silent_to = after.first().map_or(f64::INFINITY, |word| middle(word) - SAME_TIME);
    (before.iter())
        .chain(right_over.iter().skip_while(|word| middle(word) <= silent_from))
        .chain([shared])
        .chain(left_over.iter().take_while(|word| middle(word) < silent_to))
        .chain(after)
        .cloned()
        .collect()
}

/// With no word in common: where both slices heard something, each is believed in its own half of the overlap.
/// Where only one did, its word is kept.
fn by_the_clock(left: &[Word], right: &[Word], overlap: &Range<f64>) -> Vec<Word> {
    let centre = overlap.start.midpoint(overlap.end);
    let early = left.iter().filter(|word| {
        let at_edge = word.end > overlap.end - EDGE;
        contested_at(word, left, right, at_edge).is_none_or(|time| time < centre)
    });
    let late = right.iter().filter(|word| {
        let at_edge = word.start < overlap.start + EDGE;
        contested_at(word, right, left, at_edge).is_none_or(|time| time >= centre)
    });

    let mut late = late.peekable();
    let mut words = Vec::new();
    for word in early {
        words.extend(std::iter::from_fn(|| late.next_if(|next| middle(next) < middle(word))).cloned());
        words.push(word.clone());
    }
    words.extend(late.cloned());
    words
}

/// If the `other` slice has a word for the same sound, the time by which the contest is decided. Two words
/// that are each other's nearest get the same time, so exactly one of them wins.
fn contested_at(word: &Word, own: &[Word], other: &[Word], at_edge: bool) -> Option<f64> {
    // What may be the stump of a word yields to anything that it touches, and to a slice that heard words on
    // both sides of it.
    let time = middle(word);
    if at_edge && other.first().zip(other.last()).is_some_and(|(a, z)| middle(a) < time && time < middle(z)) {
        return Some(time);
    }
    let touches = |rival: &Word| at_edge && rival.start < word.end && word.start < rival.end;
    let rival = nearest(word, other.iter().filter(|rival| same_sound(word, rival) || touches(rival)))?;
    let mutual = nearest(rival, own).is_some_and(|back| std::ptr::eq(back, word));
    Some(if mutual { time.midpoint(middle(rival)) } else { time })
}
