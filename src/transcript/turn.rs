//! Who spoke when.

use serde::{Deserialize, Serialize};

use super::clock::rounded;

/// A stretch in which one person speaks. Those of different people may overlap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// Where it begins.
    #[serde(serialize_with = "rounded")]
    pub start: f64,
    /// Where it ends.
    #[serde(serialize_with = "rounded")]
    pub end: f64,
    /// As on their words.
    pub speaker: String,
}
