//! Grouping the detector's runs of speech into stretches that can be heard alone.

use std::ops::Range;

/// Seconds. Speakers and languages seldom change over a shorter pause.
const PAUSE: f64 = 0.7;
/// Seconds of audio that are kept before and after an utterance, since the detector is a little late and early.
const LEAD: f64 = 0.15;
const TAIL: f64 = 0.1;

/// The runs, joined across short pauses. One that is longer than `longest` seconds is parted at its longest pause,
/// if it has any.
pub(super) fn utterances(runs: &[Range<f64>], longest: f64) -> Vec<Range<f64>> {
    let mut found = Vec::new();

    let mut groups: Vec<_> = runs.chunk_by(|a, b| b.start - a.end < PAUSE).rev().collect();
    while let Some(group) = groups.pop() {
        let whole = extent(group);
        match parted(group) {
            Some([first, second]) if whole.end - whole.start > longest => groups.extend([second, first]),
            _ => found.push(whole),
        }
    }
    found
}

/// What lies before and after the longest pause of `utterance`, which is made of some of the `runs`.
pub(super) fn halves(runs: &[Range<f64>], utterance: &Range<f64>) -> Option<[Range<f64>; 2]> {
    let [first, end] =
        [utterance.start, utterance.end].map(|time| runs.partition_point(|run| run.start < time));
    Some(parted(&runs[first..end])?.map(extent))
}

/// The runs before their longest pause, and those after it.
fn parted(runs: &[Range<f64>]) -> Option<[&[Range<f64>]; 2]> {
    let pause_before = |at: &usize| runs[*at].start - runs[at - 1].end;
    let at = (1..runs.len()).max_by(|a, b| pause_before(a).total_cmp(&pause_before(b)))?;
    Some(runs.split_at(at).into())
}

fn extent(runs: &[Range<f64>]) -> Range<f64> {
    runs[0].start..runs[runs.len() - 1].end
}

/// The window in which `utterance` is heard alone. It has next to no quiet round it: the model's input is
/// normalised over the window, and a quiet tail can blank a short one.
pub(super) fn window(utterance: &Range<f64>) -> Range<f64> {
    utterance.start - LEAD..utterance.end + TAIL
}
