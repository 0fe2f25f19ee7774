//! All that is kept of a recording for telling its speakers apart.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::embedding::Embedding;
use super::frame;

/// At most 2.5 s in which the same person speaks, or the same two.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(super) frames: Range<usize>,
    pub(super) is_overlap: bool,
    pub(super) join: Join,
    /// None if it is too short for one.
    pub(super) embedding: Option<Embedding>,
}

/// How a piece follows the one before.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Join {
    /// After a pause, an overlap or a change of speaker.
    Fresh,
    /// It was cut from that one only for its length.
    Continued,
}

impl Piece {
    pub(super) fn seconds(&self) -> f32 {
        frame::seconds(self.frames.len())
    }
}
