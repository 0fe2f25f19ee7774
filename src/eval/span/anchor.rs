//! Stretches where a transcript and a much longer text agree word for word.
//!
//! This is seed-and-chain, as in aligning DNA reads. Short runs of equal words are found through a hash table and
//! grown into anchors. Dynamic programming then picks the chain of anchors with the best score, in bits: an anchor
//! earns more the rarer its words are, and the chain pays for each move to another place in the text.

use std::collections::HashMap;

/// Words that must agree to start an anchor.
const SEED: usize = 3;

/// A seed found in more places than this says nothing about where we are.
const MOST_PLACES: usize = 16;

/// How many earlier anchors are tried as the one before.
const LOOK_BACK: usize = 256;

/// Neighbouring words are not independent, so a word is worth only this share of its rarity in bits.
const WORTH: f64 = 0.6;

/// The fixed cost, in bits, of skipping ahead in the text and of jumping anywhere else. Each also pays the bits
/// that it takes to say how far, or where to.
const SKIP: f64 = 5.0;
const JUMP: f64 = 12.0;

/// `length` equal words, from `heard` in the transcript and from `written` in the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Anchor {
    pub heard: usize,
    pub written: usize,
    pub length: usize,
}

impl Anchor {
    pub fn heard_end(self) -> usize {
        self.heard + self.length
    }

    pub fn written_end(self) -> usize {
        self.written + self.length
    }

    /// What is left of it without the words that `before` covers, if anything.
    fn after(self, before: Self) -> Option<Self> {
        let heard_twice = before.heard_end().saturating_sub(self.heard);
        let written_twice = match self.written >= before.written {
            true => before.written_end().saturating_sub(self.written),
            false => 0,
        };
        let shared = heard_twice.max(written_twice);
        let length = self.length.checked_sub(shared).filter(|length| *length > 0)?;
        Some(Self { heard: self.heard + shared, written: self.written + shared, length })
    }
}

/// The anchors that best explain `heard`, in its order. They may visit `written` in any order, since a
/// recording can join turns out of order, but no word twice, so a doubled stretch stays an error.
pub(super) fn chain(written: &[usize], heard: &[usize]) -> Vec<Anchor> {
    let anchors = candidates(written, heard);
    let worth = worth_before(written, heard);
    let gain = |anchor: Anchor| worth[anchor.heard_end()] - worth[anchor.heard];
    let jump = JUMP + (written.len() as f64).log2();

    // For each anchor, the best chain that ends with it: its worth, and the anchor before.
    let mut best: Vec<(f64, Option<usize>)> = Vec::with_capacity(anchors.len());
    // `leaders[i]` is the anchor, among the first `i + 1`, at which the best chain ends. Trying it as the one
    // before lets a chain continue from further back than `LOOK_BACK`.
    let mut leaders: Vec<usize> = Vec::with_capacity(anchors.len());
    for (index, &anchor) in anchors.iter().enumerate() {
        let ended = anchors.partition_point(|other| other.heard_end() <= anchor.heard);
        let leader = ended.checked_sub(1).map(|last| leaders[last]);
        let near = ended.saturating_sub(LOOK_BACK)..index.min(ended + LOOK_BACK);
        let mut choice = (gain(anchor), None);
        for earlier in near.chain(leader) {
            let before = anchors[earlier];
            let Some(rest) = anchor.after(before) else { continue };
            let cost = match rest.written.checked_sub(before.written_end()) {
                Some(passed) => match passed.abs_diff(rest.heard - before.heard_end()) {
                    drift @ 0..4 => drift as f64,
                    drift => SKIP + (drift as f64).log2(),
                },
                None => jump,
            };
            let total = best[earlier].0 + gain(rest) - cost;
            if total > choice.0 {
                choice = (total, Some(earlier));
            }
        }
        best.push(choice);
        leaders.push(leaders.last().copied().filter(|&leader| best[leader].0 >= choice.0).unwrap_or(index));
    }

    let mut chain: Vec<Anchor> = std::iter::successors(leaders.last().copied(), |&index| best[index].1)
        .filter_map(|index| {
            best[index].1.map_or(Some(anchors[index]), |at| anchors[index].after(anchors[at]))
        })
        .collect();
    chain.reverse();
    without_repeats(&chain, written.len())
}

/// Every longest run of [`SEED`] or more equal words, in the order of their ends in `heard`.
fn candidates(written: &[usize], heard: &[usize]) -> Vec<Anchor> {
    let mut places: HashMap<&[usize], Vec<usize>> =
        heard.windows(SEED).map(|seed| (seed, Vec::new())).collect();
    for (at, seed) in written.windows(SEED).enumerate() {
        if let Some(places) = places.get_mut(seed).filter(|places| places.len() <= MOST_PLACES) {
            places.push(at);
        }
    }
    let mut anchors = Vec::new();
    // For each offset between the two sides, where in `heard` its latest run ends.
    let mut reached: HashMap<usize, usize> = HashMap::new();
    for (at, seed) in heard.windows(SEED).enumerate() {
        for &place in Some(&places[seed]).filter(|places| places.len() <= MOST_PLACES).into_iter().flatten() {
            let end = reached.entry(place.wrapping_sub(at)).or_default();
            if at >= *end {
                let equal = |pair: &(&usize, &usize)| pair.0 == pair.1;
                let back =
                    heard[..at].iter().rev().zip(written[..place].iter().rev()).take_while(equal).count();
                let ahead = heard[at..].iter().zip(&written[place..]).take_while(equal).count();
                anchors.push(Anchor { heard: at - back, written: place - back, length: back + ahead });
                *end = at + ahead;
            }
        }
    }
    anchors.sort_by_key(|anchor| anchor.heard_end());
    anchors
}

/// Running totals of what the words of `heard` are worth, in bits. A word that is rare in `written` is better
/// evidence of a place, and so worth more.
fn worth_before(written: &[usize], heard: &[usize]) -> Vec<f64> {
    let mut counts: HashMap<usize, f64> = HashMap::new();
    for &word in written {
        *counts.entry(word).or_default() += 1.0;
    }
    let mut sums = vec![0.0];
    for (at, word) in heard.iter().enumerate() {
        let rarity = (written.len() + 1) as f64 / counts.get(word).unwrap_or(&1.0);
        sums.push(sums[at] + WORTH * rarity.log2());
    }
    sums
}

/// The chain, with each word of the text left only in the first anchor that covers it.
fn without_repeats(chain: &[Anchor], words: usize) -> Vec<Anchor> {
    let mut taken = vec![false; words];
    let mut kept = Vec::new();
    for &Anchor { mut heard, mut written, length } in chain {
        for run in taken[written..written + length].chunk_by_mut(|a, b| a == b) {
            if !run[0] {
                kept.push(Anchor { heard, written, length: run.len() });
                run.fill(true);
            }
            heard += run.len();
            written += run.len();
        }
    }
    kept
}
