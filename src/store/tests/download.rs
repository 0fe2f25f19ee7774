use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use super::{Fault, Server, content, header, range_start, sha256, visible};
use crate::error::ErrorKind;
use crate::report::{Quiet, Recorded, Report};
use crate::store::download::{Downloader, STALL, download, keeps_token};
use crate::store::retry::TRIES;

#[test]
fn faults_are_survived_and_no_byte_is_asked_for_twice() {
    // The faults, then where each request starts.
    let cases: [(Vec<Fault>, &[usize]); 5] = [
        (vec![], &[0]),
        (vec![Fault::Cut(1000); 7], &[0, 1000, 2000, 3000, 4000, 5000, 6000, 7000]),
        (vec![Fault::Status(503), Fault::Cut(10), Fault::Status(429), Fault::Cut(0)], &[0, 0, 10, 10, 10]),
        (vec![Fault::Cut(4000), Fault::IgnoreRange], &[0, 4000]),
        (vec![Fault::Cut(4000), Fault::Redirect("/file".into())], &[0, 4000, 4000]),
    ];
    for (faults, starts) in cases {
        for sum in [None, Some(sha256(&content()))] {
            let (server, folder) = (Server::new(), tempfile::tempdir().unwrap());
            let (url, dest) = (server.serve("/file", &content()), folder.path().join("new/file"));
            server.inject(faults.clone());
            download(&url, &dest, sum.as_deref(), &Quiet).unwrap();
            download(&url, &dest, sum.as_deref(), &Quiet).unwrap();
            assert_eq!(fs::read(&dest).unwrap(), content(), "{faults:?}");
            let asked: Vec<_> =
                server.requests().iter().map(|request| range_start(request).unwrap_or(0)).collect();
            assert_eq!(asked, starts, "{faults:?}");
        }
    }
}

#[test]
fn a_silent_connection_is_dropped_and_progress_ends_at_the_total() {
    #[derive(Default)]
    struct Progress(Mutex<Vec<(u64, Option<u64>)>>);
    impl Report for Progress {
        fn download(&self, _: &str, done: u64, total: Option<u64>) {
            self.0.lock().unwrap().push((done, total));
        }
    }
    let (server, folder, progress) = (Server::new(), tempfile::tempdir().unwrap(), Progress::default());
    let (url, dest) = (server.serve("/file", &content()), folder.path().join("file"));
    server.inject([Fault::Stall(3000)]);
    Downloader::new(None, Duration::from_secs(1)).download(&url, &dest, None, &progress).unwrap();
    assert_eq!(fs::read(&dest).unwrap(), content());
    let calls = progress.0.into_inner().unwrap();
    assert!(calls.is_sorted() && calls.contains(&(3000, Some(10_000))), "{calls:?}");
    assert_eq!(calls.iter().position(|&call| call == (10_000, Some(10_000))), Some(calls.len() - 1));
}

#[test]
fn a_file_that_changes_midway_is_not_spliced() {
    let (server, folder) = (Server::new(), tempfile::tempdir().unwrap());
    let (url, dest) = (server.serve("/file", &content()), folder.path().join("file"));
    server.inject([Fault::Cut(4000), Fault::Replace(vec![7; 3000])]);
    download(&url, &dest, None, &Quiet).unwrap();
    assert_eq!(fs::read(&dest).unwrap(), [7; 3000]);
}

#[test]
fn an_earlier_runs_bytes_are_used_only_if_the_checksum_agrees() {
    let sum = sha256(&content());
    let cases: [(Vec<u8>, Option<&str>, &[usize]); 5] = [
        (content()[..600].to_vec(), Some(&sum), &[600]),
        (content(), Some(&sum), &[10_000]),
        (vec![9; 600], Some(&sum), &[600, 0]),
        (vec![9; 20_000], Some(&sum), &[20_000, 0]),
        (vec![9; 20_000], None, &[0]),
    ];
    for (earlier, sum, starts) in cases {
        let (server, folder) = (Server::new(), tempfile::tempdir().unwrap());
        let (url, dest) = (server.serve("/file", &content()), folder.path().join("file"));
        fs::write(folder.path().join(".file.part"), earlier).unwrap();
        download(&url, &dest, sum, &Quiet).unwrap();
        assert_eq!(fs::read(&dest).unwrap(), content());
        let asked: Vec<_> =
            server.requests().iter().map(|request| range_start(request).unwrap_or(0)).collect();
        assert_eq!(asked, starts);
    }
}

