//! Passages that the model is unsure of.
//!
//! Such a passage may be no speech at all, and then its words are discarded. Or it is in another language than the
//! rest of its slice, and the model gets it right when it hears it alone.

use std::ops::Range;

use super::edge::smooth;
use super::listener::{Detection, Listener};
use super::plan::Plan;
use super::utterance::{self, utterances};
use super::word::{clamped, confidence, middle, same_text};
use crate::error::Result;
use crate::transcript::{Word, ends_sentence};

/// Seconds. A phrase ends with its sentence, at a pause this long, or when it has lasted this long.
const PAUSE: f64 = 1.0;
const LONGEST_PHRASE: f64 = 30.0;
/// Seconds of wordless audio on each side of a passage that belong to it. The model may have left out its ends.
const REACH: f64 = 10.0;
/// Seconds of slack between the detector's times and a word's.
const SLACK: f64 = 0.2;

/// Seconds. A phrase this short that is this near to a doubtful one belongs to the same utterance.
const SHORT_PHRASE: f64 = 3.0;
const RUNS_ON: f64 = 0.5;
/// Seconds. From less the model cannot tell a language.
const SHORTEST: f64 = 1.0;
/// Seconds. An utterance this long may be two, in different languages, with only a short pause between them.
const MAYBE_TWO: f64 = 10.0;

/// The mean confidence below which a phrase is doubtful.
const DOUBTFUL: f32 = 0.85;
/// Below these a phrase that lies on no speech is discarded: where there is no trace of any, and where there is one.
const UNHEARD: f32 = 0.8;
const BARELY_HEARD: f32 = 0.5;
/// How many times the first hearing's [`worth`] a second must have.
const GAIN: f32 = 1.1;

/// Looks over words before they are settled.
pub(super) struct Reviewer {
    pub discarded: Vec<Word>,
    rehear: bool,
    /// Seconds in the longest utterance that is heard again. Its window is a little longer.
    longest: f64,
}

impl Reviewer {
    pub fn new(plan: &Plan) -> Self {
        let rehear = plan.retry && plan.multilingual;
        Self { discarded: Vec::new(), rehear, longest: plan.longest_retry() * 0.9 }
    }

    /// One that will go on as this would, without what it has discarded.
    pub fn tail(&self) -> Self {
        Self { discarded: Vec::new(), ..*self }
    }

    /// How many of `words` can be reviewed before it is known what follows them.
    pub fn ready(words: &[Word]) -> usize {
        let phrases = phrases(words);
        let latest = words.last().map_or(0.0, |word| word.end);
        let is_open = |phrase: &&&[Word]| is_doubtful(phrase) && latest - phrase[0].start < LONGEST_PHRASE;
        words.len() - phrases.iter().rev().take_while(is_open).map(|phrase| phrase.len()).sum::<usize>()
    }

    /// `words` as they should stand. No other word lies within `bounds`.
    pub fn review(
        &mut self,
        words: &[Word],
        bounds: Range<f64>,
        listener: &mut Listener,
    ) -> Result<Vec<Word>> {
        let mut reviewed: Vec<Word> = Vec::with_capacity(words.len());
        let (mut taken, mut is_next_there) = (0, false);
        for (is_in_doubt, group) in passages(&phrases(words)) {
            let passage = &words[taken..][..group.iter().map(|phrase| phrase.len()).sum()];
            taken += passage.len();
            if !is_in_doubt {
                reviewed.extend_from_slice(&passage[usize::from(is_next_there)..]);
                continue;
            }
            let from = reviewed.last().map_or(bounds.start, |word| word.end).max(passage[0].start - REACH);
            let to = words.get(taken).map_or(bounds.end, |word| word.start);
            let span = from..to.min(passage[passage.len() - 1].end + REACH);
            let speech = listener.detect(Detection::Speech, &span)?;
            for phrase in group {
                let is_invented = self.is_invented(phrase, &speech, &span, listener)?;
                (if is_invented { &mut self.discarded } else { &mut reviewed }).extend_from_slice(phrase);
            }
            if self.rehear {
                // A second hearing must not double the next word, and may take a false capital from it.
                reviewed.extend(words.get(taken).cloned());
                self.hear_each_alone(&speech, &span, &mut reviewed, listener)?;
                is_next_there = true;
            }
        }
        Ok(reviewed)
    }

    fn is_invented(
        &self,
        phrase: &[Word],
        speech: &[Range<f64>],
        span: &Range<f64>,
        listener: &mut Listener,
    ) -> Result<bool> {
        let lies_on = |runs: &[Range<f64>]| {
            let touches =
                |word: &Word, run: &Range<f64>| word.start < run.end + SLACK && run.start < word.end + SLACK;
            phrase.iter().any(|word| runs.iter().any(|run| touches(word, run)))
        };
        if lies_on(speech) {
            return Ok(false);
        }
        let near =
            (phrase[0].start - PAUSE).max(span.start)..(phrase[phrase.len() - 1].end + PAUSE).min(span.end);
        let has_trace = lies_on(&listener.detect(Detection::Traces, &near)?);
        Ok(confidence(phrase) < if has_trace { BARELY_HEARD } else { UNHEARD })
    }

