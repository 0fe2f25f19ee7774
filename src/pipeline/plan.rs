//! The settings of a run.

use crate::error::{ErrorKind, Result};

/// How a recording is sliced and put together again. Lengths are in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Plan {
    /// The longest window that the model is given, overlap included.
    pub slice: f64,
    /// How much neighbouring slices share. With 0 they meet in hard cuts.
    pub overlap: f64,
    pub cut: CutAt,
    /// Whether speech that gave no words is transcribed again. It is listed either way.
    pub retry: bool,
    /// Whether the model knows several languages, so that a doubtful passage is worth hearing again alone.
    pub multilingual: bool,
    /// For benchmarks: a shorter first slice, which moves every later cut.
    pub first_slice: Option<f64>,
    /// For benchmarks: how overlapping slices are joined.
    pub join: Join,
}

/// Where a slice ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CutAt {
    /// At its full length.
    Fixed,
    /// At the last pause before its full length.
    Pause,
}

/// How the words of two overlapping slices become one sequence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Join {
    /// At a word that both heard.
    SharedWord,
    /// At the overlap's middle, whatever is being said: the baseline to compare with.
    Midpoint,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            slice: Self::LONGEST_SLICE,
            overlap: 4.0,
            cut: CutAt::Fixed,
            retry: true,
            multilingual: false,
            first_slice: None,
            join: Join::SharedWord,
        }
    }
}

impl Plan {
    pub const SHORTEST_SLICE: f64 = 1.0;
    pub const LONGEST_SLICE: f64 = 120.0;
    /// Dropouts are rare in windows this short.
    pub(super) const LONGEST_RETRY: f64 = 30.0;

    /// Refuses settings that cannot work.
    pub fn validate(&self) -> Result<()> {
        let Self { slice, overlap, .. } = *self;
        let (shortest, longest) = (Self::SHORTEST_SLICE, Self::LONGEST_SLICE);
        let refuse = |line: String| Err(ErrorKind::Setting.error(line));
        if !(shortest..=longest).contains(&slice) {
            return refuse(format!("--slice must be from {shortest} to {longest} seconds, not {slice}"));
        }
        if !(0.0..slice).contains(&overlap) {
            return refuse(format!(
                "--overlap must be at least 0 and less than the slice of {slice} seconds, not {overlap}"
            ));
        }
        match self.first_slice {
            Some(first) if !(shortest..=slice).contains(&first) || first <= self.usable_overlap() => {
                refuse(format!(
                    "the first slice must be from {shortest} to {slice} seconds and longer than the overlap, \
                     not {first}"
                ))
            }
            _ => Ok(()),
        }
    }

    /// The plan with slices of at most `longest` seconds.
    pub fn within(self, longest: f64) -> Self {
        let overlap =
            if longest < self.slice.floor() { self.overlap.min(longest / 2.0) } else { self.overlap };
        Self { slice: self.slice.min(longest), overlap, ..self }
    }

    /// The longest window in which anything is heard a second time.
    pub(super) fn longest_retry(&self) -> f64 {
        Self::LONGEST_RETRY.min(self.slice * 0.75)
    }

    /// The overlap, held to half a slice. Beyond that a third slice would hear the same audio, and the work
    /// would grow without limit as the overlap neared the slice.
    pub(super) fn usable_overlap(&self) -> f64 {
        self.overlap.min(self.slice / 2.0)
    }
}
