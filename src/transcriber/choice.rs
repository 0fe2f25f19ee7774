//! Which tracks and channels of a file are transcribed.

use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};

/// What is done with a track's channels. It is parsed from `mix`, `split` or a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChannelChoice {
    /// They are heard together.
    #[default]
    Mix,
    /// Each is transcribed alone, and is the speaker of its words.
    Split,
    /// Only this one is heard. The first is 1.
    Only(NonZeroUsize),
}

/// Which of a file's audio tracks is transcribed. It is parsed from `auto`, `all` or a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TrackChoice {
    /// The file's default.
    #[default]
    Auto,
    /// Each is transcribed alone, and is the speaker of its words.
    All,
    /// Only this one. The first audio track is 1.
    Only(NonZeroUsize),
}

impl FromStr for ChannelChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match &*text.trim().to_ascii_lowercase() {
            "mix" => Ok(Self::Mix),
            "split" => Ok(Self::Split),
            number => (number.parse().map(Self::Only))
                .map_err(|_| ErrorKind::Setting.error("channels must be mix, split or a number from 1")),
        }
    }
}

impl FromStr for TrackChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match &*text.trim().to_ascii_lowercase() {
            "auto" => Ok(Self::Auto),
            "all" => Ok(Self::All),
            number => (number.parse().map(Self::Only))
                .map_err(|_| ErrorKind::Setting.error("track must be auto, all or a number from 1")),
        }
    }
}

impl ChannelChoice {
    /// How it goes into a digest. The default adds nothing.
    pub(super) fn key(self) -> Option<String> {
        match self {
            Self::Mix => None,
            Self::Split => Some("channels split".to_owned()),
            Self::Only(number) => Some(format!("channel {number}")),
        }
    }
}

impl TrackChoice {
    /// How it goes into a digest. The default adds nothing.
    pub(super) fn key(self) -> Option<String> {
        match self {
            Self::Auto => None,
            Self::All => Some("track all".to_owned()),
            Self::Only(number) => Some(format!("track {number}")),
        }
    }
}
