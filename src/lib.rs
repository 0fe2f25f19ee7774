//! Whole, timed transcripts of long recordings.

mod audio;
mod budget;
mod error;
mod eval;
mod pipeline;
mod report;
mod runtime;
mod speech;
#[cfg(test)]
mod testing;
mod transcript;
