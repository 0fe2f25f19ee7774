use std::fs;
use std::io::{self, Write};
use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::error::ErrorKind;
use crate::testing::seeded;

/// A word every 0.3 s. Each `_` is a pause as long.
fn spoken(text: &str) -> Transcript {
    let timed = text.split(' ').enumerate().filter(|(_, word)| *word != "_").map(|(i, word)| {
        let start = i as f64 * 0.3;
        Word { word: word.into(), start, end: start + 0.24, confidence: 0.9 }
    });
    Transcript::from_words(timed.collect(), text.split(' ').count() as f64 * 0.3)
}

/// Start and end in milliseconds, and the text, of each cue in a SubRip file.
fn cues(transcript: &Transcript) -> Vec<(u64, u64, String)> {
    let millis = |stamp: &str| {
        let parts: Vec<u64> = stamp.split([':', ',']).map(|part| part.parse().unwrap()).collect();
        ((parts[0] * 60 + parts[1]) * 60 + parts[2]) * 1000 + parts[3]
    };
    let cue = |(index, cue): (usize, &str)| {
        let parts: Vec<_> = cue.splitn(3, '\n').collect();
        assert_eq!(parts[0], (index + 1).to_string());
        let (start, end) = parts[1].split_once(" --> ").unwrap();
        (millis(start), millis(end), parts[2].to_string())
    };
    transcript.render(Format::Srt).split_terminator("\n\n").enumerate().map(cue).collect()
}

#[test]
fn segments_end_where_sentences_do() {
    let cases = [
        "It rained.|Did it?|Yes!|\"Go home.\"|He went",
        "Mr. Smith met Dr. J. R. Jones at St. Paul's.|They talked.",
        "The U.S. Senate sits in the U.S.|It is old.",
        "So did I.|Then came plan B.|We left at 5 p.m. on Monday.",
        "See No. 5 in Roe v. Wade.|No.|It costs 3.5 million.",
        "\"Why?\" she asked.|Pens, ink, etc. were there.",
        "Он ушёл.|Она осталась.|¿Qué pasa?|Nada.",
    ];
    for case in cases {
        let transcript = spoken(&case.replace('|', " "));
        assert_eq!(transcript.render(Format::Txt), case.replace('|', "\n") + "\n");
        assert_eq!(transcript.text, case.replace('|', " "));
    }
}

#[test]
fn without_punctuation_segments_end_at_pauses_and_stay_short() {
    assert_eq!(spoken("ONE TWO _ THREE _ _ FOUR").render(Format::Txt), "ONE TWO THREE\nFOUR\n");
    assert_eq!(spoken("One two _ _ three.").segments.len(), 1);
    let long = spoken(&format!("{}_ {}END", "A ".repeat(30), "B ".repeat(200)));
    assert_eq!(long.segments[0].text, ["A"; 30].join(" "));
    assert!(long.segments.iter().all(|segment| segment.end - segment.start <= 15.0));
}

#[test]
fn formats_are_found_by_name_and_by_extension() {
    assert!(Format::ALL.iter().all(|&format| format.to_string().parse::<Format>().unwrap() == format));
    assert!("doc".parse::<Format>().unwrap_err().to_string().contains("txt, json, srt, vtt, tsv, scriberr"));
    for (path, format) in
        [("a.SRT", Some(Format::Srt)), ("a.b.json", Some(Format::Json)), ("a.scriberr", None), ("srt", None)]
    {
        assert_eq!(Format::from_path(Path::new(path)), format, "{path}");
    }
}

#[test]
fn json_is_versioned_and_rounded_and_reads_back() {
    let text = spoken("a b c d.").render(Format::Json);
    let value: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(value["version"], 1);
    assert_eq!(value["words"][3], json!({"word": "d.", "start": 0.9, "end": 1.14, "confidence": 0.9}));
    assert_eq!(serde_json::from_str::<Transcript>(&text).unwrap().render(Format::Json), text);
}

