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
        let whole = group[0].start..group[group.len() - 1].end;
        let pause_before = |at: &usize| group[*at].start - group[at - 1].end;
        match (1..group.len()).max_by(|a, b| pause_before(a).total_cmp(&pause_before(b))) {
            Some(at) if whole.end - whole.start > longest => groups.extend([&group[at..], &group[..at]]),
            _ => found.push(whole),
        }
    }
    found
}

/// The window in which `utterance` is heard alone. It has next to no quiet round it: the model's input is
/// normalised over the window, and a quiet tail can blank a short one.
pub(super) fn window(utterance: &Range<f64>) -> Range<f64> {
    utterance.start - LEAD..utterance.end + TAIL
}
