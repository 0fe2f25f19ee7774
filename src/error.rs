//! The crate's one error type, grouped by what the caller should do about it.

use std::fmt::Display;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What the caller should do about an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is impossible. Change it.
    Setting,
    /// The recording or reference is missing, unreadable or not what it should be. Supply another.
    Input,
    /// The model's files are damaged or of an unsupported kind. Fetch them again or name another.
    Model,
    /// The server answered that it will not give the file (401, 403 or 404). Trying again will not help.
    Refused,
    /// A download did not finish, or a port or a broker could not be had. Try again.
    Network,
    /// ONNX Runtime or the device failed. `transcribe doctor` says why.
    Runtime,
    /// The work does not fit in memory. Free some or raise the budget.
    Memory,
    /// A file could not be written or read back. Check the disk and its permissions.
    Storage,
    /// The work was told to stop. Nothing is wrong with it.
    Interrupted,
}

/// Another library's failure, or an earlier one of ours.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A failure, as one line that names the culprit and, where there is one, the cure.
///
/// The line is whole by itself, its cause's words included. [`source`](std::error::Error::source) gives that
/// cause as a value, for a program to look into.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    #[source]
    cause: Option<Cause>,
}

// A boxed cause would take these two away from callers. It is only ever read, so a panic cannot leave it half changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

impl Error {
    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same error, with `cause` as its source. The message stays as it is.
    pub(crate) fn caused_by(self, cause: impl Into<Cause>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// "`what`: this error", of the same kind.
    pub(crate) fn within(self, what: impl Display) -> Self {
        self.kind.because(what, self)
    }

    /// The same words, as an error of another kind.
    pub(crate) fn blaming(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// "This error; `cure`", of the same kind.
    pub(crate) fn advising(self, cure: impl Display) -> Self {
        self.kind.error(format_args!("{self}; {cure}")).caused_by(self)
    }
}

impl ErrorKind {
    /// An error of this kind. Line breaks, which other libraries' messages hold, become spaces.
    pub(crate) fn error(self, message: impl Display) -> Error {
        let message = message.to_string();
        let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        Error { kind: self, message: lines.join(" "), cause: None }
    }

    /// An error of this kind that reads "`what`: `cause`" and keeps the cause.
    pub(crate) fn because(self, what: impl Display, cause: impl Into<Cause>) -> Error {
        let cause = cause.into();
        self.error(format_args!("{what}: {cause}")).caused_by(cause)
    }
}

/// Turns another library's failure into ours.
pub(crate) trait Context<T> {
    /// Fails with "`what`: cause".
    fn context(self, kind: ErrorKind, what: impl Display) -> Result<T>;
}

impl<T, E: Into<Cause>> Context<T> for std::result::Result<T, E> {
    fn context(self, kind: ErrorKind, what: impl Display) -> Result<T> {
        self.map_err(|cause| kind.because(what, cause))
    }
}

/// For `map_err`: a failure to write `path`.
pub(crate) fn cannot_write(path: &std::path::Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| ErrorKind::Storage.because(format_args!("cannot write {}", path.display()), cause)
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn the_cause_outlasts_every_rewording() {
        let full = Err::<(), _>(io::Error::new(io::ErrorKind::StorageFull, "no\nroom"));
        let error = full.context(ErrorKind::Storage, "cannot write a").unwrap_err();
        let error = error.within("talk.mp3").advising("free some");
        assert_eq!(error.to_string(), "talk.mp3: cannot write a: no room; free some");
        assert_eq!(error.kind(), ErrorKind::Storage);
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap();
        assert_eq!(root.downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::StorageFull);
    }
}
