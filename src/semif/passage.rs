//! Criteria asked of a transcript, whole or a passage at a time.

use indexmap::IndexMap;
use serde::Serialize;

use super::answer::Answer;
use super::row::{Decision, State};
use super::{Scorer, invalid};
use crate::error::Result;
use crate::transcript::{Transcript, Word};

/// Consecutive words, with their times in seconds.
#[derive(Debug, Serialize)]
pub(crate) struct Passage {
    pub start: f64,
    pub end: f64,
    pub text: String,
}

/// One criterion's answer about one passage.
#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub id: String,
    /// The winning option's id.
    pub answer: String,
    pub probability: f64,
    /// The share of the options' orders that gave this answer.
    pub agreement: f64,
    pub spread: f64,
    pub probabilities: IndexMap<String, f64>,
}

impl Passage {
    /// Passages of at most `window` seconds, which end with a sentence where one ends in their second half. Every
    /// word is in exactly one. With no window there is one passage.
    pub fn split(transcript: &Transcript, window: Option<f64>) -> Result<Vec<Self>> {
        let mut words = &transcript.words[..];
        if words.is_empty() {
            return Err(invalid("the transcript has no words to ask about"));
        }
        if window.is_some() && words.iter().all(|word| word.end == 0.0) {
            return Err(invalid("the transcript has no times, so it cannot be asked about by --window"));
        }
        let window = window.unwrap_or(f64::INFINITY);
        let ends_sentence = |word: &Word| {
            transcript.segments.binary_search_by(|segment| segment.end.total_cmp(&word.end)).is_ok()
        };
        let mut passages = Vec::new();
        while let Some(&Word { start, .. }) = words.first() {
            let fitting = words.iter().take_while(|word| word.end - start <= window).count().max(1);
            let is_good_end = |word: &Word| word.end - start >= window / 2.0 && ends_sentence(word);
            let sentence = words[..fitting].iter().rposition(is_good_end).filter(|_| fitting < words.len());
            let (taken, rest) = words.split_at(sentence.map_or(fitting, |last| last + 1));
            let text = taken.iter().map(|word| &*word.word).collect::<Vec<_>>().join(" ");
            let millis = |seconds: f64| (seconds * 1000.0).round() / 1000.0;
            passages.push(Self { start: millis(start), end: millis(taken[taken.len() - 1].end), text });
            words = rest;
        }
        Ok(passages)
    }

    /// A finding for each of the criteria, which all have orderings.
    pub fn ask(&self, scorer: &Scorer, criteria: &[Decision]) -> Result<Vec<Finding>> {
        let finding = |answer| {
            let Answer::Averaged { id, option_ids, combined, .. } = answer else { return None };
            let probabilities: IndexMap<_, _> = option_ids.into_iter().zip(combined.probabilities).collect();
            let (probability, agreement, spread) =
                (probabilities[&combined.top], combined.agreement, combined.spread);
            Some(Finding { id, answer: combined.top, probability, agreement, spread, probabilities })
        };
        Ok(scorer
            .shared(&State::of_text(&self.text), criteria)?
            .results
            .into_iter()
            .filter_map(finding)
            .collect())
    }
}
