use std::fs;
use std::sync::{Arc, Barrier};

use serde_json::json;

use super::{Fault, Server, content, range_start, sha256, visible};
use crate::error::ErrorKind;
use crate::report::Quiet;
use crate::store::{PARAKEET, QWEN, Store, WAV2VEC2};
use crate::testing;

const INDEX: &str =
    r#"{"weight_map": {"a": "one.safetensors", "b": "two.safetensors", "c": "one.safetensors"}}"#;

/// A hub and an empty cache.
struct Fixture {
    server: Server,
    store: Store,
    _root: tempfile::TempDir,
}

impl Fixture {
    /// The hub holds `owner/name`, with `files`, each a [`content`], on `main`.
    fn new(files: &[&str]) -> Self {
        let (server, root) = (Server::new(), tempfile::tempdir().unwrap());
        let store = Store::at(root.path(), &format!("{}/", server.url), Arc::new(Quiet));
        let fixture = Self { server, store, _root: root };
        fixture.publish("main", "c1", files, &content());
        fixture
    }

    fn publish(&self, revision: &str, commit: &str, files: &[&str], content: &[u8]) {
        let sibling = |file: &&str| {
            let content = if file.ends_with("index.json") { INDEX.as_bytes() } else { content };
            self.server.serve(&format!("/owner/name/resolve/{commit}/{file}"), content);
            json!({"rfilename": file, "lfs": (!file.ends_with(".json")).then(|| json!({"sha256": sha256(content)}))})
        };
        let listing = json!({"sha": commit, "siblings": files.iter().map(sibling).collect::<Vec<_>>()});
        let path = format!("/api/models/owner/name/revision/{revision}?blobs=true");
        self.server.serve(&path, listing.to_string().as_bytes());
    }

    /// A run that fetches the listing, `config.json` and 700 bytes of the weights before the network fails.
    fn interrupt(&self) {
        self.server
            .inject([vec![Fault::None, Fault::None, Fault::Cut(700)], vec![Fault::Status(503); 9]].concat());
        assert_eq!(self.store.model("owner/name").unwrap_err().kind(), ErrorKind::Network);
        self.server.inject([]);
        self.server.requests();
    }
}

const PLAIN: [&str; 2] = ["config.json", "model.safetensors"];

#[test]
fn the_default_language_model_is_held_to_its_pins_whatever_the_hub_lists() {
    let (hub, commit) = (Fixture::new(&PLAIN), "851bf6e806efd8d0a36b00ddf55e13ccb7b8cd0a");
    for file in PLAIN {
        hub.server.serve(&format!("/{QWEN}/resolve/{commit}/{file}"), b"x");
    }
    let sibling = |file| json!({"rfilename": file, "lfs": {"sha256": sha256(b"x")}});
    let listing = json!({"sha": commit, "siblings": PLAIN.map(sibling)});
    hub.server
        .serve(&format!("/api/models/{QWEN}/revision/{commit}?blobs=true"), listing.to_string().as_bytes());
    let error = hub.store.model(QWEN).unwrap_err();
    assert!(error.to_string().contains("sha256 is not the expected one"), "{error}");
    hub.store.model("owner/name").unwrap();
    assert_eq!([QWEN, "owner/name"].map(|name| hub.store.commit(name).unwrap()), [commit, "c1"]);
}

