//! Word errors, lost and invented words, and time, for each kind of speech.

mod kind;
mod parts;
mod sample;
mod table;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub(crate) use self::kind::Kind;
use self::parts::Parts;
pub(crate) use self::sample::Sample;
pub(crate) use self::table::tables;
use crate::error::Result;
use crate::eval::corpus::Pair;
use crate::eval::score::Step;
use crate::eval::{Counts, Edit, normalise, score};
use crate::speech::SpeechDetector;
use crate::transcript::Transcript;

/// Shows `visit` each recording with the pair that it was read from, and then all that is made from their parts.
/// `seed` chooses the parts. Only they and one recording are in memory at a time.
pub(crate) fn each_sample(
    pairs: &[Pair],
    detector: &dyn SpeechDetector,
    seed: u64,
    mut visit: impl FnMut(&Sample, Option<&Pair>) -> Result<()>,
) -> Result<()> {
    let mut parts = Parts::new(seed);
    for pair in pairs {
        let whole = Sample::read(pair)?;
        parts.take_from(&whole, &pair.audio, detector)?;
        visit(&whole, Some(pair))?;
    }
    parts.into_samples().iter().try_for_each(|sample| visit(sample, None))
}

/// One sample's results.
#[derive(Debug, Serialize)]
pub(crate) struct Row {
    pub name: String,
    pub kind: Kind,
    /// All zero where the words are not known.
    #[serde(flatten)]
    pub counts: Counts,
    /// Words in runs of three or more deletions.
    pub lost: usize,
    /// Words in the transcript.
    pub written: usize,
    pub gaps: usize,
    pub audio_seconds: f64,
    /// `None` for a transcript that was made elsewhere.
    pub seconds: Option<f64>,
    /// For a recording that has a list of terms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<TermCounts>,
}

/// What a recording's own list of terms changes. Each pair is without the list, then with it.
#[derive(Debug, Serialize)]
pub(crate) struct TermCounts {
    /// How often the reference has one of the terms.
    pub said: usize,
    pub missed: (usize, usize),
    /// How often the transcript has one where it was not said.
    pub misplaced: (usize, usize),
    pub errors: (usize, usize),
}

impl Row {
    pub fn new(sample: &Sample, transcript: &Transcript, seconds: Option<f64>) -> Self {
        let score = sample.reference.as_ref().map(|reference| score(transcript, reference, None));
        Self {
            name: sample.name.clone(),
            kind: sample.kind,
            counts: score.as_ref().map(|score| score.counts).unwrap_or_default(),
            lost: score.iter().flat_map(|score| &score.lost).map(|lost| lost.words).sum(),
            written: transcript.words.len(),
            gaps: transcript.gaps.len(),
            audio_seconds: sample.seconds(),
            seconds,
            terms: None,
        }
    }
}

impl TermCounts {
    /// `None` if the sample's words are not known.
    pub fn new(sample: &Sample, terms: &[String], without: &Transcript, with: &Transcript) -> Option<Self> {
        let reference = sample.reference.as_ref()?;
        let terms: Vec<_> = terms.iter().map(|term| normalise::words(term)).collect();
        let [without, with] = [without, with].map(|transcript| score(transcript, reference, None));
        let spoken = |steps| occurrences(steps, &terms, |step| step.reference.as_deref());
        let written = |steps| occurrences(steps, &terms, |step| step.hypothesis.as_deref());
        let wrong = |found: Vec<bool>| found.iter().filter(|&&is_right| !is_right).count();
        Some(Self {
            said: spoken(&with.steps).len(),
            missed: (wrong(spoken(&without.steps)), wrong(spoken(&with.steps))),
            misplaced: (wrong(written(&without.steps)), wrong(written(&with.steps))),
            errors: (without.counts.errors(), with.counts.errors()),
        })
    }
}

/// For each time that one `side` of an alignment has a term, whether the other side has it there too.
fn occurrences(steps: &[Step], terms: &[Vec<String>], side: fn(&Step) -> Option<&str>) -> Vec<bool> {
    let words: Vec<_> = steps.iter().filter_map(|step| Some((side(step)?, step.kind))).collect();
    let mut found = Vec::new();
    for term in terms.iter().filter(|term| !term.is_empty()) {
        let spells = |run: &&[(&str, Edit)]| run.iter().map(|(word, _)| word).eq(term);
        let runs = words.windows(term.len()).filter(spells);
        found.extend(runs.map(|run| run.iter().all(|&(_, kind)| kind == Edit::Match)));
    }
    found
}
