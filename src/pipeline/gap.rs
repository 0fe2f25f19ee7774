//! A stretch that gave no words: where it holds speech, and which new words belong in it.

use std::ops::Range;

use super::word::{clamped, distance, middle, nearest, same_sound, same_text};
use crate::transcript::Word;

/// Seconds. Once words have come back, a shorter space between two of them is an ordinary pause.
pub(super) const SHORTEST_HOLE: f64 = 1.0;
/// Seconds. A shorter sound is a breath or a click.
const SHORTEST_SPEECH: f64 = 0.3;
/// Seconds. A sound that joins on to a word and is over this soon is part of that word: models time words
/// tightly and detectors loosely.
const TAIL: f64 = 0.6;
/// Seconds of slack between the detector's times and a word's.
const SLACK: f64 = 0.2;
/// Seconds within which a word spelled like its neighbour is that neighbour, heard again.
const ECHO: f64 = 0.5;
/// Seconds. Speech on both sides of a longer silence makes two gaps.
pub(super) const LONGEST_PAUSE: f64 = 3.0;

/// A wordless stretch under repair. Times are seconds from the recording's start.
pub(super) struct Stretch {
    pub span: Range<f64>,
    /// The words on either side, where the stretch ends at a word.
    pub before: Option<Word>,
    pub after: Option<Word>,
    /// Where the detector heard speech.
    pub speech: Vec<Range<f64>>,
    /// The words that have come back, in order.
    pub found: Vec<Word>,
}

/// The space between two neighbouring words of a [`Stretch`].
struct Hole<'a> {
    span: Range<f64>,
    before: Option<&'a Word>,
    after: Option<&'a Word>,
}

impl Stretch {
    /// The speech that still has no words, in order.
    pub fn missing(&self) -> Vec<Range<f64>> {
        (0..=self.found.len()).flat_map(|index| self.hole(index).missing(&self.speech)).collect()
    }

    /// Adds those of the words `heard` in `window` that fall on speech where there is no word yet.
    pub fn fill(&mut self, heard: &[Word], window: &Range<f64>) {
        // From the back, so that the holes still to come keep their numbers.
        for index in (0..=self.found.len()).rev() {
            let hole = self.hole(index);
            if hole.missing(&self.speech).is_empty() {
                continue;
            }
            let mut from = hole.span.start;
            let mut words = Vec::new();
            for word in hole
                .between_neighbours(heard, window)
                .iter()
                .filter(|word| hole.takes(word, window, &self.speech))
            {
                let word = clamped(word.clone(), from, hole.span.end);
                from = word.end;
                words.push(word);
            }
            self.found.splice(index..index, words);
        }
    }

    /// The hole before `found[index]`.
    fn hole(&self, index: usize) -> Hole<'_> {
        let (before, after) = (self.found[..index].last(), self.found.get(index));
        Hole {
            span: before.map_or(self.span.start, |word| word.end)
                ..after.map_or(self.span.end, |word| word.start),
            before: before.or(self.before.as_ref()),
            after: after.or(self.after.as_ref()),
        }
    }
}

impl Hole<'_> {
    fn missing(&self, speech: &[Range<f64>]) -> Vec<Range<f64>> {
        let mut missing: Vec<Range<f64>> = Vec::new();
        if self.span.end - self.span.start < SHORTEST_HOLE {
            return missing;
        }
        for run in speech {
            let run = run.start.max(self.span.start)..run.end.min(self.span.end);
            let joins_a_word = self.before.is_some_and(|word| run.start < word.end + SLACK)
                || self.after.is_some_and(|word| run.end > word.start - SLACK);
            if run.end - run.start < if joins_a_word { TAIL } else { SHORTEST_SPEECH } {
                continue;
            }
            match missing.last_mut() {
                Some(last) if run.start - last.end < LONGEST_PAUSE => last.end = run.end,
                _ => missing.push(run),
            }
        }
        missing
    }

    /// The words `heard` in `window` that come after the word before the hole and before the word after it.
    fn between_neighbours<'w>(&self, heard: &'w [Word], window: &Range<f64>) -> &'w [Word] {
        // A neighbour that was heard again is a surer landmark than the clock. Only its nearest hearing counts,
        // so a word that was said twice comes back.
        let echo = |neighbour: Option<&Word>| {
            let neighbour =
                neighbour.filter(|word| word.end > window.start + SLACK / 2.0 && word.start < window.end)?;
            let alike =
                heard.iter().filter(|word| distance(word, neighbour) < ECHO && same_text(word, neighbour));
            let twin = nearest(neighbour, alike)?;
            heard.iter().position(|word| std::ptr::eq(word, twin))
        };
        let is =
            |word: &Word, neighbour: Option<&Word>| neighbour.is_some_and(|other| same_sound(word, other));
        let from = match echo(self.before) {
            Some(index) => index + 1,
            None => heard
                .iter()
                .take_while(|word| middle(word) < self.span.start || is(word, self.before))
                .count(),
        };
        let to = echo(self.after).unwrap_or_else(|| {
            heard.iter().take_while(|word| middle(word) < self.span.end && !is(word, self.after)).count()
        });
        &heard[from.min(to)..to]
    }

    /// Whether `word` lies on speech and was heard whole.
    fn takes(&self, word: &Word, window: &Range<f64>, speech: &[Range<f64>]) -> bool {
        let on_speech = speech.iter().any(|run| word.start < run.end + SLACK && word.end > run.start - SLACK);
        // Where the window's edge falls in the middle of missing speech it may have cut a word in two.
        let cuts = |edge: f64| {
            (self.span.start + SLACK..self.span.end - SLACK).contains(&edge)
                && speech.iter().any(|run| (run.start + SLACK..run.end - SLACK).contains(&edge))
        };
        let stump = (word.start < window.start + SLACK && cuts(window.start))
            || (word.end > window.end - SLACK && cuts(window.end));
        on_speech && !stump
    }
}
