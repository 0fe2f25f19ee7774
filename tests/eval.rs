//! `transcribe eval` and `transcribe ground-truth`, run as a user would.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const SUBTITLES: &str = "1\n00:00:00,000 --> 00:00:02,000\nMister Hale paid five dollars\n\n\
                         2\n00:00:09,000 --> 00:00:10,000\nand went home.\n";
const REFERENCE: &str = "Mr. Hale paid $5 for a hat that he never wore, and went home.";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("talk.srt"), SUBTITLES).unwrap();
    fs::write(folder.path().join("talk.txt"), REFERENCE).unwrap();
    folder
}

/// The exit status, and standard output followed by standard error.
fn run(folder: &TempDir, arguments: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_transcribe"));
    let output = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_transcript_is_scored_as_text_json_and_a_page() {
    let folder = folder();
    let (status, text) = run(&folder, "eval talk.srt talk.txt --html page.html");
    assert_eq!(status, 0, "{text}");
    assert!(text.contains("46.67% (7 errors)"), "{text}");
    assert!(text.contains("0:02 to 0:09  7 words: for a hat that he never wore"), "{text}");
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("<del>for a hat that he never wore</del>"));

    let json: Value = serde_json::from_str(&run(&folder, "eval talk.srt talk.txt --json").1).unwrap();
    assert_eq!(json["deletions"], 7);
    assert_eq!(json["normalised"]["hypothesis"], "mister hale paid five dollars and went home");
}

