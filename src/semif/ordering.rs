//! Averaging over the order of the options, to which models are sensitive.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::calibration::{softmax, winner};
use super::row::Choice;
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

/// What the orderings of one decision say together.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Combined {
    /// In the request's order of options.
    pub probabilities: Vec<f64>,
    pub top: String,
    /// The share of orderings whose own winner is `top`.
    pub agreement: f64,
    /// The largest probability that `top` got, less the smallest.
    pub spread: f64,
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

impl Combined {
    /// From each order and its logits, in that order.
    pub(super) fn new(options: &[Choice], runs: &[(&[usize], &[f64])]) -> Self {
        // A run's log-probabilities are its logits less a constant, which the softmax drops.
        let mut means = vec![0.0; options.len()];
        for (&option, logit) in runs.iter().flat_map(|(order, logits)| order.iter().zip(*logits)) {
            means[option] += logit;
        }
        means.iter_mut().for_each(|sum| *sum /= runs.len() as f64);
        let top = winner(&means);
        let agreeing = runs.iter().filter(|(order, logits)| order[winner(logits)] == top).count();
        let shares = runs.iter().flat_map(|(order, logits)| order.iter().zip(softmax(logits, 1.0)));
        let shares = shares.filter(|&(&option, _)| option == top).map(|(_, share)| share);
        let (least, most) =
            shares.fold((1.0, 0.0), |(least, most), share| (share.min(least), share.max(most)));
        Self {
            probabilities: softmax(&means, 1.0),
            top: options[top].id.clone(),
            agreement: agreeing as f64 / runs.len() as f64,
            spread: most - least,
        }
    }
}
