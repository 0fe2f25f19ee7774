//! A score as lines to read and as JSON.

use std::ops::Range;

use serde_json::{Value, json};

use super::damage::Damage;
use super::reference::Reference;
use super::score::{Score, Step, score};
use super::speakers::SpeakerScore;
use crate::error::Result;
use crate::transcript::{Transcript, clock};

/// Raised when a key of the JSON is removed or changes its meaning.
const JSON_VERSION: u32 = 1;

/// Runs of lost words that are printed. The JSON and the page have them all.
const MOST_LISTED: usize = 20;

/// A score with what it was made from.
pub(crate) struct Summary<'a> {
    pub transcript: &'a Transcript,
    pub reference: &'a Reference,
    pub speech: Option<&'a [Range<f64>]>,
    pub score: Score,
    /// If both sides have speakers. An error if they have too many.
    speakers: Option<Result<SpeakerScore>>,
}

impl<'a> Summary<'a> {
    pub fn new(
        transcript: &'a Transcript,
        reference: &'a Reference,
        speech: Option<&'a [Range<f64>]>,
    ) -> Self {
        let score = score(transcript, reference, speech);
        let speakers = SpeakerScore::by_alignment(transcript, reference, &score.steps);
        Self { transcript, reference, speech, score, speakers }
    }

    pub(super) fn speakers(&self) -> Option<&SpeakerScore> {
        self.speakers.as_ref()?.as_ref().ok()
    }

    pub(super) fn is_timed(&self) -> bool {
        self.transcript.duration > 0.0
    }

    pub(super) fn lost_words(&self) -> usize {
        self.score.lost.iter().map(|run| run.words).sum()
    }

    pub(super) fn omitted_words(&self) -> usize {
        self.score.omissions.iter().map(|omission| omission.words).sum()
    }

    /// Reasons to distrust the score, one a line.
    pub fn warnings(&self) -> Vec<String> {
        let counts = self.score.counts;
        let cases = [
            (counts.words == 0, "the reference has no words, so every word of the transcript is an error"),
            (
                !self.is_timed() && self.omitted_words() > 0,
                "the transcript has no times, so lost passages cannot be told from unread ones and are not counted; \
                 give the recording or its JSON, or pass --whole",
            ),
            (
                !self.reference.partial && counts.deletions > 100 && counts.deletions * 4 > counts.words,
                "over a quarter of the reference is missing; if the recording holds only part of it, pass --partial",
            ),
            (
                counts.words > 20 && counts.substitutions * 2 > counts.words,
                "most words differ; is this the right reference?",
            ),
        ];
        let unscored = self.speakers.iter().filter_map(|speakers| Some(speakers.as_ref().err()?.to_string()));
        cases.into_iter().filter(|case| case.0).map(|case| case.1.into()).chain(unscored).collect()
    }

    /// The report for a terminal.
    pub fn text(&self) -> String {
        let Score { counts, lost, damage, narrow_damage, omissions, .. } = &self.score;
        let mut lines = Vec::new();
        let mut row = |name: &str, value: String| lines.push(line(name, &value));
        row("Reference", format!("{}, {} scored", self.reference.format, plural(counts.words, "word")));
        if !omissions.is_empty() {
            let (words, passages) =
                (plural(self.omitted_words(), "word"), plural(omissions.len(), "passage"));
            row("Not spoken", format!("{words} in {passages}, not counted"));
        }
        row("WER", format!("{:.2}% ({})", 100.0 * counts.rate(), plural(counts.errors(), "error")));
        for (name, count) in [
            ("substituted", counts.substitutions),
            ("deleted", counts.deletions),
            ("inserted", counts.insertions),
        ] {
            row(
                &format!("  {name}"),
                format!("{:.2}% ({count})", 100.0 * count as f64 / counts.words.max(1) as f64),
            );
        }
        if !damage.cuts.is_empty() {
            let (cuts, others) = (share(&damage.cuts), share(&damage.background));
            row("Damaged cuts", format!("{cuts} by their 4 s; any other 4 s: {others}"));
            let (cuts, others) = (share(&narrow_damage.cuts), share(&narrow_damage.background));
            row(
                "  narrow measure",
                format!("{cuts} by 1 s, which flatters a handover; any other 1 s: {others}"),
            );
        }
        for (name, value) in self.speakers().into_iter().flat_map(SpeakerScore::rows) {
            row(name, value);
        }
        row("Lost", format!("{} in {}", plural(self.lost_words(), "word"), plural(lost.len(), "run")));

        let mut longest: Vec<usize> = (0..lost.len()).collect();
        longest.sort_by_key(|&index| std::cmp::Reverse(lost[index].words));
        longest.truncate(MOST_LISTED);
        longest.sort_unstable();
        for run in longest.iter().map(|&index| &lost[index]) {
            let time = if self.is_timed() {
                format!("{} to {}  ", clock(run.start), clock(run.end))
            } else {
                String::new()
            };
            lines.push(format!("  {time}{}: {}\n", plural(run.words, "word"), shortened(&run.text, 10)));
        }
        if lost.len() > MOST_LISTED {
            lines.push(format!("  and {} shorter; --json lists them all\n", lost.len() - MOST_LISTED));
        }
        lines.concat()
    }

