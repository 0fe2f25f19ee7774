//! The diarization error rate (DER), as `pyannote.metrics` computes it over a whole recording.
//!
//! Every turn counts for its length: a second in which two people talk is two seconds of speech, and so is one
//! that two turns of the same person cover.

use std::collections::BTreeMap;
use std::ops::Range;

use super::pairing::{Mapping, Overlaps};
use crate::transcript::Turn;

/// Times are whole microseconds, so that sums are exact.
const TICKS_A_SECOND: f64 = 1e6;

/// Seconds of each kind of error.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct TimeErrors {
    /// The reference's turns, added up.
    pub speech: f64,
    /// Where the transcript has fewer speakers than the reference.
    pub missed: f64,
    /// Where it has more.
    pub false_alarm: f64,
    /// Where it has the wrong ones.
    pub confusion: f64,
    pub collar: f64,
    pub mapping: Mapping,
}

impl TimeErrors {
    pub fn new(found: &[Turn], reference: &[Turn], collar: f64) -> Self {
        let clock = ScoredClock::new(reference, collar);
        let mut edges: Vec<_> = [(Side::Found, found), (Side::Reference, reference)]
            .into_iter()
            .flat_map(|(side, turns)| turns.iter().flat_map(move |turn| [(side, turn, 1), (side, turn, -1)]))
            .filter(|(_, turn, _)| has_length(turn))
            .map(|(side, turn, change)| {
                let time = clock.at(ticks(if change > 0 { turn.start } else { turn.end }));
                Edge { time, side, speaker: &turn.speaker, change }
            })
            .collect();
        edges.sort_by_key(|edge| edge.time);
        let (mapping, _) = overlaps(&edges).best();

        // The transcript's turns count under the names that they are mapped to. Those with none are never right.
        let (mut open, mut open_by_name) = ([0; 2], BTreeMap::<&str, [i128; 2]>::new());
        let (mut right, mut last, mut sums) = (0, 0, [0; 4]);
        for edge in &edges {
            let [found, said]: [i128; 2] = open;
            let amounts = [said, (said - found).max(0), (found - said).max(0), found.min(said) - right];
            sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount * (edge.time - last));
            last = edge.time;
            open[edge.side as usize] += edge.change;
            let name = match edge.side {
                Side::Found => mapping.get(edge.speaker).map(String::as_str),
                Side::Reference => Some(edge.speaker),
            };
            if let Some(own) = name.map(|name| open_by_name.entry(name).or_default()) {
                right -= own[0].min(own[1]);
                own[edge.side as usize] += edge.change;
                right += own[0].min(own[1]);
            }
        }
        let [speech, missed, false_alarm, confusion] = sums.map(|sum| sum as f64 / TICKS_A_SECOND);
        Self { speech, missed, false_alarm, confusion, collar, mapping }
    }

    /// The diarization error rate, where 1 is 100%.
    pub fn rate(&self) -> f64 {
        self.share(self.missed + self.false_alarm + self.confusion)
    }

    /// As a share of the speech. Where there is none, any error is all.
    pub fn share(&self, seconds: f64) -> f64 {
        if self.speech > 0.0 { seconds / self.speech } else { f64::from(seconds > 0.0) }
    }
}

#[derive(Clone, Copy)]
enum Side {
    Found,
    Reference,
}

/// The start or the end of a turn.
struct Edge<'a> {
    time: i128,
    side: Side,
    speaker: &'a str,
    /// 1 at the start, and -1 at the end.
    change: i128,
}

/// For how long each two speakers talk together.
///
/// Each pair of their turns adds the time at which it stops overlapping, less that at which it began to.
fn overlaps<'a>(edges: &[Edge<'a>]) -> Overlaps<'a> {
    let (mut overlaps, mut open) = (Overlaps::default(), [BTreeMap::new(), BTreeMap::new()]);
    for &Edge { time, side, speaker, change } in edges {
        for (&other, &turns) in &open[1 - side as usize] {
            match side {
                Side::Found => overlaps.add(speaker, other, -change * turns * time),
                Side::Reference => overlaps.add(other, speaker, -change * turns * time),
            }
        }
        let own: &mut i128 = open[side as usize].entry(speaker).or_default();
        *own += change;
        if *own == 0 {
            open[side as usize].remove(speaker);
        }
    }
    overlaps
}

/// A clock that stands still in the collars, so that what happens there takes no time.
struct ScoredClock {
    /// In order and apart, each with the length of all before it.
    collars: Vec<(Range<i128>, i128)>,
}

impl ScoredClock {
    fn new(reference: &[Turn], collar: f64) -> Self {
        let turns = reference.iter().filter(|turn| has_length(turn));
        let mut centres: Vec<_> = turns.flat_map(|turn| [turn.start, turn.end]).map(ticks).collect();
        centres.sort_unstable();
        let (half, mut before) = (ticks(collar / 2.0), 0);
        let collars = centres.chunk_by(|a, b| b - a <= 2 * half).map(|run| {
            let (start, end) = (run[0] - half, run[run.len() - 1] + half);
            before += end - start;
            (start..end, before - (end - start))
        });
        Self { collars: collars.collect() }
    }

    fn at(&self, time: i128) -> i128 {
        let begun = &self.collars[..self.collars.partition_point(|(collar, _)| collar.start < time)];
        time - begun.last().map_or(0, |(collar, before)| before + time.min(collar.end) - collar.start)
    }
}

fn has_length(turn: &Turn) -> bool {
    ticks(turn.end) > ticks(turn.start)
}

fn ticks(seconds: f64) -> i128 {
    (seconds * TICKS_A_SECOND).round() as i128
}
