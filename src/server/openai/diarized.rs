//! The segments of `diarized_json`, where a speaker who has no name is a letter.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::transcript::{Segment, Transcript, speaker_index};

/// It is also an event of a stream.
#[derive(Serialize)]
pub(super) struct DiarizedSegment<'a> {
    r#type: &'static str,
    pub id: String,
    start: f64,
    end: f64,
    pub text: &'a str,
    /// Clients require a string, so where labelling has failed it is empty and not null.
    speaker: String,
}

/// `given` are the names in the request. Nobody's letter is one of those, even if that person does not speak.
pub(super) fn segments<'a>(transcript: &'a Transcript, given: &[String]) -> Vec<DiarizedSegment<'a>> {
    let speakers = transcript.segments.iter().filter_map(|segment| segment.speaker.as_ref());
    let taken: HashSet<_> = speakers.clone().chain(given).collect();
    let mut free = (0..).map(letters).filter(|label| !taken.contains(label));
    let mut labels = HashMap::new();
    for speaker in speakers.filter(|&speaker| speaker_index(speaker).is_some() && !given.contains(speaker)) {
        labels.entry(speaker).or_insert_with(|| free.next().unwrap_or_default());
    }
    let segment =
        |(index, Segment { start, end, text, speaker, .. }): (usize, &'a Segment)| DiarizedSegment {
            r#type: "transcript.text.segment",
            id: index.to_string(),
            start: *start,
            end: *end,
            text,
            speaker: speaker.as_ref().map(|it| labels.get(it).unwrap_or(it).clone()).unwrap_or_default(),
        };
    transcript.segments.iter().enumerate().map(segment).collect()
}

/// As a spreadsheet's columns: A to Z, and then AA.
fn letters(index: usize) -> String {
    let mut label = if index < 26 { String::new() } else { letters(index / 26 - 1) };
    label.push(char::from(b'A' + (index % 26) as u8));
    label
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript::{Word, numbered_speaker};

    fn labels(speakers: impl IntoIterator<Item = impl Into<String>>, given: &[&str]) -> Vec<String> {
        let said = |(at, speaker): (usize, String)| Word {
            speaker: Some(speaker),
            ..Word::new("Yes.", at as f64, at as f64 + 0.5, 1.0)
        };
        let words = speakers.into_iter().map(Into::into).enumerate().map(said).collect();
        let given: Vec<_> = given.iter().map(ToString::to_string).collect();
        segments(&Transcript::from_words(words, 1000.0), &given).into_iter().map(|it| it.speaker).collect()
    }

    #[test]
    fn strangers_get_letters_in_order_and_never_a_known_name() {
        let speakers = ["Zoë", "Speaker 2", "C", "Speaker 4", "Speaker 2", "Speaker 9", "Channel 1"];
        assert_eq!(
            labels(speakers, &["A", "Speaker 9"]),
            ["Zoë", "B", "C", "D", "B", "Speaker 9", "Channel 1"]
        );
        let many = labels((0..703).map(numbered_speaker), &[]);
        assert_eq!([0, 25, 26, 27, 701, 702].map(|at| &*many[at]), ["A", "Z", "AA", "AB", "ZZ", "AAA"]);
    }
}
