use super::*;
use crate::testing::shared;
use crate::transcript::{Format, Word};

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
        "start\tend\ttext\n1000.0\t3000.0\tGood day.\n",
        ",start,end,text\n0,1e3,3000.000,\"Good\nday.\"\n",
        "My talk\nsep=;\nText;Start Time (ms);End Time (ms)\nGood day.;1000;3000\n;;\n",
        "start\tend\ttext\n1 000\t3\u{202f}000\tGood day.\n",
        "start\tend\ttext\n1,000\t3,000\tGood day.\n",
        "start | end | text\n0:01 | 0:03 | Good day.\n",
        "\"start\", \"end\", \"text\"\n\"1\", \"3\", \"Good day.\"\n",
    ];
    for file in files {
        let transcript = parse(file.as_bytes()).unwrap();
        let words: Vec<_> = transcript.words.iter().map(|word| (word.word.as_str(), word.start)).collect();
        assert_eq!((words, transcript.duration), (vec![("Good", 1.0), ("day.", 2.0)], 3.0), "{file}");
    }
}

fn starts(file: &str) -> Vec<f64> {
    parse(file.as_bytes()).unwrap().words.iter().map(|word| word.start).collect()
}

fn text_of(file: &str) -> String {
    let words: Vec<_> = parse(file.as_bytes()).unwrap().words.into_iter().map(|word| word.word).collect();
    words.join(" ")
}

#[test]
fn a_tables_unit_comes_from_its_header_or_else_its_pace() {
    assert_eq!(starts("start_s,end_s,text\n100,200,Music\n"), [100.0]);
    assert_eq!(starts("start_ms,end_ms,text\n100,110,Oh\n"), [0.1]);
    assert_eq!(starts("start,text\n500.5,Good\n1000,day\n"), [0.5005, 1.0]);
    assert_eq!(starts("start,text\n500,Good\n501,day\n"), [500.0, 501.0]);
    assert_eq!(starts("start,end,text\n0:10,1:10,Music\n"), [10.0]);
}

#[test]
fn quotation_marks_and_delimiters_in_a_table_lose_no_words() {
    for delimiter in ["\t", ",", ";"] {
        let table = |rows: &str| text_of(&format!("start|end|text\n{rows}").replace('|', delimiter));
        assert_eq!(table("0|1|\"Well no\n1|2|Yes\n2|3|Go\"\n"), "\"Well no Yes Go\"");
        assert_eq!(table("0|1|\"Well\nno\"\n1|2|\"Say \"\"go\"\" now\"\n"), "Well no Say \"go\" now");
        assert_eq!(table("0|1|One\nstart|end|text\n1|2|two\n"), "One two");
        assert_eq!(table("soon|later|One\n"), "One");
        assert_eq!(table(""), "");
    }
    assert_eq!(text_of("start,end,text\n0,1,Well, 1,000 times,,\n"), "Well, 1,000 times");
}

#[test]
fn prose_is_not_taken_for_a_table() {
    let texts = [
        "I will say one\nword, starting now, and\nthen, at last, stop.",
        "Take any\nword, start, and\ngo on, if you can, to the\nend, 1, 2",
        "The columns are\nstart, end, text\nand no others.",
        "The columns are\nstart; end; text",
        "word, start",
    ];
    for text in texts {
        assert_eq!(text_of(text), text.replace('\n', " "));
    }
}

#[test]
fn what_we_write_is_read_back() {
    let word = |(at, word): (u8, &str)| Word::new(word, at.into(), f64::from(at) + 1.0, 1.0);
    let text = "\"Go home,\" she said. R&D cost 1,000.";
    let written = Transcript::from_words((0..).zip(text.split(' ')).map(word).collect(), 7.0);
    let labelled =
        Transcript::merge(vec![("Track 2, channel 1".into(), written.clone())], &crate::report::Quiet);
    for &format in Format::ALL.iter().filter(|&&format| format != Format::Rttm) {
        for transcript in [&written, &labelled] {
            assert_eq!(text_of(&transcript.render(format)).replace('\u{2060}', ""), text, "{format}");
        }
    }
}

