use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::*;
use crate::report::Recorded;
use crate::testing::shared;

/// The SHA-256 of "abc".
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// A server on loopback where `/page` is a web page, `/gone` is missing and any other path holds its own name.
fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(|line| line.ok());
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match &request[0].split(' ').nth(1).unwrap()[1..] {
                "gone" => ("404 Not Found", ""),
                "page" => ("200 OK", "<!DOCTYPE html><p>Sign in"),
                name => ("200 OK", name),
            };
            let length = body.len();
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
            )
            .unwrap();
        }
    });
    address
}

/// A manifest of one recording, `talk`, and of `files`: each one's path, address and checksum.
fn manifest(files: &[(&str, Option<String>, Option<&str>)]) -> Result<Manifest> {
    let entries = files
        .iter()
        .map(|(path, url, sum)| ((*path).into(), json!({"licence": "CC0", "url": url, "sha256": sum})));
    let recording =
        json!({"name": "talk", "title": "A talk", "audio": files[0].0, "reference": "texts/book.txt"});
    let json = json!({"version": 1, "recordings": [recording], "files": serde_json::Map::from_iter(entries)});
    Manifest::parse(json.to_string().as_bytes())
}

#[test]
fn fetching_checks_known_checksums_and_records_the_others() {
    let (server, dir) = (serve(), tempfile::tempdir().unwrap());
    let root = dir.path().join("new");
    let manifest = manifest(&[
        ("audio/talk.mp3", Some(format!("{server}/abc")), Some(ABC)),
        ("texts/book.txt", Some(format!("{server}/words")), None),
        ("unknown.mp3", None, None),
    ])
    .unwrap();
    let states = || {
        let folder = Folder::open(&root, &manifest).unwrap();
        manifest.files.keys().map(|name| folder.state(name)).collect::<Vec<_>>()
    };
    let fetch = || Folder::open(&root, &manifest).unwrap().fetch(&Recorded::default());
    assert_eq!(states(), [State::NotFetched, State::NotFetched, State::NoAddress]);
    fetch().unwrap();
    assert_eq!(states(), [State::Ready, State::Ready, State::NoAddress]);
    let (audio, book) = (root.join("audio/talk.mp3"), root.join("texts/book.txt"));
    let pair = Pair { name: "talk".into(), audio, reference: book.clone(), book: None };
    assert_eq!(pairs_by(&root, &manifest).unwrap(), [pair]);

    fs::write(&book, "edited").unwrap();
    assert_eq!(states()[1], State::Differs);
    assert_eq!(pairs_by(&root, &manifest).unwrap(), []);
    assert!(fetch().is_err());
    assert_eq!(fs::read_to_string(&book).unwrap(), "edited");
    fs::remove_file(&book).unwrap();
    fetch().unwrap();
    assert_eq!(fs::read_to_string(&book).unwrap(), "words");
}

#[test]
fn a_bad_download_leaves_no_file_and_stops_no_other() {
    let (server, dir, report) = (serve(), tempfile::tempdir().unwrap(), Recorded::default());
    let manifest = manifest(&[
        ("changed.mp3", Some(format!("{server}/abd")), Some(ABC)),
        ("gone.mp3", Some(format!("{server}/gone")), None),
        ("page.pdf", Some(format!("{server}/page")), None),
        ("texts/book.txt", Some(format!("{server}/words")), None),
    ])
    .unwrap();
    let error = Folder::open(dir.path(), &manifest).unwrap().fetch(&report).unwrap_err();
    assert_eq!(error.to_string(), "3 of the files could not be fetched");
    for name in ["changed.mp3", "gone.mp3", "page.pdf"] {
        assert!(!dir.path().join(name).exists() && report.text().contains(&format!("warning: {name}: ")));
    }
    assert!(dir.path().join("texts/book.txt").exists());
}

#[test]
fn a_manifest_must_make_sense() {
    let cases = [
        ("../talk.mp3", None, "inside the folder"),
        ("/talk.mp3", None, "inside the folder"),
        ("talk.mp3", Some("abc"), "64 hexadecimal digits"),
        ("talk.mp3", None, "`texts/book.txt` is not among"),
    ];
    for (path, sum, cause) in cases {
        let error = manifest(&[(path, None, sum)]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Manifest::parse(br#"{"version": 2}"#).unwrap_err().to_string().contains("version is 2"));
}

#[test]
fn any_folder_gives_the_recordings_that_have_a_reference_beside_them() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("calls")).unwrap();
    for name in ["calls/v1.2.M4A", "calls/v1.2.srt", "a.wav", "a.txt", "alone.wav", "._a.wav", "._a.txt"] {
        fs::write(dir.path().join(name), "").unwrap();
    }
    let found: Vec<_> =
        pairs(dir.path()).unwrap().into_iter().map(|pair| (pair.name, pair.reference)).collect();
    assert_eq!(
        found,
        [("a".into(), dir.path().join("a.txt")), ("calls/v1.2".into(), dir.path().join("calls/v1.2.srt"))]
    );
    assert!(pairs(&dir.path().join("missing")).is_err());
}

#[test]
#[ignore = "reads ../shared"]
fn the_manifest_knows_the_test_corpus() {
    let (dir, manifest) = (shared("corpus"), Manifest::load(None).unwrap());
    let folder = Folder::open(&dir, &manifest).unwrap();
    for (name, _) in manifest.files.iter().filter(|(_, file)| file.sha256.is_some()) {
        assert_eq!(folder.state(name), State::Ready, "{name}");
    }
    let pairs = pairs(&dir).unwrap();
    let read: Vec<_> =
        pairs.iter().filter(|pair| pair.book.is_some()).map(|pair| pair.name.as_str()).collect();
    assert_eq!((pairs.len(), read), (19, vec!["librispeech/1688-142285", "librispeech/460-172359"]));
}
