//! A stretch that gave no words: where it holds speech, and which new words belong in it.

use std::ops::Range;

use super::edge::{begin_like, end_like, smooth};
use super::word::{clamped, confidence, distance, middle, nearest, same_sound, same_text};
use crate::language::Language;
use crate::transcript::Word;

/// Seconds. A shorter space between two words is an ordinary pause.
pub(super) const SHORTEST_HOLE: f64 = 1.0;
/// Seconds. A shorter sound is a breath or a click.
pub(super) const SHORTEST_SPEECH: f64 = 0.3;
/// Seconds without a word from which speech is retried in every way, and whatever comes back is taken. A shorter
/// hole between two words mostly holds laughter, or talk in the background.
pub(super) const LONG_HOLE: f64 = 3.0;
/// The mean confidence that words need to fill such a short hole.
const CREDIBLE: f32 = 0.75;
/// Seconds. A sound that joins on to a word and is over this soon is part of that word: models time words
/// tightly and detectors loosely.
const TAIL: f64 = 0.6;
/// Seconds of slack between the detector's times and a word's.
const SLACK: f64 = 0.2;
/// Seconds within which a word spelled like its neighbour is that neighbour, heard again.
const ECHO: f64 = 0.5;
/// Seconds. Speech on both sides of a longer silence makes two gaps.
pub(super) const LONGEST_PAUSE: f64 = 3.0;
/// The words on each side of a stretch that a retry's are compared with.
pub(super) const CONTEXT: usize = 6;

/// A wordless stretch under repair. Times are seconds from the recording's start.
pub(super) struct Stretch {
    pub span: Range<f64>,
    /// Where the detector heard speech.
    speech: Vec<Range<f64>>,
    /// A few words before it, those that have come back, and a few after it.
    words: Vec<Word>,
    /// Which of them have come back.
    found: Range<usize>,
}

/// The space between two neighbouring words of a [`Stretch`].
struct Hole<'a> {
    span: Range<f64>,
    before: &'a [Word],
    after: &'a [Word],
}

impl Stretch {
    pub fn new(span: Range<f64>, speech: Vec<Range<f64>>, before: &[Word], after: &[Word]) -> Self {
        Self { span, speech, words: [before, after].concat(), found: before.len()..before.len() }
    }

    /// The words before it, those that came back, and those after it. The two beside it may have gained or lost a
    /// capital or a mark.
    pub fn parts(&self) -> [&[Word]; 3] {
        [&self.words[..self.found.start], &self.words[self.found.clone()], &self.words[self.found.end..]]
    }

    /// Whether it is a short hole in a recording that has other words.
    pub fn is_short(&self) -> bool {
        self.span.end - self.span.start < LONG_HOLE && self.words.len() > self.found.len()
    }

    /// The speech that still has no words, in order.
    pub fn missing(&self) -> Vec<Range<f64>> {
        (self.found.start..=self.found.end).flat_map(|index| self.hole(index).missing(&self.speech)).collect()
    }

    /// The parts of the detector's runs that lie in `span`.
    pub fn speech_within(&self, span: &Range<f64>) -> Vec<Range<f64>> {
        let clipped = self.speech.iter().map(|run| run.start.max(span.start)..run.end.min(span.end));
        clipped.filter(|run| !run.is_empty()).collect()
    }

    /// The last word before the wordless `span`, and the first after it.
    pub fn words_around(&self, span: &Range<f64>) -> (Option<&Word>, Option<&Word>) {
        let (before, after) =
            self.words.split_at(self.words.partition_point(|word| middle(word) < span.start));
        (before.last(), after.first())
    }

    /// Adds those of the words `heard` in `window` that fall on speech where there is no word yet.
    pub fn fill(&mut self, heard: &[Word], window: &Range<f64>, language: Option<Language>) {
        // From the back, so that the holes still to come keep their numbers.
        for index in (self.found.start..=self.found.end).rev() {
            let hole = self.hole(index);
            if hole.missing(&self.speech).is_empty() {
                continue;
            }
            let between = hole.between_neighbours(heard, window);
            let mut from = hole.span.start;
            let mut words = Vec::new();
            for word in heard[between.clone()].iter().filter(|word| hole.takes(word, window, &self.speech)) {
                let word = clamped(word.clone(), from, hole.span.end);
                from = word.end;
                words.push(word);
            }
            if !words.is_empty() && (!self.is_short() || confidence(&words) >= CREDIBLE) {
                self.insert(index, words, [heard[..between.start].last(), heard.get(between.end)], language);
            }
        }
    }

    /// `earlier` and `later` are what was heard beside the new `words`.
    fn insert(
        &mut self,
        index: usize,
        words: Vec<Word>,
        [earlier, later]: [Option<&Word>; 2],
        language: Option<Language>,
    ) {
        let end = index + words.len();
        self.found.end += words.len();
        self.words.splice(index..index, words);
        if let ([.., before], [first, ..]) = self.words.split_at_mut(index) {
            match earlier.filter(|heard| same_text(heard, before)) {
                Some(heard) => end_like(before, heard),
                None => smooth(before, first, language),
            }
        }
        if let ([.., last], [after, ..]) = self.words.split_at_mut(end) {
            match later.filter(|heard| same_text(heard, after)) {
                Some(heard) => begin_like(after, heard),
                None => smooth(last, after, language),
            }
        }
    }

    /// The hole before `words[index]`.
    fn hole(&self, index: usize) -> Hole<'_> {
        let (before, after) = self.words.split_at(index);
        let start = before.last().map_or(self.span.start, |word| word.end.max(self.span.start));
        let end = after.first().map_or(self.span.end, |word| word.start.min(self.span.end));
        Hole { span: start..end, before, after }
    }
}

impl Hole<'_> {
    fn missing(&self, speech: &[Range<f64>]) -> Vec<Range<f64>> {
        let mut missing: Vec<Range<f64>> = Vec::new();
        let (before, after) = (self.before.last(), self.after.first());
        if before.is_some() && after.is_some() && self.span.end - self.span.start < SHORTEST_HOLE {
            return missing;
        }
        for run in speech {
            let run = run.start.max(self.span.start)..run.end.min(self.span.end);
            let joins_a_word = before.is_some_and(|word| run.start < word.end + SLACK)
                || after.is_some_and(|word| run.end > word.start - SLACK);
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

    /// Which of the words `heard` in `window` come after the word before the hole and before the word after it.
    fn between_neighbours(&self, heard: &[Word], window: &Range<f64>) -> Range<usize> {
        let (before, after) = (self.before.last(), self.after.first());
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
        let from = echo(before).map(|index| index + 1).unwrap_or_else(|| {
            let from =
                heard.iter().take_while(|word| middle(word) < self.span.start || is(word, before)).count();
            from + overlap(self.before, &heard[from..])
        });
        let to = echo(after).unwrap_or_else(|| {
            let to = heard.iter().take_while(|word| middle(word) < self.span.end && !is(word, after)).count();
            to - overlap(&heard[..to], self.after)
        });
        from.min(to)..to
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

/// How many of the last words of `left` are the first of `right`, if several are. Beside a dropout a model can time
/// words seconds away from where they were said, so the clock does not show that they are the same.
fn overlap(left: &[Word], right: &[Word]) -> usize {
    let is_shared =
        |&count: &usize| left[left.len() - count..].iter().zip(right).all(|(a, b)| same_text(a, b));
    (2..=CONTEXT.min(left.len()).min(right.len())).rev().find(is_shared).unwrap_or(0)
}
