//! Transcripts to be scored, as this program and others write them.

pub(crate) mod cue;
pub(crate) mod document;

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use self::cue::Cue;
use crate::error::{Context, ErrorKind, Result};
use crate::text;
use crate::transcript::{Transcript, Word};

/// About 30 hours of speech.
const MOST_WORDS: usize = 300_000;

/// Over 11 days. A later time is in some other unit.
const LATEST: f64 = 1e6;

/// Where JSON keeps its timed words, or else its timed sentences: ours, Scriberr's scripts' and Scriberr's API's.
const TIMED_LISTS: [&str; 5] =
    ["words", "word_timestamps", "word_segments", "segments", "segment_timestamps"];

#[derive(Deserialize)]
struct Timed {
    #[serde(alias = "word", alias = "segment")]
    text: String,
    start: Option<f64>,
    end: Option<f64>,
}

/// The transcript in a file, or None if it is not text and so may be a recording. Where the file gives no
/// times, every word's are 0, as is the duration.
pub(crate) fn read_transcript(path: &Path) -> Result<Option<Transcript>> {
    // A pipe can be read only once, so it is left to the audio decoder.
    let piped = path == Path::new("-") || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
    if piped || !text::is_text(&text::head(path, 8192)?) {
        return Ok(None);
    }
    parse(&document::read(path)?).map(Some).context(ErrorKind::Input, path.display())
}

fn parse(bytes: &[u8]) -> Result<Transcript> {
    let text = document::decode(bytes)?;
    let mut transcript = if let Some(json) = document::json(&text) {
        from_json(serde_json::from_str(json).context(ErrorKind::Input, "its JSON is damaged")?)?
    } else if let Some(cues) = cue::subtitles(&text) {
        from_cues(&cues)
    } else {
        from_cues(&cue::table(&text).unwrap_or_else(|| vec![Cue { time: None, text }]))
    };
    if transcript.words.len() > MOST_WORDS {
        return Err(ErrorKind::Input.error(format!("it has over {MOST_WORDS} words; score it in parts")));
    }
    let mut times =
        transcript.words.iter().flat_map(|word| [word.start, word.end]).chain([transcript.duration]);
    if let Some(time) = times.find(|time| !(0.0..=LATEST).contains(time)) {
        return Err(
            ErrorKind::Input.error(format!("it holds the time {time}; times must be seconds from the start"))
        );
    }
    transcript.duration = transcript.words.iter().map(|word| word.end).fold(transcript.duration, f64::max);
    Ok(transcript)
}

fn from_json(mut json: Value) -> Result<Transcript> {
    // Scriberr's API wraps the transcript in a job, as an object or as a string of JSON.
    match json.get_mut("transcript").map(Value::take) {
        Some(inner @ Value::Object(_)) => json = inner,
        Some(Value::String(inner)) => {
            json = serde_json::from_str(&inner).unwrap_or_else(|_| serde_json::json!({ "text": inner }));
        }
        _ => {}
    }
    if json.get("cuts").is_some() {
        return serde_json::from_value(json).context(ErrorKind::Input, "it is not a whole transcript");
    }
    let list = TIMED_LISTS.iter().find(|key| json[**key].as_array().is_some_and(|list| !list.is_empty()));
    let cues = if let Some(key) = list {
        let items =
            Vec::<Timed>::deserialize(&json[key]).context(ErrorKind::Input, format_args!("in `{key}`"))?;
        items.into_iter().map(|item| Cue { time: item.start.zip(item.end), text: item.text }).collect()
    } else if let Some(text) = json["text"].as_str().or(json["transcription"].as_str()) {
        vec![Cue { time: None, text: text.into() }]
    } else {
        let message = "this JSON has no `words`, `segments` or `text`; the transcript comes first";
        return Err(ErrorKind::Input.error(message));
    };
    let mut transcript = from_cues(&cues);
    transcript.model = json["model"].as_str().or(json["model_used"].as_str()).unwrap_or("").into();
    transcript.duration = json["duration"].as_f64().unwrap_or(0.0);
    Ok(transcript)
}