#[test]
fn each_layout_brings_what_it_needs_and_is_then_used_without_a_request() {
    // What is wanted, then what else the repository holds.
    let cases: [(&[&str], &[&str]); 6] = [
        (
            &["config.json", "model.safetensors", "tokenizer.json"],
            &["name.nemo", "README.md", "pytorch_model.bin"],
        ),
        (
            &["config.json", "model.safetensors.index.json", "one.safetensors", "two.safetensors"],
            &["x.safetensors"],
        ),
        (&["name.nemo"], &["config.json", "older.nemo"]),
        (&["tuned.nemo"], &["README.md"]),
        (
            &[
                "config.json",
                "decoder_joint-model.onnx",
                "encoder-model.onnx",
                "encoder-model.onnx.data",
                "vocab.txt",
            ],
            &["encoder-model.int8.onnx", "nemo128.onnx"],
        ),
        (&["config.json", "model.onnx", "vocab.txt"], &["model.int8.onnx"]),
    ];
    for (wanted, others) in cases {
        let Fixture { server, store, _root } = Fixture::new(&[wanted, others].concat());
        assert_eq!(store.cached_model("owner/name"), None);
        let path = store.model("owner/name").unwrap();
        if let [archive] = wanted {
            assert!(path.ends_with(archive) && path.is_file());
        } else {
            assert_eq!(visible(&path), wanted);
        }
        assert_eq!(server.requests().len(), 1 + wanted.len());
        assert_eq!(store.model("owner/name@main").unwrap(), path);
        assert_eq!((store.cached_model("owner/name"), server.requests().len()), (Some(path), 0));
    }
}

#[test]
fn a_revision_is_its_own_entry() {
    let hub = Fixture::new(&PLAIN);
    hub.publish("refs%2Fpr%2F1", "c2", &PLAIN, b"newer");
    let weights = |name| fs::read(hub.store.model(name).unwrap().join("model.safetensors")).unwrap();
    assert_eq!((weights("owner/name"), weights("owner/name@refs/pr/1")), (content(), b"newer".to_vec()));
}

#[test]
fn the_next_run_resumes_an_interrupted_one() {
    let hub = Fixture::new(&PLAIN);
    hub.interrupt();
    assert_eq!(
        fs::read(hub.store.model("owner/name").unwrap().join("model.safetensors")).unwrap(),
        content()
    );
    let starts: Vec<_> = hub.server.requests().iter().map(|request| range_start(request)).collect();
    assert_eq!(starts, [None, Some(700)]);
}

#[test]
fn files_of_two_commits_never_mix() {
    let hub = Fixture::new(&PLAIN);
    hub.interrupt();
    hub.publish("main", "c2", &PLAIN, b"newer");
    let folder = hub.store.model("owner/name").unwrap();
    assert_eq!(PLAIN.map(|file| fs::read(folder.join(file)).unwrap()), [b"newer"; 2]);
}

#[test]
fn only_the_damaged_file_is_fetched_again() {
    let hub = Fixture::new(&PLAIN);
    let config = hub.store.model("owner/name").unwrap().join("config.json");
    fs::write(&config, "").unwrap();
    hub.server.requests();
    hub.store.model("owner/name").unwrap();
    assert_eq!((fs::read(config).unwrap(), hub.server.requests().len()), (content(), 2));
}

#[test]
fn a_large_file_that_has_changed_fails_its_check_and_is_fetched_again() {
    let (hub, mut weights) = (Fixture::new(&PLAIN), vec![7; 5 << 20]);
    hub.publish("main", "c1", &PLAIN, &weights);
    let file = hub.store.model("owner/name").unwrap().join(PLAIN[1]);
    hub.store.check_model("owner/name").unwrap();
    weights[99] = 8;
    fs::write(&file, weights).unwrap();
    let error = hub.store.check_model("owner/name").unwrap_err();
    assert!(error.to_string().contains("model.safetensors has changed"), "{error}");
    hub.server.requests();
    hub.store.model("owner/name").unwrap();
    assert_eq!((fs::read(file).unwrap()[99], hub.server.requests().len()), (7, 2));
}

#[test]
fn fetchers_at_once_share_one_download() {
    let (hub, start) = (Fixture::new(&PLAIN), Barrier::new(4));
    hub.server.inject([Fault::Status(503)]);
    // Each opens the lock file for itself, as a process would.
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                let folder = hub.store.model("owner/name").unwrap();
                assert_eq!(fs::read(folder.join("model.safetensors")).unwrap(), content());
            });
        }
    });
    assert_eq!(hub.server.requests().len(), 4);
}

