//! How many people a recording is said to have.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};

/// A known number of speakers, or a range. It is parsed from `N` or `MIN-MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SpeakerCount {
    pub(crate) least: usize,
    pub(crate) most: usize,
}

impl SpeakerCount {
    /// The largest number that can be asked for.
    pub(crate) const MOST: usize = 1000;
    /// What holds when nothing is known.
    pub(crate) const ANY: Self = Self { least: 1, most: Self::MOST };

    /// From `least` to `most` speakers, both included. Fails unless `1 <= least <= most <= 1000`.
    pub fn new(least: usize, most: usize) -> Result<Self> {
        if ![least, most].iter().all(|count| (1..=Self::MOST).contains(count)) {
            return Err(Self::refusal());
        }
        if least > most {
            return Err(ErrorKind::Setting
                .error(format_args!("there cannot be at least {least} speakers and at most {most}")));
        }
        Ok(Self { least, most })
    }

    fn refusal() -> Error {
        ErrorKind::Setting
            .error(format_args!("speakers must be a number from 1 to {}, or a range such as 2-5", Self::MOST))
    }
}

impl FromStr for SpeakerCount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (least, most) = text.split_once(['-', '–']).unwrap_or((text, text));
        let number = |text: &str| text.trim().parse().map_err(|_| Self::refusal());
        Self::new(number(least)?, number(most)?)
    }
}

impl fmt::Display for SpeakerCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { least, most } = self;
        if least == most { write!(f, "{least}") } else { write!(f, "{least}-{most}") }
    }
}

impl TryFrom<String> for SpeakerCount {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<SpeakerCount> for String {
    fn from(count: SpeakerCount) -> String {
        count.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_read_as_it_is_typed_and_an_impossible_one_is_refused() {
        for (text, least, most) in [("3", 3, 3), (" 2 - 5 ", 2, 5), ("2–5", 2, 5), ("1-1000", 1, 1000)] {
            let count: SpeakerCount = text.parse().unwrap();
            assert_eq!(count, SpeakerCount { least, most });
            assert_eq!(serde_json::from_value::<SpeakerCount>(serde_json::json!(count)).unwrap(), count);
        }
        for bad in ["", "0", "-2", "0-3", "two", "2.5", "1001", "1-2-3"] {
            assert!(bad.parse::<SpeakerCount>().unwrap_err().to_string().contains("from 1 to 1000"), "{bad}");
        }
        assert!("5-2".parse::<SpeakerCount>().unwrap_err().to_string().contains("at least 5"));
    }
}
