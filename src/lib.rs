//! Whole, timed transcripts of long recordings.

mod audio;
mod benchmark;
mod budget;
mod cli;
mod error;
mod eval;
mod interrupt;
mod jobs;
mod lock;
mod pipeline;
mod report;
mod runtime;
mod semif;
mod server;
mod speech;
#[cfg(test)]
mod testing;
mod transcriber;
mod transcript;
mod worker;

#[doc(hidden)]
pub use cli::main;
pub use error::{Error, ErrorKind, Result};
pub use pipeline::CutAt;
pub use report::{Quiet, Report};
pub use runtime::device::DeviceChoice;
pub use speech::engine::Precision;
pub use transcriber::{Options, Transcriber};
pub use transcript::{Cut, Format, Gap, Handover, Retry, Segment, Transcript, Word};