#[test]
fn a_failure_has_the_kind_that_tells_whether_to_fall_back() {
    let html = Fault::Replace(b"<html>".to_vec());
    let cases: [(&str, &[&str], Fault, ErrorKind, &str); 8] = [
        (PARAKEET, &[], Fault::None, ErrorKind::Refused, "resolve/541d1f99"),
        (PARAKEET, &[], Fault::Status(401), ErrorKind::Refused, "HF_TOKEN"),
        (PARAKEET, &[], Fault::Status(500), ErrorKind::Network, "500"),
        (PARAKEET, &[], html.clone(), ErrorKind::Network, "sha256"),
        ("owner/other", &[], Fault::None, ErrorKind::Refused, "the hub refused owner/other"),
        ("owner/name", &[], html, ErrorKind::Network, "HF_ENDPOINT"),
        (
            "owner/name",
            &["config.json", "pytorch_model.bin"],
            Fault::None,
            ErrorKind::Model,
            "holds no model",
        ),
        ("owner/name", &["a.nemo", "b.nemo"], Fault::None, ErrorKind::Model, "a.nemo, b.nemo"),
    ];
    for (name, files, fault, kind, cause) in cases {
        let hub = Fixture::new(files);
        hub.server.inject(vec![fault; 9]);
        let error = hub.store.model(name).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
        assert!(hub.store.cached().is_empty(), "{error}");
    }
}

#[test]
fn a_name_that_is_not_a_hub_name_makes_no_request() {
    let hub = Fixture::new(&PLAIN);
    for name in
        ["", "name", "../name", "a/..", "/a/b", "a/b/c", "a/b@", "a/b@../c", "a/b?c", "a\\b/c", "a/b c"]
    {
        assert_eq!(hub.store.model(name).unwrap_err().kind(), ErrorKind::Setting, "{name}");
    }
    assert!(hub.server.requests().is_empty() && visible(hub.store.root()).is_empty());
}

#[test]
fn a_shard_must_be_a_file_name() {
    let hub = Fixture::new(&["config.json", "model.safetensors.index.json"]);
    let index = br#"{"weight_map": {"a": "../one.safetensors"}}"#;
    hub.server.serve("/owner/name/resolve/c1/model.safetensors.index.json", index);
    let error = hub.store.model("owner/name").unwrap_err();
    assert!(error.to_string().ends_with("`../one.safetensors` is not a file name"), "{error}");
}

#[test]
fn offline_uses_the_cache_and_nothing_else() {
    let mut hub = Fixture::new(&PLAIN);
    let folder = hub.store.model("owner/name").unwrap();
    hub.server.requests();
    hub.store.hub.offline = true;
    assert_eq!(hub.store.model("owner/name").unwrap(), folder);
    let error = hub.store.model(PARAKEET).unwrap_err();
    assert!(error.kind() == ErrorKind::Network && error.to_string().contains("HF_HUB_OFFLINE"), "{error}");
    assert!(hub.server.requests().is_empty());
}

#[test]
fn the_pinned_small_model_and_the_detector_can_be_had() {
    let store = testing::store();
    assert_eq!(
        fs::metadata(store.model(WAV2VEC2).unwrap().join("model.safetensors")).unwrap().len(),
        377_607_901
    );
    assert_eq!(fs::metadata(store.speech_detector().unwrap()).unwrap().len(), 2_204_103);
}

#[test]
#[ignore = "fetches 380 MB"]
fn slow_the_real_hubs_listing_leads_to_the_pinned_weights() {
    let root = tempfile::tempdir().unwrap();
    let store = Store { root: root.path().to_owned(), ..testing::store() };
    let weights =
        |store: &Store, name: &str| sha256(&fs::read(store.model(name).unwrap().join(PLAIN[1])).unwrap());
    assert_eq!(weights(&store, &format!("{WAV2VEC2}@main")), weights(&testing::store(), WAV2VEC2));
}