#[test]
fn scriberr_gets_its_keys_and_integer_offsets() {
    let value: Value = serde_json::from_str(&spoken("Good day.").render(Format::Scriberr)).unwrap();
    let word = json!({"word": "day.", "start_offset": 4, "end_offset": 7, "start": 0.3, "end": 0.54});
    let segment =
        json!({"segment": "Good day.", "start_offset": 0, "end_offset": 7, "start": 0.0, "end": 0.54});
    assert_eq!((&value["word_timestamps"][1], &value["segment_timestamps"][0]), (&word, &segment));
    assert_eq!((&value["transcription"], &value["language"]), (&json!("Good day."), &json!("en")));
}

#[test]
fn an_edit_of_the_words_reaches_every_format() {
    let mut edited = spoken("It rained all day.");
    edited.words[1].word = "snowed.".into();
    edited.words[2].word = "All".into();
    let mut shortened = spoken("It snowed. All day. Yes.");
    (shortened.duration, _) = (edited.duration, shortened.words.pop());
    let mut moved = spoken("It snowed. All day.");
    moved.words.iter_mut().for_each(|word| (word.start, word.end) = (word.start + 5.0, word.end + 5.0));
    for transcript in [edited, shortened, moved] {
        let fresh = Transcript::from_words(transcript.words.clone(), transcript.duration);
        assert_eq!(transcript.render(Format::Txt), "It snowed.\nAll day.\n");
        for &format in Format::ALL {
            assert_eq!(transcript.render(format), fresh.render(format), "{format}");
        }
    }
}

