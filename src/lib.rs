//! Whole, timed transcripts of long recordings.

mod atomic;
mod audio;
mod budget;
mod cli;
mod device;
mod digest;
mod error;
mod eval;
mod fleet;
mod http;
mod interrupt;
mod jobs;
mod lock;
mod nn;
mod ort;
mod pipeline;
mod recognizer;
mod report;
mod semif;
mod server;
mod speech;
mod store;
#[cfg(test)]
mod testing;
mod text;
mod transcriber;
mod transcript;
mod weights;

#[doc(hidden)]
pub use cli::main;
pub use device::DeviceChoice;
pub use error::{Error, ErrorKind, Result};
pub use pipeline::CutAt;
pub use report::{Quiet, Report};
pub use speech::engine::Precision;
pub use transcriber::{Options, Transcriber};
pub use transcript::{Cut, Format, Gap, Handover, Retry, Segment, Transcript, Word};
