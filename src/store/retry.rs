//! When a request that failed is made again, and what is said when it is given up.

use std::time::{Duration, Instant};

use ureq::http::{StatusCode, Uri};

use crate::error::{Cause, Error, ErrorKind, Result};
use crate::report::Report;
use crate::{http, interrupt};

/// Tries in a row that may bring no new byte.
pub(super) const TRIES: u32 = 4;
/// The pause after the first such try. It doubles.
const PAUSE: Duration = Duration::from_millis(if cfg!(test) { 20 } else { 500 });
/// How many times as long it is after a 429 that states no wait.
const LIMITED: u32 = 10;
/// The longest wait that a server may ask for. The hub counts requests over five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Why one try ended.
pub(super) enum Failure {
    /// Another try may do better.
    Transient(Cause),
    /// The server wants fewer requests, and may have said how long to wait.
    Busy {
        status: StatusCode,
        wait: Option<Duration>,
    },
    Final(Error),
}

/// The cause of a download that was given up because the server kept it waiting.
#[derive(Debug, thiserror::Error)]
#[error("the server is limiting requests ({0})")]
pub(super) struct Limited(StatusCode);

impl Failure {
    /// Tells the client's errors that may pass from those that will not. `proxy` is the variable that named one.
    pub fn of(url: &str, cause: ureq::Error, proxy: Option<&str>) -> Self {
        if let Some(trouble) = http::tls_trouble(&cause) {
            return Self::Final(cannot_fetch(ErrorKind::Network, url, trouble).caused_by(cause));
        }
        let transient = |cause: Cause| match proxy {
            Some(name) => {
                Self::Transient(ErrorKind::Network.because(format!("through {name}"), cause).into())
            }
            None => Self::Transient(cause),
        };
        match cause {
            ureq::Error::Io(inner) => transient(inner.into()),
            ureq::Error::Timeout(_)
            | ureq::Error::HostNotFound
            | ureq::Error::ConnectionFailed
            | ureq::Error::ConnectProxyFailed(_)
            | ureq::Error::Protocol(_) => transient(cause.into()),
            _ => Self::Final(cannot_fetch(ErrorKind::Network, url, cause)),
        }
    }
}

/// Repeats `attempt` until it succeeds, or until [`TRIES`] in a row make no progress.
///
/// Each attempt writes how many bytes it has reached into its argument. One that gets further than all before it is
/// followed at once by the next and resets the count, so a long download outlasts any number of cuts.
pub(super) fn retry<T>(
    url: &str,
    report: &dyn Report,
    mut attempt: impl FnMut(&mut u64) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let (mut furthest, mut fruitless) = (0, 0);
    loop {
        let mut reached = 0;
        let failure = match attempt(&mut reached) {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        let has_advanced = reached > furthest;
        (furthest, fruitless) = if has_advanced { (reached, 0) } else { (furthest, fruitless + 1) };
        let pause = if has_advanced { Duration::ZERO } else { PAUSE * (1 << (fruitless - 1)) };
        match failure {
            Failure::Final(error) => return Err(error),
            Failure::Transient(cause) if fruitless == TRIES => {
                let error = cannot_fetch(ErrorKind::Network, url, cause);
                return Err(error.advising("check the network or the proxy, and run again"));
            }
            Failure::Transient(_) => sleep(pause)?,
            Failure::Busy { status, wait } if fruitless == TRIES || wait > Some(LONGEST_WAIT) => {
                let when = wait.map_or("later".to_owned(), |wait| format!("in {} s", wait.as_secs()));
                let error = cannot_fetch(ErrorKind::Network, url, Limited(status));
                return Err(error.advising(format_args!("run again {when}")));
            }
            Failure::Busy { status, wait } => {
                let wait = wait.unwrap_or(pause * LIMITED);
                report.notice(&format!("{}; waiting {} s", Limited(status), wait.as_secs()));
                sleep(wait)?;
            }
        }
    }
}

/// Ends early if the work is interrupted.
fn sleep(time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        interrupt::check()?;
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}

pub(super) fn cannot_fetch(kind: ErrorKind, url: &str, cause: impl Into<Cause>) -> Error {
    // A mirror's address may hold `user:password@`, which does not belong in a log.
    let credentials = url.parse::<Uri>().ok().and_then(|uri| {
        uri.authority()?.as_str().rsplit_once('@').map(|(credentials, _)| format!("{credentials}@"))
    });
    let url = credentials.map_or(url.to_owned(), |credentials| url.replacen(&credentials, "", 1));
    kind.because(format_args!("cannot fetch {url}"), cause)
}
