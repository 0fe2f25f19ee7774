//! The crate's one error type, grouped by what the caller should do about it.

use std::fmt::Display;
use std::io;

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

/// A failure, as one line that names the culprit and, where there is one, the cure.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl ErrorKind {
    /// An error of this kind. Line breaks, which other libraries' messages hold, become spaces.
    pub(crate) fn error(self, message: impl Display) -> Error {
        let message = message.to_string();
        let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        Error { kind: self, message: lines.join(" ") }
    }
}

/// Turns another library's failure into ours.
pub(crate) trait Context<T> {
    /// Fails with "`what`: cause".
    fn context(self, kind: ErrorKind, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, kind: ErrorKind, what: impl Display) -> Result<T> {
        self.map_err(|cause| kind.error(format_args!("{what}: {cause}")))
    }
}

/// For `map_err`: a failure to write `path`.
pub(crate) fn cannot_write(path: &std::path::Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| ErrorKind::Storage.error(format_args!("cannot write {}: {cause}", path.display()))
}
