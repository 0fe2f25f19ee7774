//! All that is kept of a recording for telling its speakers apart.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::embedding::{Embedding, Packed};
use super::frame;

/// At most 2.5 s in which one person was heard to speak, or two.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(super) frames: Range<usize>,
    pub(super) is_overlap: bool,
    pub(super) join: Join,
    /// That of the whole, unless it is too short for one, and then those of its equal parts, if it is long.
    pub(super) embeddings: Vec<Packed>,
}

pub(super) struct Part<'a> {
    pub frames: Range<usize>,
    pub join: Join,
    pub embedding: Option<&'a Packed>,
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

    pub(super) fn embedding(&self) -> Option<Embedding> {
        self.embeddings.first().map(Packed::unpacked)
    }

    /// Its parts, or itself as the only one. They are noisier than the whole, but show a change of speaker that the
    /// segmentation missed.
    pub(super) fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let own = self.embeddings.get(1..).filter(|parts| !parts.is_empty()).unwrap_or(&self.embeddings);
        frame::divided(self.frames.clone(), own.len().max(1)).enumerate().map(move |(index, frames)| Part {
            frames,
            join: if index == 0 { self.join } else { Join::Continued },
            embedding: own.get(index),
        })
    }
}
