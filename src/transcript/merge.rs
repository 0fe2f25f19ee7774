//! One transcript from those of several speakers, each heard alone.

use super::segment::sentences;
use super::word::Word;
use super::{Gap, Transcript};
use crate::report::Report;

/// Two hearings of one word begin within this many seconds of each other.
const SAME_TIME: f64 = 0.3;

/// A speaker repeats another, as the channels of a mono recording do, when this share of the words are the other's.
const REPEATED: f64 = 0.8;

impl Transcript {
    /// Merges by time, a sentence at a time. What one speaker only repeats of an earlier one is written once.
    pub(crate) fn merge(mut speakers: Vec<(String, Transcript)>, report: &dyn Report) -> Transcript {
        for at in 0..speakers.len() {
            let (earlier, [(name, own), ..]) = speakers.split_at_mut(at) else { break };
            if let Some((first, original)) = earlier.iter().find(|(_, other)| own.repeats(other)) {
                report.notice(&format!("{name} has the same speech as {first}, which is written once"));
                own.keep_only_what_is_not_in(original);
            }
            own.words.iter_mut().chain(&mut own.discarded).for_each(|word| word.speaker = Some(name.clone()));
        }
        let parts: Vec<_> = speakers.into_iter().map(|(_, transcript)| transcript).collect();

        let mut all: Vec<&[Word]> = parts.iter().flat_map(|part| part.sentences()).collect();
        all.sort_by(|a, b| a[0].start.total_cmp(&b[0].start));
        let duration = parts.iter().map(|part| part.duration).fold(0.0, f64::max);
        let mut merged = Transcript::from_words(all.concat(), duration);
        for part in parts {
            // Slices of silence have nothing to hand over.
            merged.cuts.extend(part.cuts.into_iter().filter(|_| !part.words.is_empty()));
            merged.retries.extend(part.retries);
            merged.gaps.extend(part.gaps);
            merged.discarded.extend(part.discarded);
        }
        merged.cuts.sort_by(|a, b| a.time.total_cmp(&b.time));
        merged.retries.sort_by(|a, b| a.start.total_cmp(&b.start));
        merged.gaps.sort_by(|a, b| a.start.total_cmp(&b.start));
        merged.gaps.dedup();
        merged.discarded.sort_by(|a, b| a.start.total_cmp(&b.start));
        merged
    }

    fn sentences(&self) -> impl Iterator<Item = &[Word]> {
        sentences(&self.words).into_iter().map(|range| &self.words[range])
    }

    fn repeats(&self, other: &Transcript) -> bool {
        !self.words.is_empty() && other.share_of(&self.words) >= REPEATED
    }

    /// A sentence that only this one heard stays, since a duplicate is better than a deletion.
    fn keep_only_what_is_not_in(&mut self, original: &Transcript) {
        let own: Vec<_> = self.sentences().filter(|sentence| original.share_of(sentence) < 0.5).collect();
        let is_wordless = |gap: &&Gap| {
            let next = original.words.partition_point(|word| word.end <= gap.start);
            original.words.get(next).is_none_or(|word| word.start >= gap.end)
        };
        let gaps = self.gaps.iter().filter(is_wordless).cloned().collect();
        *self = Transcript { words: own.concat(), gaps, duration: self.duration, ..Transcript::default() };
    }

    /// The share of `words` that this transcript has too, at the same time.
    fn share_of(&self, words: &[Word]) -> f64 {
        let letters = |word: &Word| word.word.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let has = |word: &&Word| {
            let from = self.words.partition_point(|own| own.start < word.start - SAME_TIME);
            let mut near = self.words[from..].iter().take_while(|own| own.start <= word.start + SAME_TIME);
            near.any(|own| letters(own) == letters(word))
        };
        words.iter().filter(has).count() as f64 / words.len() as f64
    }
}
