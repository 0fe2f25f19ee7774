//! Requests to a running `transcribe serve`: its address and key, waiting while it is busy, and its refusals in words.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{Response, StatusCode};
use ureq::unversioned::multipart::{Form, Part};
use ureq::{Body, RequestBuilder};
use url::Url;

use crate::error::{Error, ErrorKind, Result};
use crate::http::{self, Client};
use crate::report::Report;

/// How long one request is put off, in all, by a server that is busy.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// How long a server that has answered before may be away, as when it restarts, and how often it is then tried.
const LONGEST_ABSENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_secs(1);
/// How often one request may be lost on its way. A whole upload may have been sent each time, so few are tried.
const MOST_LOSSES: u32 = 3;
/// How long the server may take to say that it is there.
const PROBE: Duration = Duration::from_secs(10);
/// How long a connection may be silent.
const STALL: Duration = Duration::from_secs(120);
/// Far more than the words of the longest upload.
const LONGEST_REPLY: u64 = 1 << 30;

/// It prints as "the server at ADDRESS".
pub(super) struct Connection {
    /// Without a final slash.
    base: String,
    /// Without any `user:password@`, which does not belong in a log.
    origin: String,
    key: Option<String>,
    client: Client,
    /// Whether it has answered, and has not been given up since.
    is_known: AtomicBool,
}

/// A recording, and what is to be done with it.
pub(super) struct Upload<'a> {
    pub fields: &'a [(&'a str, &'a str)],
    /// The field that holds the recording, and the name that it is sent under.
    pub field: &'a str,
    pub name: &'a str,
    pub file: &'a File,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

/// The key to send, if one is set.
pub(super) fn api_key() -> Result<Option<String>> {
    const NAME: &str = "TRANSCRIBE_API_KEY";
    let key = std::env::var_os(NAME).unwrap_or_default().to_string_lossy().trim().to_owned();
    http::check_secret(NAME, &key)?;
    Ok(Some(key).filter(|key| !key.is_empty()))
}

/// Whether this is a proxy's reply for a server that is away.
fn is_from_gateway(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504)
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the server at {}", self.origin)
    }
}