#[test]
fn a_failure_is_bounded_names_its_cause_and_leaves_no_file() {
    let many = |fault: Fault| vec![fault; 99];
    for (faults, kind, cause, requests) in [
        (many(Fault::Status(401)), ErrorKind::Refused, "401 Unauthorized", 1),
        (many(Fault::Status(403)), ErrorKind::Refused, "403 Forbidden", 1),
        (many(Fault::Status(404)), ErrorKind::Refused, "404 Not Found", 1),
        (many(Fault::Status(400)), ErrorKind::Network, "400 Bad Request", 1),
        (many(Fault::Status(502)), ErrorKind::Network, "502 Bad Gateway", TRIES as usize),
        (many(Fault::Status(429)), ErrorKind::Network, "limiting requests (429", TRIES as usize),
        (many(Fault::Limit("retry-after: 3600")), ErrorKind::Network, "run again in 3600 s", 1),
        (many(Fault::Redirect("file".into())), ErrorKind::Network, "redirects too often", 11),
        (many(Fault::Cut(0)), ErrorKind::Network, "run again", TRIES as usize),
        (vec![Fault::Replace(b"<html>Sign in</html>".to_vec())], ErrorKind::Network, "sha256", 1),
    ] {
        let (server, folder) = (Server::new(), tempfile::tempdir().unwrap());
        let url = server.serve("/file", &content()).replace("//", "//me:secret@");
        server.inject(faults);
        let error =
            download(&url, &folder.path().join("file"), Some(&sha256(&content())), &Quiet).unwrap_err();
        assert!(error.to_string().contains(cause) && !error.to_string().contains("secret"), "{error}");
        assert_eq!((error.kind(), server.requests().len()), (kind, requests), "{error}");
        assert!(visible(folder.path()).is_empty() && !folder.path().join(".file.part").exists());
    }
}

#[test]
fn a_stated_wait_is_announced_and_kept() {
    let (server, folder, report) = (Server::new(), tempfile::tempdir().unwrap(), Recorded::default());
    server.inject([Fault::Limit("ratelimit: \"resolvers\";r=0;t=0")]);
    download(&server.serve("/file", &content()), &folder.path().join("file"), None, &report).unwrap();
    assert_eq!(report.text(), "notice: the server is limiting requests (429 Too Many Requests); waiting 1 s");
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_host_or_port() {
    for host in ["localhost", "127.0.0.1"] {
        let (hub, mirror, folder) = (Server::new(), Server::new(), tempfile::tempdir().unwrap());
        hub.inject([Fault::Redirect(mirror.serve("/file", &content()).replace("127.0.0.1", host))]);
        let client = Downloader::new(Some("token".into()), STALL);
        client.download(&hub.serve("/file", b""), &folder.path().join("file"), None, &Quiet).unwrap();
        assert_eq!(header(&hub.requests()[0], "authorization"), Some("Bearer token"));
        assert_eq!(header(&mirror.requests()[0], "authorization"), None, "{host}");
    }
}

#[test]
fn the_token_stays_with_its_origin_and_goes_up_to_https() {
    for (from, to, is_kept) in [
        ("https://hub.example/a", "https://hub.example:443/b", true),
        ("http://hub.example", "https://hub.example", true),
        ("https://hub.example", "http://hub.example", false),
        ("http://hub.example", "https://hub.example:8443", false),
        ("http://hub.example", "https://cdn.hub.example", false),
    ] {
        assert_eq!(keeps_token(&from.parse().unwrap(), &to.parse().unwrap()), is_kept, "{from} to {to}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_one_line_and_is_not_retried() {
    let (server, folder) = (Server::new(), tempfile::tempdir().unwrap());
    let dest = folder.path().join("file");
    std::os::unix::fs::symlink("/dev/full", folder.path().join(".file.part")).unwrap();
    let error = download(&server.serve("/file", &content()), &dest, None, &Quiet).unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("cannot write {}: No space left on device (os error 28)", dest.display())
    );
    assert_eq!((error.kind(), server.requests().len(), dest.exists()), (ErrorKind::Storage, 1, false));
}
