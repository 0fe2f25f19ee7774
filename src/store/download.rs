//! Downloads that resume, retry and check what they got.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Body;
use ureq::http::Response;
use url::Url;

use super::file_lock;
use super::retry::{Failure, cannot_fetch, retry};
use crate::error::{ErrorKind, Result, cannot_write};
use crate::http::{self, Client};
use crate::report::Report;

const MOST_REDIRECTS: usize = 10;
/// How long a connection may be silent.
pub(super) const STALL: Duration = Duration::from_secs(60);
const BUFFER: usize = 1 << 18;

/// Fetches `url` to `dest`, unless a file with the right `sha256` (any file, without one) is there.
///
/// `dest` appears whole or not at all, and two processes may ask for it at once.
pub(crate) fn download(url: &str, dest: &Path, sha256: Option<&str>, report: &dyn Report) -> Result<()> {
    let _lock = file_lock::take(&beside(dest, "lock"), url, report).map_err(cannot_write(dest))?;
    Downloader::default().download(url, dest, sha256, report)
}

/// Fetches files, with a bearer token if it has one.
#[derive(Clone)]
pub(crate) struct Downloader {
    token: Option<String>,
    stall: Duration,
}

/// Whether a download that ran to its end has the expected sha256. One with none to expect is intact.
#[derive(PartialEq)]
enum Checked {
    Intact,
    Corrupt,
}

impl Default for Downloader {
    fn default() -> Self {
        Self::new(None, STALL)
    }
}

impl Downloader {
    /// `token` goes with every request, but follows a redirect only where [`keeps_token`] allows.
    pub(super) fn new(token: Option<String>, stall: Duration) -> Self {
        Self { token, stall }
    }

    pub(super) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    pub(super) fn without_token(&self) -> Self {
        Self::new(None, self.stall)
    }

    /// A reply of at most 10 MiB.
    pub(super) fn bytes(&self, url: &str, report: &dyn Report) -> Result<Vec<u8>> {
        retry(url, report, |_| {
            self.get(url, &[])?.body_mut().read_to_vec().map_err(|cause| Failure::of(url, cause, None))
        })
    }

    /// Like [`download`], for a caller that already has `dest` to itself.
    pub fn download(&self, url: &str, dest: &Path, sha256: Option<&str>, report: &dyn Report) -> Result<()> {
        if dest.is_file() && check(dest, sha256) == Checked::Intact {
            return Ok(());
        }
        let part = beside(dest, "part");
        let file = File::options().create(true).write(true).truncate(false).open(&part);
        let file = file.map_err(cannot_write(dest))?;
        let done = file.metadata().map_err(cannot_write(dest))?.len();
        let mut transfer = Transfer { downloader: self, url, dest, report, file, done, validator: None };
        let mut fetch_from = |start: u64| transfer.complete_from(start).map(|()| check(&part, sha256));

        // Only a checksum can tell whether an earlier run's bytes belong to the same file, so without one they are
        // dropped. With one they are kept, and if the sum then differs they may be to blame: start again, once.
        let start = if sha256.is_some() { done } else { 0 };
        let outcome = match fetch_from(start) {
            Ok(Checked::Corrupt) if start > 0 => fetch_from(0),
            outcome => outcome,
        };
        let can_resume = sha256.is_some() && transfer.done > 0;
        drop(transfer);
        let error = match outcome {
            Ok(Checked::Intact) => return fs::rename(&part, dest).map_err(cannot_write(dest)),
            Err(error) if can_resume => return Err(error),
            Err(error) => error,
            Ok(Checked::Corrupt) => {
                let cause =
                    "its sha256 is not the expected one, so the file was changed on the server or on the way";
                cannot_fetch(ErrorKind::Network, url, cause)
            }
        };
        let _ = fs::remove_file(&part);
        Err(error)
    }

    /// A reply with status 200 or, to a request for a range, 206 or 416.
    fn get(&self, url: &str, headers: &[(&str, String)]) -> std::result::Result<Response<Body>, Failure> {
        let response = self.follow(url, headers)?;
        let answer = format!("the server answered {}", response.status());
        match (response.status().as_u16(), http::asked_wait(&response)) {
            (200, _) => Ok(response),
            (206 | 416, _) if !headers.is_empty() => Ok(response),
            (401 | 403 | 404, _) => Err(Failure::Final(cannot_fetch(ErrorKind::Refused, url, answer))),
            (429, wait) | (_, wait @ Some(_)) => Err(Failure::Busy { status: response.status(), wait }),
            (408 | 500.., _) => Err(Failure::Transient(answer.into())),
            _ => Err(Failure::Final(cannot_fetch(ErrorKind::Network, url, answer))),
        }
    }

