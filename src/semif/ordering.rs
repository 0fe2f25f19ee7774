//! The orders in which options are shown, to which models are sensitive.

use std::str::FromStr;

use super::{excerpt, invalid};
use crate::error::{Error, Result};

/// The most options whose every order may be asked for.
const MOST_PERMUTED: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Orderings {
    /// Each option comes first once.
    Rotations,
    All,
}

impl FromStr for Orderings {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "rotations" => Ok(Self::Rotations),
            "all" => Ok(Self::All),
            _ => Err(invalid(format_args!("`orderings` must be rotations or all, not {}", excerpt(text)))),
        }
    }
}

impl Orderings {
    pub(super) fn validate(self, options: usize) -> Result<()> {
        if self == Self::All && options > MOST_PERMUTED {
            return Err(invalid(format_args!(
                "the orderings `all` take at most {MOST_PERMUTED} options, not {options}: use `rotations`"
            )));
        }
        Ok(())
    }

    /// Lists of option indices. Permutations come in lexicographic order.
    pub(super) fn orders(self, count: usize) -> Vec<Vec<usize>> {
        let longer = |order: &Vec<usize>| -> Vec<_> {
            (0..count)
                .filter(|next| !order.contains(next))
                .map(|next| [order, &[next][..]].concat())
                .collect()
        };
        match self {
            Self::Rotations => (0..count).map(|first| (first..count).chain(0..first).collect()).collect(),
            Self::All => (0..count).fold(vec![vec![]], |orders, _| orders.iter().flat_map(longer).collect()),
        }
    }
}