#[test]
fn an_edit_of_only_the_text_or_the_segments_is_kept() {
    let mut transcript = spoken("It rained. We left.");
    transcript.text = "Another text".into();
    assert!(transcript.render(Format::Json).contains(r#""text": "Another text""#));

    let mut transcript = spoken("It rained. We left.");
    transcript.segments[0].text.insert_str(0, "Ann: ");
    assert_eq!(transcript.render(Format::Txt), "Ann: It rained.\nWe left.\n");
    transcript.words.clear();
    assert_eq!(
        transcript.render(Format::Tsv),
        "start\tend\ttext\n0\t540\tAnn: It rained.\n600\t1140\tWe left.\n"
    );
}

#[test]
fn rounded_times_move_no_segment_of_a_stored_transcript() {
    // The pause is just too short to end a segment, and long enough once it is rounded.
    let word = |word: &str, start, end| Word { word: word.into(), start, end, confidence: 1.0 };
    let fresh = Transcript::from_words(vec![word("Well", 0.0, 1.0004), word("yes.", 4.0, 5.0)], 5.0);
    let stored: Transcript = serde_json::from_str(&fresh.render(Format::Json)).unwrap();
    assert_eq!(segment::segments(&stored.words).len(), 2);
    assert_eq!(stored.render(Format::Txt), "Well yes.\n");
}

#[test]
fn an_empty_transcript_is_a_valid_file() {
    let empty = Transcript::from_words(Vec::new(), 0.01);
    let files = [Format::Txt, Format::Srt, Format::Vtt, Format::Tsv].map(|format| empty.render(format));
    assert_eq!(files, ["", "", "WEBVTT\n\n", "start\tend\ttext\n"]);
}

#[test]
fn text_stays_text() {
    let cases = [
        (Format::Tsv, "=1+1", "\t'=1+1\n"),
        (Format::Tsv, "\t@x\ty\r\nz", "\t'@x y z\n"),
        (Format::Tsv, "\"Go", "\t\"\"\"Go\"\n"),
        (Format::Vtt, "<b> R&D -->", "\n&lt;b&gt; R&amp;D --&gt;\n\n"),
        (Format::Srt, "<b> --> {\\an8} a < b", "\n<\u{2060}b> --\u{2060}> {\u{2060}\\\u{2060}an8} a < b\n\n"),
        (Format::Srt, "a\n\nb", "\na b\n\n"),
        (Format::Txt, "a\x1b[2J", "a [2J\n"),
    ];
    for (format, text, ending) in cases {
        let file = spoken(text).render(format);
        assert!(file.ends_with(ending), "{file:?}");
    }
}

#[test]
fn subtitles_part_at_sense() {
    let text = "Last spring, after the great flood, the engineers found a deep crack in the middle arch of the bridge. \
                Yes. We have written to Mr. Harrington about it twice.";
    let texts: Vec<_> = cues(&spoken(text)).into_iter().map(|cue| cue.2).collect();
    let wanted = [
        "Last spring, after the great flood,",
        "the engineers found a deep crack\nin the middle arch of the bridge.",
        "Yes. We have written\nto Mr. Harrington about it twice.",
    ];
    assert_eq!(texts, wanted);
}

#[test]
fn a_short_cue_lingers_and_hours_pass_99() {
    let word = Word { word: "Hi.".into(), start: 359_999.999_6, end: 360_000.1, confidence: 1.0 };
    let file = Transcript::from_words(vec![word], 360_010.0).render(Format::Vtt);
    assert_eq!(file, "WEBVTT\n\n100:00:00.000 --> 100:00:01.000\nHi.\n\n");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_word_is_in_one_segment_and_one_readable_cue(
        parts in proptest::collection::vec(
            ("[a-zA-Zéя]{1,14}[.,?]?|[a-z]{1,9}", prop_oneof![Just(0.0), 0.0..0.3, 0.0..4.0], prop_oneof![Just(0.0), 0.0..0.9]),
            0..150,
        ),
    ) {
        let mut end = 0.0;
        let words = parts.into_iter().map(|(word, pause, length): (String, f64, f64)| {
            let start = end + pause;
            end = start + length;
            Word { word, start, end, confidence: 1.0 }
        });
        let transcript = Transcript::from_words(words.collect(), end);
        prop_assert_eq!(transcript.render(Format::Txt).trim_end().replace('\n', " "), transcript.text.clone());
        let cues = cues(&transcript);
        prop_assert_eq!(cues.iter().map(|cue| cue.2.replace('\n', " ")).collect::<Vec<_>>().join(" "), transcript.text);
        prop_assert!(cues.windows(2).all(|pair| pair[0].1 <= pair[1].0));
        for (start, end, text) in cues {
            prop_assert!(start < end && end - start <= 7000);
            prop_assert!(text.lines().count() <= 2 && text.lines().all(|line| line.chars().count() <= 42));
        }
    }
}

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old.txt"), folder.path().join("new.txt"));
    fs::write(&old, "old").unwrap();
    for path in [&old, &new] {
        // An injected full disk.
        let outcome = crate::atomic::replace(path, |file| {
            file.write_all(b"par").and(Err(io::ErrorKind::StorageFull.into()))
        });
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
    for path in [folder.path(), &folder.path().join("missing/a.txt")] {
        let error = spoken("Hi.").save(path, Format::Txt).unwrap_err();
        assert!(error.kind() == ErrorKind::Storage && error.to_string().contains(path.to_str().unwrap()));
    }
    assert_eq!(fs::read_to_string(&old).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_respects_permissions_links_pipes_and_descriptors() {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let mode = |name: &str| fs::metadata(at(name)).unwrap().permissions().mode() & 0o777;
    let save = |path: &Path| spoken("Hi.").save(path, Format::Txt);

    fs::write(at("plain"), "").unwrap();
    symlink("target", at("link")).unwrap();
    save(&at("link")).unwrap();
    assert_eq!(mode("target"), mode("plain"));
    fs::set_permissions(at("target"), fs::Permissions::from_mode(0o640)).unwrap();
    save(&at("link")).unwrap();
    assert!(at("link").is_symlink() && mode("target") == 0o640);
    assert_eq!(fs::read_to_string(at("target")).unwrap(), "Hi.\n");

    symlink("loop", at("loop")).unwrap();
    assert!(save(&at("loop")).is_err());

    assert!(std::process::Command::new("mkfifo").arg(at("pipe")).status().unwrap().success());
    std::thread::scope(|scope| {
        scope.spawn(|| save(&at("pipe")).unwrap());
        assert_eq!(fs::read_to_string(at("pipe")).unwrap(), "Hi.\n");
    });

    // As `-o /dev/stdout >> log` does.
    let log = fs::OpenOptions::new().append(true).open(at("target")).unwrap();
    save(Path::new(&format!("/dev/fd/{}", log.as_raw_fd()))).unwrap();
    assert_eq!(fs::read_to_string(at("target")).unwrap(), "Hi.\nHi.\n");
}