    /// The first reply that is no redirect. They are followed here, since each address may have another proxy.
    fn follow(&self, url: &str, headers: &[(&str, String)]) -> std::result::Result<Response<Body>, Failure> {
        let astray = |why: &str| Failure::Final(cannot_fetch(ErrorKind::Network, url, why));
        let mut address = Url::parse(url).map_err(|_| astray("that is not an address"))?;
        let mut token = self.token.as_ref();
        token.map_or(Ok(()), |token| http::check_secret("HF_TOKEN", token)).map_err(Failure::Final)?;
        for _ in 0..=MOST_REDIRECTS {
            let config =
                http::direct().timeout_per_read(Some(self.stall)).timeout_per_write(Some(self.stall));
            let client = Client::to(&address, config).map_err(Failure::Final)?;
            let mut request = client.get(address.as_str());
            if let Some(token) = token {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            for (name, value) in headers {
                request = request.header(*name, value);
            }
            let response =
                request.call().map_err(|cause| Failure::of(url, cause, client.proxy_variable()))?;
            let location = response.headers().get("location").filter(|_| response.status().is_redirection());
            let Some(location) = location else { return Ok(response) };
            let next = address.join(&String::from_utf8_lossy(location.as_bytes()));
            let next = next.map_err(|_| astray("the server redirects to what is not an address"))?;
            token = token.filter(|_| keeps_token(&address, &next));
            address = next;
        }
        Err(astray("the server redirects too often"))
    }
}

/// Whether a redirect stays with one server: in the same origin, or from HTTP up to HTTPS on their usual ports.
pub(super) fn keeps_token(from: &Url, to: &Url) -> bool {
    let is_upgrade = (from.scheme(), from.port(), to.scheme(), to.port()) == ("http", None, "https", None);
    from.origin() == to.origin() || (is_upgrade && from.host() == to.host())
}

/// One file on its way to disk.
struct Transfer<'a> {
    downloader: &'a Downloader,
    url: &'a str,
    dest: &'a Path,
    report: &'a dyn Report,
    file: File,
    /// The bytes that `file` holds.
    done: u64,
    /// The strong ETag or the date of the version that `file` holds the start of.
    validator: Option<String>,
}

impl Transfer<'_> {
    /// Keeps the file's first `start` bytes and fetches the rest, in as many tries as that takes.
    fn complete_from(&mut self, start: u64) -> Result<()> {
        self.truncate(start)?;
        retry(self.url, self.report, |reached| {
            let outcome = self.advance();
            *reached = self.done;
            outcome
        })
    }

    fn truncate(&mut self, length: u64) -> Result<()> {
        if length != self.done {
            self.file.set_len(length).map_err(cannot_write(self.dest))?;
        }
        self.done = length;
        self.file.seek(SeekFrom::Start(length)).map(drop).map_err(cannot_write(self.dest))
    }

    /// Asks for the bytes after `done` and writes what comes.
    fn advance(&mut self) -> std::result::Result<(), Failure> {
        let mut headers = Vec::new();
        if self.done > 0 {
            headers.push(("range", format!("bytes={}-", self.done)));
            headers.extend(self.validator.clone().map(|validator| ("if-range", validator)));
        }
        let response = self.downloader.get(self.url, &headers)?;
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        let total = match (response.status().as_u16(), header("content-range").and_then(content_range)) {
            // The whole file: the server ignores ranges, or the file has changed.
            (200, _) => {
                self.truncate(0).map_err(Failure::Final)?;
                let etag = header("etag").filter(|etag| !etag.starts_with("W/"));
                self.validator = etag.or(header("last-modified")).map(str::to_owned);
                response.body().content_length()
            }
            (206, Some((Some(start), total))) if start == self.done => total,
            // Nothing lies past the end of a file that is already whole.
            (416, Some((None, Some(total)))) if total == self.done => return Ok(()),
            _ => {
                self.truncate(0).map_err(Failure::Final)?;
                return Err(Failure::Transient("the server sent another range than was asked for".into()));
            }
        };
        let name = self.dest.file_name().unwrap_or_default().to_string_lossy();
        let unwritable = |cause| Failure::Final(cannot_write(self.dest)(cause));
        let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; BUFFER]);
        loop {
            if total != Some(self.done) {
                self.report.download(&name, self.done, total);
            }
            let count = body.read(&mut buffer).map_err(|cause| Failure::Transient(cause.into()))?;
            if count == 0 {
                break;
            }
            self.file.write_all(&buffer[..count]).map_err(unwritable)?;
            self.done += count as u64;
        }
        if total.is_some_and(|total| self.done < total) {
            return Err(Failure::Transient("the connection closed early".into()));
        }
        self.file.sync_all().map_err(unwritable)?;
        self.report.download(&name, self.done, Some(self.done));
        Ok(())
    }
}

/// The first byte and the file's length in `bytes FIRST-LAST/LENGTH`, where either side may be `*`.
fn content_range(header: &str) -> Option<(Option<u64>, Option<u64>)> {
    let (range, length) = header.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split('-').next()?.parse().ok(), length.parse().ok()))
}

/// The hidden file `.NAME.suffix` beside `path`.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    path.with_file_name(format!(".{}.{suffix}", path.file_name().unwrap_or_default().to_string_lossy()))
}

fn check(path: &Path, sha256: Option<&str>) -> Checked {
    let matches = |expected| sha256_of(path).is_ok_and(|sum| sum.eq_ignore_ascii_case(expected));
    if sha256.is_none_or(matches) { Checked::Intact } else { Checked::Corrupt }
}

/// A file's sha256, in lower-case hex.
pub(crate) fn sha256_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; BUFFER]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}
