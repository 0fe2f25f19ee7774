//! Scriberr's stored transcript, as one of ours.
//!
//! Its segments are what its users read, so their text and speakers are kept as they are. Its list of words only lends
//! them times: by the engine, that list is absent, or lacks the punctuation, or has no times for numbers, or has an entry
//! for each character.

use std::collections::HashMap;

use serde::Deserialize;

use crate::error::{Context, ErrorKind, Result};
use crate::language::Language;
use crate::transcript::{Segment, Transcript, Word, join_words};

const ESTIMATED: &str = "Scriberr had no times for its words, so they are estimated";
/// How many entries of the list are searched for a segment's next word.
const LOOKAHEAD: usize = 6;
/// Seconds by which a word may lie outside its segment.
const SLACK: f64 = 0.1;
/// Over 11 days.
const LATEST: f64 = 1e6;

/// Go writes an empty list as null.
#[derive(Default, Deserialize)]
struct Stored {
    text: Option<String>,
    language: Option<String>,
    model_used: Option<String>,
    segments: Option<Vec<Entry>>,
    word_segments: Option<Vec<Entry>>,
}

/// A segment or a word.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(alias = "word")]
    text: String,
    start: Option<f64>,
    end: Option<f64>,
    score: Option<f32>,
    speaker: Option<String>,
}

impl Entry {
    /// Scriberr writes 0 for times that it lacks.
    fn time(&self) -> Option<(f64, f64)> {
        let (start, end) = (self.start?.max(0.0), self.end?);
        (end > 0.0 && start.max(end) <= LATEST).then_some((start, end.max(start)))
    }

    fn speaker(&self) -> Option<&String> {
        self.speaker.as_ref().filter(|speaker| !speaker.is_empty())
    }
}

/// The transcript, with `names` for its speakers' labels, and any notice about it. `duration` is that of its audio.
pub(super) fn convert(
    stored: &str,
    names: &HashMap<String, String>,
    duration: Option<f64>,
) -> Result<(Transcript, Option<&'static str>)> {
    let stored = match stored.trim_start().starts_with('{') {
        true => serde_json::from_str(stored).context(ErrorKind::Input, "its transcript is damaged")?,
        false => Stored { text: Some(stored.to_owned()), ..Stored::default() },
    };
    let listed = stored.word_segments.unwrap_or_default();
    let mut segments = stored.segments.unwrap_or_default();
    segments.retain(|segment| !segment.text.trim().is_empty());
    if segments.is_empty() {
        let spelled = || listed.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ");
        let text = stored.text.filter(|text| !text.trim().is_empty()).unwrap_or_else(spelled);
        segments.push(Entry { text, ..Entry::default() });
    }
    let last = segments.iter().chain(&listed).filter_map(Entry::time).map(|(_, end)| end).reduce(f64::max);

    let (mut rest, mut reached, mut runs) = (&listed[..], 0.0, Vec::new());
    for (at, segment) in segments.iter().enumerate() {
        // Those with no times share what lies between their neighbours.
        let span = segment.time().unwrap_or_else(|| {
            let untimed = segments[at..].iter().take_while(|it| it.time().is_none()).count();
            let next = segments.get(at + untimed).and_then(Entry::time).map(|(start, _)| start);
            let room = next.or(last).or(duration).unwrap_or(0.0) - reached;
            (reached, reached + room.max(0.0) / untimed as f64)
        });
        let mut words = words_of(segment, span, &mut rest);
        for speaker in words.iter_mut().filter_map(|word| word.speaker.as_mut()) {
            names.get(speaker).into_iter().for_each(|name| speaker.clone_from(name));
        }
        reached = span.1;
        runs.push(words);
    }

    let duration = duration.unwrap_or(0.0).max(last.unwrap_or(0.0));
    let mut transcript = Transcript::from_words(runs.concat(), duration);
    // A single segment is an engine's way of having none, so there our own sentences stay.
    if runs.len() > 1 {
        let by_speaker = runs.iter().flat_map(|words| words.chunk_by(|a, b| a.speaker == b.speaker));
        transcript.segments = by_speaker.map(segment_of).collect();
    }
    // Scriberr says `en` of all that Parakeet hears, so its word settles only what the text leaves open.
    transcript.tell_languages(stored.language.as_deref().and_then(Language::parse));
    transcript.model = stored.model_used.unwrap_or_default();
    let is_estimated = !transcript.words.is_empty() && listed.iter().all(|word| word.time().is_none());
    Ok((transcript, is_estimated.then_some(ESTIMATED)))
}

/// The words of a segment that lasts for `span`. Those with no time in the list share what lies between their neighbours.
fn words_of(segment: &Entry, span: (f64, f64), listed: &mut &[Entry]) -> Vec<Word> {
    let is_past = |entry: &&Entry| entry.time().is_none_or(|(_, end)| end < span.0 - SLACK);
    *listed = &listed[listed.iter().take_while(is_past).count()..];
    let found: Vec<_> =
        segment.text.split_whitespace().map(|text| (text, take(listed, text, span.1))).collect();

    let mut words: Vec<Word> = Vec::new();
    let time_of = |(_, entry): &(&str, Option<&Entry>)| entry.and_then(Entry::time);
    // Each run is some words with no time, and then one that has one, unless the segment ends first.
    for run in found.split_inclusive(|word| time_of(word).is_some()) {
        let anchor = run.last().and_then(time_of);
        let untimed = run.len() - usize::from(anchor.is_some());
        let until = anchor.map_or(span.1, |(start, _)| start);
        let from = words.last().map_or(span.0.min(until), |last| last.end);
        let each = (until - from).max(0.0) / untimed.max(1) as f64;
        for (at, word @ (text, entry)) in run.iter().enumerate() {
            let (start, end) =
                time_of(word).unwrap_or((from + each * at as f64, from + each * (at + 1) as f64));
            let before = words.last();
            let start = start.max(before.map_or(0.0, |before| before.start));
            let end = end.max(start).max(before.map_or(0.0, |before| before.end));
            // An engine that has no scores writes 0.
            let confidence = entry.and_then(|entry| entry.score).filter(|&score| score > 0.0).unwrap_or(1.0);
            let speaker = (segment.speaker().or(entry.and_then(Entry::speaker)))
                .or(before.and_then(|before| before.speaker.as_ref()));
            words.push(Word {
                speaker: speaker.cloned(),
                ..Word::new(*text, start, end, confidence.min(1.0))
            });
        }
    }
    words
}

/// Takes the list as far as the entry for the word `text`, if that comes soon and starts by `end`.
fn take<'a>(listed: &mut &'a [Entry], text: &str, end: f64) -> Option<&'a Entry> {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let wanted = letters(text);
    let is_due = |entry: &&Entry| entry.time().is_none_or(|(start, _)| start <= end + SLACK);
    let at = listed.iter().take(LOOKAHEAD).take_while(is_due).position(|it| letters(&it.text) == wanted)?;
    let entry = &listed[at];
    *listed = &listed[at + 1..];
    Some(entry)
}

/// There must be some words.
fn segment_of(words: &[Word]) -> Segment {
    let (first, last) = (&words[0], &words[words.len() - 1]);
    Segment {
        start: first.start,
        end: last.end,
        text: join_words(words),
        language: None,
        speaker: first.speaker.clone(),
    }
}