impl Connection {
    /// People give the address with a final slash, and with the `/v1` or `/api/v1` that other clients want.
    pub fn new(address: &str) -> Result<Self> {
        let base = address.trim().trim_end_matches('/');
        let base = ["/api/v1", "/v1"].into_iter().find_map(|end| base.strip_suffix(end)).unwrap_or(base);
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            ErrorKind::Setting.error("the server must be an address such as http://127.0.0.1:8080")
        })?;
        let config =
            http::direct().timeout_await_100(Some(Duration::from_secs(10))).timeout_per_write(Some(STALL));
        Ok(Self {
            base: url.as_str().trim_end_matches('/').to_owned(),
            origin: url.origin().ascii_serialization(),
            key: api_key()?,
            client: Client::to(&url, config)?,
            is_known: AtomicBool::new(false),
        })
    }

    pub fn get(&self, path: &str, report: &dyn Report) -> Result<Reply> {
        self.persist(report, || {
            self.signed(self.client.get(&self.url(path)))
                .config()
                .timeout_per_read(Some(STALL))
                .build()
                .call()
        })
    }

    pub fn delete(&self, path: &str, report: &dyn Report) -> Result<Reply> {
        self.persist(report, || {
            self.signed(self.client.delete(&self.url(path)))
                .config()
                .timeout_per_read(Some(STALL))
                .build()
                .call()
        })
    }

    /// Streams the recording as a form. The reply has no time limit: on some routes it comes when the work is done.
    pub fn post(&self, path: &str, upload: &Upload, report: &dyn Report) -> Result<Reply> {
        self.persist(report, || {
            let (mut file, length) = (upload.file, upload.file.metadata()?.len());
            file.rewind()?;
            // A form cannot measure a reader, and `Part::file` would send past the stated length of a file that grows.
            let framing = upload.form(Part::bytes(&[])).content_length().expect("every part is in memory");
            self.signed(self.client.post(&self.url(path)))
                .header("content-length", framing + length)
                // A refusal then comes before the upload, and not as a broken pipe in the middle of it.
                .header("expect", "100-continue")
                .send(upload.form(Part::reader(&mut file.take(length))))
        })
    }

    /// The body of a reply of 200. Any other is an error that says what to do.
    pub fn accepted(&self, Reply { status, body }: Reply) -> Result<Vec<u8>> {
        if status == 200 {
            return Ok(body);
        }
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = said["error"]["message"].as_str().or(said["error"].as_str());
        let (kind, cure) = match status.as_u16() {
            401 if self.key.is_some() => (ErrorKind::Refused, Some("TRANSCRIBE_API_KEY is not its key")),
            401 => (ErrorKind::Refused, Some("set TRANSCRIBE_API_KEY to its key")),
            413 if said.is_some() => {
                (ErrorKind::Input, Some("send less, or raise the server's --max-upload-mib"))
            }
            413 => (ErrorKind::Input, Some("a proxy in front of it takes no file of this size")),
            429 | 503 => (ErrorKind::Network, Some("it is busy, so run again later")),
            507 => {
                (ErrorKind::Storage, Some("its disk is full, so delete some of its jobs or make room there"))
            }
            300..=399 => (
                ErrorKind::Refused,
                Some("give the address that it has moved to, which may begin with https"),
            ),
            502 | 504 => {
                (ErrorKind::Network, Some("a proxy in front of it cannot reach it, or gave up waiting"))
            }
            500.. => (ErrorKind::Network, None),
            _ => (ErrorKind::Refused, said.is_none().then_some("it may not be a `transcribe serve`")),
        };
        let said = said.filter(|_| status != 401).map(|said| format!(": {said}")).unwrap_or_default();
        let error = kind.error(format_args!("{self} answered {status}{said}"));
        Err(cure.into_iter().fold(error, Error::advising))
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        self.key.iter().fold(request, |request, key| request.header("authorization", format!("Bearer {key}")))
    }

    /// Repeats a request while the server says that it is busy, and while one that was there before is briefly away.
    fn persist(
        &self,
        report: &dyn Report,
        send: impl Fn() -> std::result::Result<Response<Body>, ureq::Error>,
    ) -> Result<Reply> {
        let (mut busy_since, mut losses) = (None::<Instant>, 0);
        loop {
            let outcome = send().and_then(|mut response| {
                let body = response.body_mut().with_config().limit(LONGEST_REPLY).read_to_vec()?;
                Ok((http::asked_wait(&response), Reply { status: response.status(), body }))
            });
            let waited = busy_since.map(|since| since.elapsed()).unwrap_or_default();
            let is_lost = match &outcome {
                Ok((Some(wait), _)) if waited + *wait <= LONGEST_WAIT => {
                    if busy_since.is_none() {
                        report.notice(&format!(
                            "{self} is busy; trying again in {} s, and then as it asks",
                            wait.as_secs()
                        ));
                        busy_since = Some(Instant::now());
                    }
                    self.is_known.store(true, Ordering::Relaxed);
                    thread::sleep(*wait);
                    continue;
                }
                Ok((wait, reply)) => wait.is_none() && is_from_gateway(reply.status),
                Err(_) => true,
            };
            if is_lost {
                losses += 1;
                if losses < MOST_LOSSES && self.is_known.load(Ordering::Relaxed) && self.comes_back(report) {
                    continue;
                }
            } else {
                self.is_known.store(true, Ordering::Relaxed);
            }
            return outcome.map(|(_, reply)| reply).map_err(|cause| self.unreached(cause));
        }
    }

    /// Waits until the server answers a request that costs nothing, or gives it up.
    fn comes_back(&self, report: &dyn Report) -> bool {
        report.notice(&format!("{self} does not answer; waiting for it to come back"));
        let since = Instant::now();
        while since.elapsed() < LONGEST_ABSENCE {
            thread::sleep(PAUSE);
            let probe = self.signed(self.client.get(&self.url("/health")));
            let reply = probe.config().timeout_global(Some(PROBE)).build().call();
            if reply.is_ok_and(|reply| !is_from_gateway(reply.status())) {
                return true;
            }
        }
        self.is_known.store(false, Ordering::Relaxed);
        false
    }

    fn unreached(&self, cause: ureq::Error) -> Error {
        let way = self.client.proxy_variable().map(|name| format!(" through {name}")).unwrap_or_default();
        let what = format!("{self} failed to answer{way}");
        if let Some(trouble) = http::tls_trouble(&cause) {
            return ErrorKind::Network.because(what, trouble).caused_by(cause);
        }
        match cause {
            ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => ErrorKind::Network
                .error(format_args!(
                    "{what}: nothing is listening there; check the address, and that it is running"
                ))
                .caused_by(cause),
            ureq::Error::Io(cause) => ErrorKind::Network.because(what, cause),
            cause => ErrorKind::Network.because(what, cause),
        }
    }
}

impl<'a> Upload<'a> {
    fn form<'p>(&self, audio: Part<'p>) -> Form<'p>
    where
        'a: 'p,
    {
        // The name goes between quotes as it stands, and the server takes what comes before a backslash for a folder.
        let name = self.name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_");
        let form = self.fields.iter().fold(Form::new(), |form, (field, value)| form.text(field, value));
        form.part(self.field, audio.file_name(&name))
    }
}