    fn hear_each_alone(
        &self,
        speech: &[Range<f64>],
        span: &Range<f64>,
        words: &mut Vec<Word>,
        listener: &mut Listener,
    ) -> Result<()> {
        for (utterance, own) in with_spans(&utterances(speech, self.longest), span) {
            let unanswered = listener.unanswered();
            self.hear_alone(&utterance, &own, words, listener)?;
            // In a rehearsal, whether doubt remains depends on an answer that is yet to come.
            if utterance.end - utterance.start > MAYBE_TWO
                && listener.unanswered() == unanswered
                && let Some(halves) = utterance::halves(speech, &utterance)
            {
                for (half, own) in with_spans(&halves, &own) {
                    self.hear_alone(&half, &own, words, listener)?;
                }
            }
        }
        Ok(())
    }

    /// Puts a second hearing of `utterance` in the place of its part of `words`, if that is the better one.
    fn hear_alone(
        &self,
        utterance: &Range<f64>,
        span: &Range<f64>,
        words: &mut Vec<Word>,
        listener: &mut Listener,
    ) -> Result<()> {
        let window = utterance::window(utterance);
        let first = words.partition_point(|word| middle(word) < span.start);
        let end = first + words[first..].partition_point(|word| middle(word) < span.end);
        let old = &words[first..end];
        let length = utterance.end - utterance.start;
        // Speech with no words is left to the retry.
        if old.is_empty()
            || !is_doubtful(old)
            || !(SHORTEST..self.longest).contains(&length)
            || listener.has_nearly_heard(&window)
        {
            return Ok(());
        }
        let Some((_, heard)) = listener.hear_again(&window)? else { return Ok(()) };
        let from = words[..first].last().map_or(span.start, |word| word.end.max(span.start));
        let to = words.get(end).map_or(span.end, |word| word.start.min(span.end)).max(from);
        let inside = heard.into_iter().filter(|word| (from..to).contains(&middle(word)));
        let mut new: Vec<_> = inside.map(|word| clamped(word, from, to)).collect();
        // The window may reach into a neighbour, which is then heard again.
        let is_echo = |new: Option<&Word>, old: &Word, neighbour: Option<&Word>| {
            let reached = neighbour.filter(|word| word.end > window.start && word.start < window.end);
            new.zip(reached).is_some_and(|(new, neighbour)| same_text(new, neighbour) && !same_text(new, old))
        };
        if is_echo(new.last(), &old[old.len() - 1], words.get(end)) {
            new.pop();
        }
        if is_echo(new.first(), &old[0], words[..first].last()) {
            new.remove(0);
        }

        if worth(&new) > worth(old) * GAIN && confidence(&new) > confidence(old) {
            let count = new.len();
            words.splice(first..end, new);
            for at in [first, first + count] {
                if let ([.., left], [right, ..]) = words.split_at_mut(at) {
                    smooth(left, right, listener.language());
                }
            }
        }
        Ok(())
    }
}

/// Each utterance in `span`, and the span of its words: they may be timed anywhere in its half of the pauses round it.
fn with_spans(utterances: &[Range<f64>], span: &Range<f64>) -> Vec<(Range<f64>, Range<f64>)> {
    let with_span = |(index, utterance): (usize, &Range<f64>)| {
        let from = utterances[..index].last().map_or(span.start, |it| it.end.midpoint(utterance.start));
        let to = utterances.get(index + 1).map_or(span.end, |it| it.start.midpoint(utterance.end));
        (utterance.clone(), from.max(utterance.start - PAUSE)..to.min(utterance.end + PAUSE))
    };
    utterances.iter().enumerate().map(with_span).collect()
}

fn phrases(words: &[Word]) -> Vec<&[Word]> {
    let (mut phrases, mut first) = (Vec::new(), 0);
    for (at, word) in words.iter().enumerate() {
        let goes_on = words.get(at + 1).is_some_and(|next| {
            next.start - word.end < PAUSE && next.end - words[first].start < LONGEST_PHRASE
        });
        if !goes_on || ends_sentence(words, at) {
            phrases.push(&words[first..=at]);
            first = at + 1;
        }
    }
    phrases
}

/// The phrases in groups, each with whether it is in doubt. A short phrase that runs on from a doubtful one, or into
/// one, is in doubt with it: heard apart, either would be cut in the middle of an utterance.
fn passages<'a, 'w>(phrases: &'a [&'w [Word]]) -> Vec<(bool, &'a [&'w [Word]])> {
    let runs_on = |a: &[Word], b: &[Word]| b[0].start - a[a.len() - 1].end < RUNS_ON;
    let is_in_doubt = |at: usize| {
        let phrase = phrases[at];
        let is_short = phrase[phrase.len() - 1].end - phrase[0].start < SHORT_PHRASE;
        let follows = phrases[..at].last().is_some_and(|it| is_doubtful(it) && runs_on(it, phrase));
        let precedes = phrases.get(at + 1).is_some_and(|it| is_doubtful(it) && runs_on(phrase, it));
        is_doubtful(phrase) || (is_short && (follows || precedes))
    };
    let doubts: Vec<_> = (0..phrases.len()).map(is_in_doubt).collect();
    let mut taken = 0;
    let group = |run: &[bool]| {
        taken += run.len();
        (run[0], &phrases[taken - run.len()..taken])
    };
    doubts.chunk_by(|a, b| a == b).map(group).collect()
}

fn is_doubtful(phrase: &[Word]) -> bool {
    confidence(phrase) < DOUBTFUL
}

/// How many of their letters the model expects to be right. A hearing that leaves words out gains nothing by it.
fn worth(words: &[Word]) -> f32 {
    words
        .iter()
        .map(|word| word.word.chars().filter(|c| c.is_alphanumeric()).count() as f32 * word.confidence)
        .sum()
}
