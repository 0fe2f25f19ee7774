//! Entries as release ad3e3ad left them, with sizes and no checksums.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use crate::report::Quiet;
use crate::store::pins::PINS;
use crate::store::{Shelf, Store, identity};
use crate::testing;

/// Makes the entry `name`, with one file, and gives that file's path.
fn unsummed(store: &Store, shelf: Shelf, name: &str, file: &str, content: &[u8]) -> PathBuf {
    let folder = store.entry(shelf, name).get_or_make(&Quiet, |_| Ok(())).unwrap();
    let manifest = json!({"version": 1, "name": name, "files": {file: content.len()}});
    fs::write(folder.join(".manifest.json"), manifest.to_string()).unwrap();
    fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
    fs::write(folder.join(file), content).unwrap();
    folder.join(file)
}

fn store(root: &Path) -> Store {
    Store::at(root, "", Arc::new(Quiet))
}

fn problem(store: &Store) -> String {
    store.cached().pop().unwrap().problem.unwrap_or_default()
}

#[test]
fn a_default_model_is_held_to_its_pins() {
    for pin in &PINS {
        let root = tempfile::tempdir().unwrap();
        let store = store(root.path());
        let (file, _) = pin.files[0];
        unsummed(&store, Shelf::Model, &pin.entry(), file, b"{}");
        assert!(problem(&store).contains(&format!("{file} has changed")), "{}", pin.repository);
        let error = store.check_model(pin.repository).unwrap_err();
        assert!(error.to_string().contains(&format!("{file} has changed")), "{error}");
    }
}

#[test]
fn a_file_that_has_its_pinned_hash_is_sound_and_no_other() {
    let root = tempfile::tempdir().unwrap();
    let (store, mut weights) =
        (store(root.path()), fs::read(testing::store().speech_detector().unwrap()).unwrap());
    let file = unsummed(&store, Shelf::Detector, "Silero VAD 6.3", "silero_vad.onnx", &weights);
    assert_eq!(problem(&store), "");
    weights[99] ^= 1;
    fs::write(file, weights).unwrap();
    assert!(problem(&store).contains("silero_vad.onnx has changed"));
}

#[test]
fn another_model_is_held_to_what_it_was_at_its_first_check_and_keeps_its_conversions() {
    let root = tempfile::tempdir().unwrap();
    let store = store(root.path());
    let file = unsummed(&store, Shelf::Model, "owner/name@main", "model.safetensors", b"sound");
    let before = identity(&file).unwrap();
    for _ in 0..2 {
        store.check_model("owner/name").unwrap();
    }
    assert_eq!((identity(&file).unwrap(), problem(&store)), (before, String::new()));
    fs::write(&file, b"wrong").unwrap();
    assert!(problem(&store).contains("model.safetensors has changed"));
    assert!(store.check_model("owner/name").is_err());
}
