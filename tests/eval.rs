//! `transcribe eval` and `transcribe ground-truth`, run as a user would.

use std::fs;
use std::process::Command;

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

    let json: serde_json::Value =
        serde_json::from_str(&run(&folder, "eval talk.srt talk.txt --json").1).unwrap();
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
