use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::visible;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::report::{Quiet, Recorded};
use crate::store::{Store, identity};

fn write(folder: &Path, weights: &[u8]) -> Result<()> {
    fs::write(folder.join("weights"), weights).map_err(cannot_write(folder))
}

fn make(folder: &Path) -> Result<()> {
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "a maker starts from nothing");
    fs::create_dir(folder.join("sub")).unwrap();
    fs::write(folder.join("sub/graph"), "12345").unwrap();
    Ok(())
}

#[test]
fn an_entry_is_made_once_until_it_is_forgotten() {
    let root = tempfile::tempdir().unwrap();
    let store = Store::at(root.path(), "", Arc::new(Quiet));
    let folder = store.derived("key", make).unwrap();
    fs::write(folder.join("added later"), "x").unwrap();
    assert_eq!(store.derived("key", |_| panic!("made twice")).unwrap(), folder);
    let cached = store.cached();
    assert_eq!((cached.len(), &*cached[0].name, &cached[0].problem), (1, "derived key", &None));
    store.forget_derived("key").unwrap();
    store.forget_derived("key").unwrap();
    assert!(store.cached().is_empty());
}

#[test]
fn damage_is_named_and_repaired() {
    type Case = (fn(&Path) -> std::io::Result<()>, &'static str);
    let cases: [Case; 4] = [
        (|folder| fs::write(folder.join("sub/graph"), "12346"), "graph has changed"),
        (|folder| fs::write(folder.join("sub/graph"), "12"), "graph has 2 bytes instead of 5"),
        (|folder| fs::remove_file(folder.join("sub/graph")), "graph is missing"),
        (|folder| fs::write(folder.join(".manifest.json"), "{"), "list of files is missing or unreadable"),
    ];
    for (harm, expected) in cases {
        let (root, report) = (tempfile::tempdir().unwrap(), Arc::new(Recorded::default()));
        let store = Store::at(root.path(), "", report.clone());
        harm(&store.derived("key", make).unwrap()).unwrap();
        assert!(store.cached()[0].problem.as_ref().unwrap().contains(expected));
        assert_eq!(fs::read(store.derived("key", make).unwrap().join("sub/graph")).unwrap(), b"12345");
        assert!(report.text().contains(expected), "{}", report.text());
        assert_eq!(store.cached()[0].problem, None);
    }
}

#[test]
fn one_changed_bit_in_a_large_file_is_found_and_repaired() {
    let root = tempfile::tempdir().unwrap();
    let (store, mut weights) = (Store::at(root.path(), "", Arc::new(Quiet)), vec![7; 5 << 20]);
    let folder = store.derived("key", |folder| write(folder, &weights)).unwrap();
    assert_eq!(Store::damage_in(&folder), None);
    weights[3_000_001] ^= 1;
    write(&folder, &weights).unwrap();
    assert_eq!(Store::damage_in(&folder).unwrap(), "weights has changed since it was written");
    assert!(store.cached()[0].problem.as_ref().unwrap().contains("delete this folder"));
    store.repaired_derived("key", make).unwrap();
    // A second process that saw the same damage finds it mended.
    assert!(store.repaired_derived("key", |_| panic!("made twice")).unwrap().join("sub/graph").exists());
}

#[test]
fn an_entry_that_lists_only_sizes_is_whole() {
    let root = tempfile::tempdir().unwrap();
    let store = Store::at(root.path(), "", Arc::new(Quiet));
    let folder = store.derived("key", make).unwrap();
    fs::write(folder.join(".manifest.json"), r#"{"version": 1, "name": "key", "files": {"sub/graph": 5}}"#)
        .unwrap();
    assert_eq!((store.cached_derived("key"), Store::damage_in(&folder)), (Some(folder), None));
}

#[test]
fn a_file_is_known_by_its_contents_in_any_cache_but_not_outside_one() {
    let stored = |content: &[u8]| {
        let root = tempfile::tempdir().unwrap();
        let folder = Store::at(root.path(), "", Arc::new(Quiet))
            .derived("key", |folder| write(folder, content))
            .unwrap();
        let known = identity(&folder.join("weights")).unwrap();
        fs::rename(&folder, root.path().join("mine")).unwrap();
        assert_eq!(identity(&root.path().join("mine/weights")), None);
        known
    };
    assert!(stored(b"one") == stored(b"one") && stored(b"one") != stored(b"two"));
}

#[test]
fn failed_and_abandoned_work_is_cleared_but_live_work_is_not() {
    let root = tempfile::tempdir().unwrap();
    let store = Store::at(root.path(), "", Arc::new(Quiet));
    let failed = store.derived("failed", |folder| make(folder).and(Err(ErrorKind::Model.error("no"))));
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Model);
    assert!(store.cached().is_empty());

    let die = |folder: &Path| make(folder).map(|()| panic!("an injected death"));
    std::thread::scope(|scope| scope.spawn(|| store.derived("abandoned", die)).join().unwrap_err());
    assert!(store.cached()[0].problem.as_ref().unwrap().starts_with("unfinished"));
    let outer =
        store.derived("outer", |folder| make(folder).and_then(|()| store.derived("inner", make).map(drop)));
    assert!(outer.unwrap().join("sub/graph").exists());
    let names: Vec<_> = store.cached().into_iter().map(|cached| cached.name).collect();
    assert_eq!(names, ["derived inner", "derived outer"]);
}

#[test]
fn every_key_gets_its_own_folder_on_the_shelf() {
    let root = tempfile::tempdir().unwrap();
    let store = Store::at(root.path(), "", Arc::new(Quiet));
    let keys = ["", ".", "..", "../x", "/x", "a/b", "a-b", "A-b", ".a.partial", "é\n", &"long".repeat(200)];
    let shelf = root.path().join("v1/derived");
    for key in keys {
        assert_eq!(store.derived(key, make).unwrap().parent().unwrap(), shelf);
    }
    assert_eq!(visible(&shelf).len(), keys.len());
}

#[test]
fn an_entry_keeps_the_name_that_existing_caches_have_for_it() {
    let root = tempfile::tempdir().unwrap();
    let folder = Store::at(root.path(), "", Arc::new(Quiet)).derived("abc", make).unwrap();
    assert_eq!(folder, root.path().join("v1/derived/abc-ba7816bf8f01cfea"));
}

#[test]
fn a_cache_that_cannot_be_written_says_how_to_move_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Store::at(file.path(), "", Arc::new(Quiet)).derived("key", make).unwrap_err();
    assert!(error.kind() == ErrorKind::Storage && error.to_string().contains("TRANSCRIBE_CACHE"), "{error}");
}
