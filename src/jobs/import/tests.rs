//! Transcripts as each of Scriberr's engines leaves them. `tests/e2e/test_import.py` has whole folders.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::transcript::convert;
use crate::transcript::{Format, Transcript};

fn converted(stored: Value) -> (Transcript, bool) {
    let names = HashMap::from([("SPEAKER_00".to_owned(), "Zoë <b>".to_owned())]);
    let (transcript, notice) = convert(&stored.to_string(), &names, Some(20.0)).unwrap();
    let written: Transcript = serde_json::from_str(&transcript.render(Format::Json)).unwrap();
    (written, notice.is_some())
}

fn timed(transcript: &Transcript) -> Vec<(&str, f64, f64)> {
    transcript.words.iter().map(|word| (&*word.word, word.start, word.end)).collect()
}

fn word(text: &str, start: f64, end: f64) -> Value {
    json!({"word": text, "start": start, "end": end, "score": 0})
}

fn segment(text: &str, start: f64, end: f64) -> Value {
    json!({"text": text, "start": start, "end": end})
}

#[test]
fn segments_give_the_spelling_and_the_list_the_times() {
    let (transcript, is_estimated) = converted(json!({
        "segments": [segment(" Well-known, since 1999 here.", 1.0, 6.0), segment("Here too", 6.0, 8.0)],
        "word_segments": [
            word("Well", 1.0, 1.5), word("known", 1.5, 2.0), word("since", 2.0, 3.0), word("1999", 0.0, 0.0),
            word("here", 5.0, 6.0), word(" Here", 6.5, 7.0), word("too", 7.0, 7.5),
        ],
    }));
    let expected = [
        ("Well-known,", 1.0, 2.0),
        ("since", 2.0, 3.0),
        ("1999", 3.0, 5.0),
        ("here.", 5.0, 6.0),
        ("Here", 6.5, 7.0),
        ("too", 7.0, 7.5),
    ];
    assert_eq!((timed(&transcript), is_estimated), (expected.to_vec(), false));
    assert!(transcript.words.iter().all(|word| word.confidence == 1.0));
}

#[test]
fn a_segment_whose_words_are_not_listed_takes_none_of_the_next() {
    let (transcript, _) = converted(json!({
        "segments": [segment("你好。", 0.0, 1.0), segment("yes", 2.0, 3.0), segment("yes", 8.0, 10.0)],
        "word_segments": [word("你", 0.0, 0.5), word("好", 0.5, 1.0), word("yes", 9.0, 9.5)],
    }));
    assert_eq!(timed(&transcript), [("你好。", 0.0, 1.0), ("yes", 2.0, 3.0), ("yes", 9.0, 9.5)]);
}

#[test]
fn missing_times_are_estimated_and_said_to_be() {
    let sentences =
        json!({"segments": [segment("a b", 2.0, 4.0), segment("c", 0.0, 0.0), segment("d", 9.0, 10.0)]});
    let (transcript, is_estimated) = converted(sentences);
    assert_eq!(timed(&transcript), [("a", 2.0, 3.0), ("b", 3.0, 4.0), ("c", 4.0, 9.0), ("d", 9.0, 10.0)]);
    assert!(is_estimated && transcript.segments.len() == 3);

    let (transcript, is_estimated) = converted(json!({"text": "Hello. Goodbye.", "segments": null}));
    assert_eq!(timed(&transcript), [("Hello.", 0.0, 10.0), ("Goodbye.", 10.0, 20.0)]);
    assert!(is_estimated && transcript.segments.len() == 2);

    let (silence, is_estimated) = converted(json!({"text": "", "segments": []}));
    assert!(silence.words.is_empty() && !is_estimated);
}

#[test]
fn speakers_are_the_segments_and_have_their_names() {
    let (transcript, _) = converted(json!({
        "segments": [
            {"text": "One. Two.", "start": 0, "end": 2, "speaker": "SPEAKER_00"},
            {"text": "Three.", "start": 2, "end": 3, "speaker": "SPEAKER_01"},
        ],
        "word_segments": [{"word": "Two.", "start": 1, "end": 2, "score": 0.5, "speaker": "SPEAKER_01"}],
    }));
    assert_eq!(transcript.render(Format::Txt), "Zoë <b>: One. Two.\nSPEAKER_01: Three.\n");
    assert_eq!(transcript.words[1].confidence, 0.5);
}

#[test]
fn the_language_is_the_texts_and_absurd_times_do_no_harm() {
    let text = "Das ist nicht der Zug, mit dem wir nach Hause fahren, und ich weiß es.";
    let (transcript, _) = converted(json!({
        "language": "en", "segments": [segment(text, -5.0, 1e300)],
        "word_segments": [word("Das", 9.0, 2.0), word("ist", 3.0, 4.0), word("nicht", 1e300, 1.0)],
    }));
    assert_eq!((&*transcript.text, transcript.language.as_deref()), (text, Some("de")));
    assert!(transcript.words.is_sorted_by_key(|word| word.start) && transcript.duration == 20.0);
    assert!(transcript.words.iter().all(|word| word.start <= word.end && word.end <= 20.0));
}