fn speakers_of(file: &str) -> Vec<String> {
    parse(file.as_bytes()).unwrap().words.into_iter().map(|word| word.speaker.unwrap_or_default()).collect()
}

#[test]
fn labels_are_read_as_people_type_them() {
    for (file, names) in [
        ("Speaker 1:\tgo\nSpeaker 2:\tno\nSpeaker 1:\tnow\nSpeaker 2:\twhy", ["Speaker 1", "Speaker 2"]),
        (
            "Speaker 1:\r\ngo\r\nSpeaker 2:\r\nno\r\nSpeaker 1:\r\nnow\r\nSpeaker 2:\r\nwhy",
            ["Speaker 1", "Speaker 2"],
        ),
        ("Q: go\nA: no\nQ:\n  now\nA: why\n", ["Q", "A"]),
        ("[00:03] Q: go\n[00:06] A: no\n0:00:08 Q: now\n(00:12) A: why", ["Q", "A"]),
    ] {
        assert_eq!(speakers_of(file), names.repeat(2), "{file}");
    }
    assert_eq!(speakers_of("He said: go\nand\nHe said: no"), [""; 7]);
}

#[test]
fn the_speakers_that_we_write_are_read_back() {
    let long = "Professor Wilhelmina Vanderbilt-Okonkwo";
    for names in [["Speaker 1", "Speaker 2"], ["Zoë & <b>Bo</b>", "{\\an8} 0:01 --> 0:02"], [long, "שרה"]]
    {
        let (text, speakers) = ("Note: go home. No. Why?", [0, 0, 0, 1, 0].map(|at| names[at]));
        let word = |(at, word): (u8, &str)| Word {
            speaker: Some(speakers[usize::from(at)].into()),
            ..Word::new(word, at.into(), f64::from(at) + 1.0, 1.0)
        };
        let transcript = Transcript::from_words((0..).zip(text.split(' ')).map(word).collect(), 5.0);
        for &format in Format::ALL.iter().filter(|&&format| format != Format::Rttm) {
            let file = transcript.render(format);
            assert_eq!(
                (text_of(&file), speakers_of(&file)),
                (text.into(), speakers.map(Into::into).into()),
                "{file}"
            );
        }
        let turns = parse(transcript.render(Format::Rttm).as_bytes()).unwrap().turns;
        let times: Vec<_> = turns.iter().map(|turn| (turn.start, turn.end)).collect();
        assert_eq!(times, [(0.0, 3.0), (3.0, 4.0), (4.0, 5.0)]);
        assert!(turns[0].speaker == turns[2].speaker && turns[0].speaker != turns[1].speaker);
    }
}