/// Shares each cue's time evenly among its words. A cue without one sits at the end of the one before.
fn from_cues(cues: &[Cue]) -> Transcript {
    let mut words: Vec<Word> = Vec::new();
    for cue in cues {
        let reached = words.last().map_or(0.0, |last| last.end);
        let (start, end) = cue.time.unwrap_or((reached, reached));
        let each = (end - start).max(0.0) / cue.text.split_whitespace().count() as f64;
        words.extend(cue.text.split_whitespace().enumerate().map(|(index, word)| Word {
            word: word.into(),
            start: start + each * index as f64,
            end: start + each * (index + 1) as f64,
            confidence: 1.0,
        }));
    }
    Transcript { text: cue::join(cues), words, ..Transcript::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_timed_words() {
        let files = [
            r#"{"text": "", "model": "m", "device": "cpu", "duration": 3, "segments": [], "cuts": [], "retries": [],
                "gaps": [], "words": [{"word": "Good", "start": 1, "end": 2, "confidence": 1},
                {"word": "day.", "start": 2, "end": 3, "confidence": 1}]}"#,
            r#"{"transcription": "", "word_timestamps": [{"word": "Good", "start": 1, "end": 2, "start_offset": 12},
                {"word": "day.", "start": 2, "end": 3}]}"#,
            r#"{"word_timestamps": [], "segment_timestamps": [{"segment": "Good day.", "start": 1, "end": 3}]}"#,
            r#"{"transcript": {"segments": [{"text": " Good day.", "start": 1, "end": 3}]}}"#,
            r#"{"transcript": "{\"segments\": [{\"text\": \"Good day.\", \"start\": 1, \"end\": 3}]}"}"#,
            "1\n00:00:01,000 --> 00:00:03,000\nGood\nday.\n",
            "WEBVTT\n\n00:01.000 --> 00:03.000\nGood day.\n",
            "start\tend\ttext\n1.000\t3.000\tGood day.\n",
            "start\tend\ttext\n1000\t3000\tGood day.\n",
            "start,end,text\n1,3,Good day.\n",
        ];
        for file in files {
            let transcript = parse(file.as_bytes()).unwrap();
            let words: Vec<_> =
                transcript.words.iter().map(|word| (word.word.as_str(), word.start)).collect();
            assert_eq!((words, transcript.duration), (vec![("Good", 1.0), ("day.", 2.0)], 3.0), "{file}");
        }
    }

    #[test]
    fn plain_text_has_no_times() {
        for file in ["Good day.\n", r#"{"text": "Good day."}"#, "```json\n{\"text\": \"Good day.\"}\n```\n"] {
            let transcript = parse(file.as_bytes()).unwrap();
            assert_eq!((transcript.words.len(), transcript.duration), (2, 0.0));
        }
    }

    #[test]
    fn a_broken_transcript_says_why() {
        let cases = [
            (r#"{"words": [{"word": "a", "#, "JSON is damaged"),
            (r#"{"title": "a"}"#, "no `words`"),
            (r#"{"words": [{"start": 1}]}"#, "in `words`"),
            (r#"{"words": [{"word": "a", "start": 1, "end": 5e9}]}"#, "must be seconds"),
        ];
        for (file, cause) in cases {
            let error = parse(file.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_recording_is_told_from_a_transcript_by_content() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("talk.txt");
        let spec = hound::WavSpec {
            channels: 1,
            sample_rate: 16_000,
            bits_per_sample: 16,
            sample_format: hound::SampleFormat::Int,
        };
        // Quiet samples look like UTF-16.
        let mut writer = hound::WavWriter::create(&path, spec).unwrap();
        (0..8000).for_each(|_| writer.write_sample(65i16).unwrap());
        writer.finalize().unwrap();
        assert_eq!(read_transcript(&path).unwrap(), None);
        std::fs::write(&path, "Good day.").unwrap();
        assert_eq!(read_transcript(&path).unwrap().unwrap().words.len(), 2);
    }
}
