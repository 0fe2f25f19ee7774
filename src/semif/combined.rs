//! One answer from a decision's several orderings.

use serde::{Deserialize, Serialize};

use super::probability::{softmax, winner};
use super::row::Choice;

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