#[test]
fn words_before_a_colon_are_a_name_only_if_every_line_has_one() {
    for text in ["Note: go home.", "Note: go.\nThen stop.\nNote: go."] {
        assert_eq!(text_of(text), text.replace('\n', " "));
    }
    assert_eq!(speakers_of("Hello.\nSpeaker 2: Go\non.\n"), ["", "Speaker 2", "Speaker 2"]);
    assert_eq!(speakers_of("Ann: Go.\r\n\r\nBo: No.\r\n"), ["Ann", "Bo"]);
    let web = "WEBVTT\n\n0:01 --> 0:02\n<v.loud Ann>Go.</v>\n\n0:02 --> 0:03\n<v Ann>Go.\n<v Bo>No.\n";
    assert_eq!(
        (text_of(web), speakers_of(web)),
        ("Go. Go. No.".into(), vec!["Ann".into(), "".into(), "".into()])
    );
    assert_eq!(
        speakers_of(r#"{"words": [{"word": "a", "speaker": 0}, {"word": "b", "speaker": null}]}"#),
        ["0", ""]
    );
}

#[test]
fn rttm_is_read_as_others_write_it() {
    let file = "\u{feff};; notes\r\nSPKR-INFO a 1 <NA> <NA> <NA> unknown Bo <NA> <NA>\r\n\
                SPEAKER\ta\t1\t4\t1.5\t<NA>\t<NA>\tBo\t<NA>\r\n\r\nSPEAKER a 1 0.5 2 <NA> <NA> Ann Lee <NA> <NA>";
    let Transcript { turns, words, duration, .. } = parse(file.as_bytes()).unwrap();
    let turns: Vec<_> = turns.iter().map(|turn| (turn.start, turn.end, &*turn.speaker)).collect();
    assert_eq!((turns, words, duration), (vec![(0.5, 2.5, "Ann Lee"), (4.0, 5.5, "Bo")], vec![], 5.5));
    assert_eq!(text_of("SPEAKER 1 said that he would come at 10 or so").split(' ').count(), 11);
    for (line, cause) in
        [("a 1 3", "line 6 is not RTTM"), ("a 1 3 -1 <NA> <NA> Bo", "line 6 must have a start")]
    {
        let error = parse(format!("{file}\nSPEAKER {line}").as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn our_servers_replies_keep_their_cuts_and_gaps() {
    let result = serde_json::json!({
        "text": "Hi.", "language": "en", "segments": [{"start": 1, "end": 2, "text": "Hi."}],
        "word_segments": [{"start": 1, "end": 2, "word": "Hi.", "score": 0.9}], "model_used": "m",
        "metadata": {"model_id": "parakeet", "model": "maker/m", "device": "cpu", "precision": "int8"},
        "duration": 9, "gaps": [{"start": 4, "end": 8}], "retries": [],
        "cuts": [{"time": 3, "overlap_start": 2, "overlap_end": 4, "how": "time"}],
    });
    // The transcript's route gives an object. The job's, and a webhook, give a string.
    let wrap = |transcript| serde_json::json!({"status": "completed", "transcript": transcript});
    for reply in [wrap(result.clone()), wrap(result.to_string().into()), result] {
        let Transcript { words, model, device, duration, cuts, gaps, .. } =
            parse(reply.to_string().as_bytes()).unwrap();
        assert_eq!((words.len(), &*model, &*device, duration), (1, "maker/m", "cpu", 9.0));
        assert_eq!((cuts[0].time, gaps[0].end), (3.0, 8.0));
    }
}

#[test]
fn a_transcript_past_a_limit_is_refused_in_every_format() {
    let words = "a ".repeat(300_001);
    let files = [
        (words.clone(), "over 300000 words"),
        (format!("start,end,text\n0,1,{words}"), "over 300000 words"),
        (format!("0:01 --> 0:02\n{words}"), "over 300000 words"),
        (format!(r#"{{"text": "{words}"}}"#), "over 300000 words"),
        (format!(r#"{{"cuts": [], "words": [{}0]}}"#, "0,".repeat(300_000)), "over 300000 words"),
        (format!(r#"{{"segments": [{}0]}}"#, "0,".repeat(300_000)), "over 300000 words"),
        ("\n".repeat(3_000_001), "over 3000000 lines"),
    ];
    for (file, cause) in files {
        let error = parse(file.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn our_table_is_still_milliseconds_after_pandas() {
    let transcript = read_transcript(&shared("failures/milliseconds.tsv")).unwrap().unwrap();
    assert_eq!((transcript.words[0].start, transcript.duration), (1.0, 12.0));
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
        ("start\tend\ttext\n500\t1,200\tHi\n", "`1,200` is unclear"),
        ("start;end;text\n999.000;1.001.000;Hi\n", "`1.001.000` is unclear"),
        (r#"[{"text": "a"}]"#, "no `words`"),
        (r#"{"transcript": "{\"text\": \"a"}"#, "JSON is damaged"),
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
