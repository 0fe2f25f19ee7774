//! Who speaks when.
//!
//! A `stretch` of audio goes through the `observer`, whose `segmentation` cuts its speech into pieces and whose
//! `embedding` describes each piece's voice. Only the pieces are kept. At the end the `census` finds the speakers among
//! them, and the `diarization` has each one's `activity`, from which the `words` get their `labels`.

mod activity;
mod census;
mod channels;
mod cluster;
mod count;
mod diarization;
mod embedding;
mod frame;
mod labels;
mod models;
mod naming;
mod observer;
mod piece;
mod segmentation;
mod sparing;
mod stretch;
#[cfg(test)]
mod tests;
mod viterbi;
mod voice;
mod words;

pub(crate) use self::cluster::Cluster;
pub use self::count::SpeakerCount;
pub(crate) use self::diarization::Diarization;
pub(crate) use self::labels::label_parts;
pub(crate) use self::models::SpeakerModels;
pub(crate) use self::naming::{Known, Roll, voice_print};
pub(crate) use self::observer::Observer;
pub(crate) use self::piece::Piece;
pub(crate) use self::stretch::{Cutter, Stretch};
pub use self::voice::Voice;
