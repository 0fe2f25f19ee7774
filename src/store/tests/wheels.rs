use super::visible;
use crate::error::ErrorKind;
use crate::report::Quiet;
use crate::store::wheels::fetch_with;

#[test]
fn with_no_installer_the_other_way_is_taken() {
    let folder = tempfile::tempdir().unwrap();
    let fetch =
        |otherwise| fetch_with(&[&["no-such-pip"]], &["a==1"], folder.path(), &Quiet, |_| true, || otherwise);
    fetch(Ok(())).unwrap();
    let error = fetch(Err(ErrorKind::Refused.error("the server answered 404"))).unwrap_err();
    let expected =
        "cannot get a==1: neither pip nor uv is installed (install one); and the server answered 404";
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Network, expected));
}

#[test]
#[cfg(unix)]
fn a_failed_installer_is_quoted_and_its_files_are_cleared() {
    for (log, kind, expected) in [
        ("ERROR: No matching distribution", ErrorKind::Network, "said \"ERROR: No matching distribution\""),
        (
            "WARNING: Retrying (Retry(total=0))\nERROR: No matching",
            ErrorKind::Network,
            "index cannot be reached",
        ),
        ("[Errno 28] No space left on device", ErrorKind::Storage, "no storage space"),
    ] {
        let (tools, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let script = tools.path().join("pip");
        std::fs::write(&script, format!("[ \"$1\" = --version ] && exit\necho '{log}' >&2\nexit 1\n"))
            .unwrap();
        let installer = ["sh", script.to_str().unwrap()];
        let otherwise = || Err(ErrorKind::Network.error("no other way"));
        let error =
            fetch_with(&[&installer], &["a==1"], folder.path(), &Quiet, |_| true, otherwise).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(expected), "{error:?}");
        assert!(kind == ErrorKind::Storage || visible(folder.path()).is_empty());
    }
}

#[test]
#[ignore = "needs pip or uv"]
fn the_machines_installer_gives_only_the_wanted_files() {
    let folder = tempfile::tempdir().unwrap();
    let keep = |name: &str| name.starts_with("libonnxruntime.") || name == "onnxruntime.dll";
    let otherwise = || Err(ErrorKind::Network.error("no other way"));
    crate::store::wheels::fetch(&["onnxruntime==1.32.0"], folder.path(), &Quiet, keep, otherwise).unwrap();
    assert_eq!(visible(folder.path()).len(), 1);
}