    /// The report for a program.
    pub fn json(&self) -> Value {
        let Score { counts, steps, .. } = &self.score;
        let side =
            |word: fn(&Step) -> Option<&str>| steps.iter().filter_map(word).collect::<Vec<_>>().join(" ");
        let damage = |damage: &Damage| {
            json!({
                "window": damage.window,
                "cut_rate": damage.cut_rate(),
                "background_rate": damage.background_rate(),
                "cuts": damage.cuts,
                "background": damage.background,
            })
        };
        let mut report = json!({
            "version": JSON_VERSION,
            "model": self.transcript.model,
            "duration": self.transcript.duration,
            "timed": self.is_timed(),
            "reference_format": self.reference.format,
            "partial": self.reference.partial,
            "wer": counts.rate(),
            "words": counts.words,
            "substitutions": counts.substitutions,
            "deletions": counts.deletions,
            "insertions": counts.insertions,
            "errors": self.score.errors().collect::<Vec<_>>(),
            "lost": self.score.lost,
            "omissions": self.score.omissions,
            "damage": damage(&self.score.damage),
            "narrow_damage": damage(&self.score.narrow_damage),
            "normalised": {
                "reference": side(|step| step.reference.as_deref()),
                "hypothesis": side(|step| step.hypothesis.as_deref()),
            },
        });
        if let Some(speakers) = self.speakers() {
            report["speakers"] = speakers.json();
        }
        report
    }
}

/// A score against a reference that has turns and no words.
pub(crate) struct TurnSummary<'a> {
    transcript: &'a Transcript,
    reference: &'a Reference,
    speakers: SpeakerScore,
}

impl<'a> TurnSummary<'a> {
    /// `collar` seconds, centred on each start and end of the reference's turns, are not scored.
    pub fn new(transcript: &'a Transcript, reference: &'a Reference, collar: f64) -> Result<Self> {
        Ok(Self {
            transcript,
            reference,
            speakers: SpeakerScore::by_time(transcript, &reference.turns, collar)?,
        })
    }

    /// The report for a terminal.
    pub fn text(&self) -> String {
        let about = format!("{}, {}", self.reference.format, plural(self.reference.turns.len(), "turn"));
        let rows = [("Reference", about)].into_iter().chain(self.speakers.rows());
        rows.map(|(name, value)| line(name, &value)).collect()
    }

    /// The report for a program.
    pub fn json(&self) -> Value {
        json!({
            "version": JSON_VERSION,
            "model": self.transcript.model,
            "duration": self.transcript.duration,
            "reference_format": self.reference.format,
            "speakers": self.speakers.json(),
        })
    }
}

fn line(name: &str, value: &str) -> String {
    format!("{name:<17}{value}\n")
}

/// "25% (1 of 4)".
pub(super) fn share(windows: &[bool]) -> String {
    let damaged = windows.iter().filter(|&&damaged| damaged).count();
    match windows.len() {
        0 => "none to judge".into(),
        all => format!("{:.0}% ({damaged} of {all})", 100.0 * damaged as f64 / all as f64),
    }
}

pub(super) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn shortened(text: &str, words: usize) -> String {
    text.match_indices(' ')
        .nth(words - 1)
        .map_or_else(|| text.into(), |(end, _)| format!("{} ...", &text[..end]))
}
