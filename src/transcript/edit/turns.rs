//! Cutting and joining turns, so that they follow the words.

use std::collections::HashMap;
use std::ops::Range;

use crate::transcript::Turn;

/// Words that pass from one speaker to another.
pub(super) struct Passage {
    pub time: Range<f64>,
    /// The end of the giver's last word before it, and the start of their first after it.
    pub kept_before: Option<f64>,
    pub kept_after: Option<f64>,
}

/// Gives the receiver the giver's turns during a passage. A turn is cut only on a side where it keeps a word, so that no
/// sliver stays behind. The turns are left out of order.
pub(super) fn give(turns: &mut Vec<Turn>, passage: &Passage, giver: &str, receiver: &str) {
    let Range { start, end } = passage.time;
    let is_touched = |turn: &mut Turn| turn.start < end && start < turn.end && turn.speaker == giver;
    let touched: Vec<_> = turns.extract_if(.., is_touched).collect();
    let mut add = |start: f64, end: f64, speaker: &str| {
        turns.extend((start < end).then(|| Turn { start, end, speaker: speaker.to_owned() }));
    };
    if touched.is_empty() {
        add(start, end, receiver);
    }
    for turn in touched {
        let keeps_start = passage.kept_before.is_some_and(|kept| kept > turn.start);
        let keeps_end = passage.kept_after.is_some_and(|kept| kept < turn.end);
        let from = if keeps_start { start.max(turn.start) } else { turn.start };
        let until = if keeps_end { end.min(turn.end) } else { turn.end };
        add(turn.start, from, giver);
        add(from, until, receiver);
        add(until, turn.end, giver);
    }
}

/// In the order of their starts, with those of one speaker that touch or overlap as one.
pub(super) fn joined(mut turns: Vec<Turn>) -> Vec<Turn> {
    turns.sort_by(|a, b| a.start.total_cmp(&b.start));
    let (mut joined, mut latest) = (Vec::<Turn>::with_capacity(turns.len()), HashMap::<String, usize>::new());
    for turn in turns {
        match latest.get_mut(&turn.speaker) {
            Some(&mut at) if turn.start <= joined[at].end => {
                joined[at].end = joined[at].end.max(turn.end);
                continue;
            }
            Some(at) => *at = joined.len(),
            None => drop(latest.insert(turn.speaker.clone(), joined.len())),
        }
        joined.push(turn);
    }
    joined
}

/// What is left of a speaker's turns without everyone else's. The turns must be in order.
pub(super) fn alone(turns: &[Turn], speaker: &str) -> Vec<Range<f64>> {
    let (mut stretches, mut others_until) = (Vec::new(), 0.0_f64);
    for (at, turn) in turns.iter().enumerate() {
        if turn.speaker != speaker {
            others_until = others_until.max(turn.end);
            continue;
        }
        let mut from = turn.start.max(others_until);
        let during = turns[at + 1..].iter().take_while(|other| other.start < turn.end);
        for other in during.filter(|other| other.speaker != speaker) {
            stretches.push(from..other.start);
            from = from.max(other.end);
        }
        stretches.push(from..turn.end);
    }
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}
