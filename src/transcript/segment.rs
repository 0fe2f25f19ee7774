//! Where sentences end.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::clock::rounded;
use super::word::{Word, join};

/// A pause of this many seconds ends a segment where the model writes no punctuation.
const PAUSE: f64 = 0.6;

/// A pause of this many seconds ends a segment even in the middle of a sentence.
const LONG_PAUSE: f64 = 3.0;

/// The most seconds that a segment of several words lasts: where the model writes punctuation, and where not.
const LONGEST_SENTENCE: f64 = 40.0;
const LONGEST_RUN: f64 = 15.0;

/// Abbreviations that a name or an example follows, so that a capital after them says nothing.
const TITLES: &[&str] = &[
    "mr", "mrs", "ms", "messrs", "dr", "prof", "st", "mt", "rev", "hon", "gen", "col", "capt", "lt", "sgt",
    "sen", "gov", "v", "vs", "cf", "e.g", "i.e", "mme", "mlle", "sra", "hr", "fr", "z.b", "bzw",
];

/// Abbreviations that a number follows.
const BEFORE_NUMBER: &[&str] = &["no", "nos", "nr", "vol", "art", "sec", "fig", "p", "pp", "ca", "approx"];

/// Words that open sentences and seldom continue a name, as after "in the U.S."
const OPENERS: &[&str] = &[
    "The", "This", "That", "These", "There", "Then", "It", "He", "She", "We", "They", "You", "I", "But",
    "And", "So", "In", "If", "What", "When", "Now",
];

/// A sentence, or a run of words between pauses where the model writes no punctuation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Segment {
    /// The start of its first word.
    #[serde(serialize_with = "rounded")]
    pub start: f64,
    /// The end of its last word.
    #[serde(serialize_with = "rounded")]
    pub end: f64,
    /// Its words, joined by spaces.
    pub text: String,
}

impl Segment {
    /// The segment of these words, of which there must be some.
    pub(super) fn of(words: &[Word]) -> Segment {
        Segment { start: words[0].start, end: words[words.len() - 1].end, text: join(words) }
    }
}

/// Groups words into sentences. Every word lies in exactly one.
pub(super) fn segments(words: &[Word]) -> Vec<Segment> {
    sentences(words).into_iter().map(|range| Segment::of(&words[range])).collect()
}

/// The words of each segment, as indices.
pub(super) fn sentences(words: &[Word]) -> Vec<Range<usize>> {
    let punctuated = words.iter().any(|word| ends_sentence(&word.word, None));
    let (pause, longest) = if punctuated { (LONG_PAUSE, LONGEST_SENTENCE) } else { (PAUSE, LONGEST_RUN) };
    let pause_before = |i: usize| words[i].start - words[i - 1].end;

    let mut ranges = Vec::new();
    let mut first = 0;
    for next in 1..words.len() {
        if pause_before(next) >= pause || ends_sentence(&words[next - 1].word, Some(&words[next].word)) {
            ranges.push(first..next);
            first = next;
        }
        // A segment that has grown too long is cut at its longest pause, where a comma is worth 0.3 s. The first
        // third is passed over, so that the cut does not leave a segment of a word or two.
        while first < next && words[next].end - words[first].start > longest {
            let fitness =
                |i: usize| pause_before(i) + if ends_clause(&words[i - 1].word) { 0.3 } else { 0.0 };
            let cut = (first + 1 + (next - first) / 3..=next)
                .max_by(|&a, &b| fitness(a).total_cmp(&fitness(b)))
                .unwrap_or(next);
            ranges.push(first..cut);
            first = cut;
        }
    }
    if first < words.len() {
        ranges.push(first..words.len());
    }
    ranges
}

/// Whether the word closes with a comma or the like.
pub(super) fn ends_clause(word: &str) -> bool {
    unquoted(word).ends_with([',', ';', ':', '–', '—', '，'])
}

/// Whether a sentence or a clause ends between two neighbouring words.
pub(crate) fn breaks_between(word: &Word, next: &Word) -> bool {
    ends_clause(&word.word) || ends_sentence(&word.word, Some(&next.word))
}

/// Whether the word is "Mr." or the like, which belongs with the next.
pub(super) fn is_title(word: &str) -> bool {
    unquoted(word).strip_suffix('.').is_some_and(|stem| TITLES.contains(&stem.to_lowercase().as_str()))
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\'', '“', '”', '‘', '’', '„', '«', '»', '(', ')', '[', ']', '¿', '¡'])
}

fn ends_sentence(word: &str, next: Option<&str>) -> bool {
    let bare = unquoted(word);
    if !bare.ends_with(['.', '?', '!', '…', '。', '？', '！']) || is_title(word) {
        return false;
    }
    let Some(next) = next.map(unquoted) else { return true };
    // A sentence does not start in lower case: "etc. and", "'Why?' she asked". A name such as "iPhone" may.
    if next.starts_with(char::is_lowercase) && !next.contains(char::is_uppercase) {
        return false;
    }
    let Some(stem) = bare.strip_suffix('.') else { return true };
    if next.starts_with(|c: char| c.is_ascii_digit()) && BEFORE_NUMBER.contains(&stem.to_lowercase().as_str())
    {
        return false;
    }
    // Initials are single letters with dots: "J.", "U.S.", "p.m.".
    let is_letter = |part: &str| part.chars().count() == 1 && part.starts_with(char::is_alphabetic);
    let next_stem = next.split(['\'', '’', ',']).next().unwrap_or(next);
    !stem.split('.').all(is_letter) || OPENERS.contains(&next_stem)
}