#[test]
fn mistakes_get_one_line() {
    let folder = folder();
    fs::write(folder.path().join("talk.wav"), b"RIFF\x24\0\0\0WAVE").unwrap();
    fs::write(folder.path().join("wide.srt"), b"H\0i\0").unwrap();
    fs::write(folder.path().join("dense.txt"), "%".repeat(1_000_001)).unwrap();
    for (arguments, status, cause) in [
        ("eval gone.srt talk.txt", 1, "cannot read gone.srt"),
        ("eval talk.srt gone.txt", 1, "cannot read gone.txt"),
        ("eval wide.srt talk.txt", 1, "unmarked UTF-16"),
        ("eval dense.txt talk.txt", 1, "dense.txt: it has over 1000000 words"),
        ("eval talk.txt dense.txt", 1, "dense.txt: it has over 1000000 words"),
        ("eval talk.txt talk.wav", 1, "the recording comes first"),
        ("eval talk.srt talk.txt --html talk.txt", 2, "talk.txt is an input"),
        ("eval talk.srt talk.txt --html .", 2, "must name a file"),
        ("eval talk.srt talk.txt --html no/page.html", 1, "no such folder"),
        ("ground-truth list talk.txt", 1, "name a folder"),
        ("ground-truth list --manifest talk.txt", 1, "not a manifest"),
    ] {
        let (code, text) = run(&folder, arguments);
        assert!(code == status && text.contains(cause) && text.lines().count() == 1, "{arguments}: {text}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("talk.txt")).unwrap(), REFERENCE);
}

#[test]
fn the_listing_says_what_a_folder_holds_and_lacks() {
    let folder = folder();
    fs::write(folder.path().join("talk.wav"), "").unwrap();
    let (status, text) = run(&folder, "ground-truth list .");
    assert_eq!(status, 0, "{text}");
    for line in
        ["ready        talk: not in", "not fetched  scotus/22-1008: ", "gutenberg/38916.txt: no address"]
    {
        assert!(text.contains(line), "{text}");
    }
}

const DIALOGUE: &str = "1\n00:00:00,000 --> 00:00:04,000\nSpeaker 1: Did you go home?\n\n\
                        2\n00:00:04,000 --> 00:00:06,000\nSpeaker 2: I did.\n\n\
                        3\n00:00:06,000 --> 00:00:08,000\nSpeaker 1: At noon.\n";
const TURNS: &str = "SPEAKER talk 1 0 4 <NA> <NA> Ann <NA> <NA>\nSPEAKER talk 1 4 6 <NA> <NA> Bo <NA> <NA>\n";

fn with_speakers() -> TempDir {
    let folder = folder();
    let table = "start_s\tend_s\tspeaker\ttext\n\t\tAnn\tDid you go home\n\t\tBo\tI did, at about noon\n";
    for (name, text) in [("two.srt", DIALOGUE), ("two.rttm", TURNS), ("two.tsv", table)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn speakers_are_scored_by_time_against_rttm() {
    let folder = with_speakers();
    let expected = "Reference        RTTM, 2 turns\n\
                    Speakers         2 found, 2 in the reference\n\
                    DER              40.00% of 10.0 s of speech\n  \
                      missed         20.00% (2.0 s)\n  \
                      false alarm    0.00% (0.0 s)\n  \
                      confusion      20.00% (2.0 s)\n\
                    Wrong speaker    25.00% of words (2 of 8)\n";
    assert_eq!(run(&folder, "eval two.srt two.rttm"), (0, expected.into()));
    let speakers =
        |arguments| serde_json::from_str::<Value>(&run(&folder, arguments).1).unwrap()["speakers"].take();
    let diarization = json!({
        "der": 3.5 / 8.0, "speech": 8.0, "missed": 1.5, "false_alarm": 0.0, "confusion": 2.0, "collar": 1.0,
        "mapping": {"Speaker 1": "Ann", "Speaker 2": "Bo"},
    });
    assert_eq!(speakers("eval two.srt two.rttm --json --collar 1")["diarization"], diarization);
    let same = speakers("eval two.rttm two.rttm --json");
    assert_eq!((&same["diarization"]["der"], &same["words"]), (&json!(0.0), &Value::Null));
}

#[test]
fn speakers_are_scored_by_words_only_where_both_sides_have_them() {
    let folder = with_speakers();
    let (_, text) = run(&folder, "eval two.srt two.tsv --html page.html");
    assert!(
        text.contains("(1 error)") && text.contains("Wrong speaker    25.00% of words (2 of 8)"),
        "{text}"
    );
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("wrong speaker<dd>25.00%"));
    let json: Value = serde_json::from_str(&run(&folder, "eval two.srt two.tsv --json").1).unwrap();
    let words =
        json!({"rate": 0.25, "judged": 8, "wrong": 2, "mapping": {"Speaker 1": "Ann", "Speaker 2": "Bo"}});
    assert_eq!(json["speakers"], json!({"found": 2, "reference": 2, "diarization": null, "words": words}));
    for arguments in ["talk.srt two.tsv", "two.srt talk.txt", "talk.srt two.tsv --json"] {
        let (status, text) = run(&folder, &format!("eval {arguments}"));
        assert!(status == 0 && !text.to_lowercase().contains("speaker"), "{text}");
    }
}

#[test]
fn what_cannot_be_scored_against_turns_gets_one_line() {
    let folder = with_speakers();
    fs::write(folder.path().join("two.txt"), "Ann: Hello.\nBo: Hello.\n").unwrap();
    fs::write(folder.path().join("all.rttm"), TURNS.replacen("talk", "other", 1)).unwrap();
    for (arguments, status, cause) in [
        ("talk.srt two.rttm", 1, "has no speakers"),
        ("two.txt two.rttm", 1, "has no times"),
        ("two.rttm two.tsv", 1, "the reference must be RTTM"),
        ("two.srt all.rttm", 1, "all.rttm: line 2 is of a second recording"),
        ("two.srt two.tsv --collar 0.5", 2, "needs a reference in RTTM"),
        ("two.srt two.rttm --collar 250", 2, "from 0 to 10 seconds"),
        ("two.srt two.rttm --collar NaN", 2, "from 0 to 10 seconds"),
        ("two.srt two.rttm --html page.html", 2, "RTTM has none"),
    ] {
        let (code, text) = run(&folder, &format!("eval {arguments}"));
        assert!(code == status && text.contains(cause) && text.lines().count() == 1, "{arguments}: {text}");
    }
}
