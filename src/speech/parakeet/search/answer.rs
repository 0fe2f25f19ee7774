//! The joint network's output, and what it means.

use std::cell::OnceCell;

use crate::error::{ErrorKind, Result};
use crate::speech::token::{Token, log_sum_exp, most_likely};

/// What a model's logits mean.
#[derive(Debug, Clone)]
pub(in crate::speech::parakeet) struct Rules {
    /// Blank included.
    pub vocab: usize,
    pub blank: usize,
    /// The frames that each logit after the vocabulary stands for. Empty for RNN-T.
    pub durations: Vec<usize>,
    /// The most tokens on one frame.
    pub max_symbols: usize,
}

/// The joint network's output for one state on one frame.
pub(super) struct Answer {
    /// One for each piece, and blank.
    pub logits: Vec<f32>,
    pub best: usize,
    /// The frames to move on by. `None` for RNN-T.
    pub duration: Option<usize>,
    log_total: OnceCell<f32>,
}

impl Answer {
    pub fn new(row: &[f32], rules: &Rules) -> Result<Self> {
        let pick = |logits| {
            most_likely(logits).ok_or_else(|| {
                ErrorKind::Runtime.error("the model's output is not finite; try --precision f32")
            })
        };
        let (logits, durations) = row.split_at(rules.vocab);
        let duration = if durations.is_empty() { None } else { Some(rules.durations[pick(durations)?]) };
        Ok(Self { best: pick(logits)?, logits: logits.to_vec(), duration, log_total: OnceCell::new() })
    }

    /// What to take from a logit to have its log-probability.
    pub fn log_total(&self) -> f32 {
        *self.log_total.get_or_init(|| log_sum_exp(&self.logits, self.best))
    }

    /// By how much `id`'s logit trails the best.
    pub fn margin(&self, id: usize) -> f32 {
        self.logits[self.best] - self.logits[id]
    }

    /// The pieces whose [`margin`](Self::margin) is at most `most`, and blank if its is.
    pub fn within(&self, most: f32) -> impl Iterator<Item = usize> {
        let least = self.logits[self.best] - most;
        self.logits.iter().enumerate().filter(move |&(_, &logit)| logit >= least).map(|(id, _)| id)
    }

    /// The likeliest of `ids`.
    pub fn best_of(&self, ids: impl Iterator<Item = usize>) -> Option<usize> {
        ids.max_by(|&a, &b| self.logits[a].total_cmp(&self.logits[b]))
    }

    /// `id` as a token on `frame`. Its probability is the model's own, whatever made the search choose it.
    pub fn token(&self, id: usize, frame: usize) -> Token {
        // RNN-T says only where a token is, so it gets that one frame.
        let (duration, probability) =
            (self.duration.unwrap_or(1), (self.logits[id] - self.log_total()).exp());
        Token { id, frame, duration, probability }
    }

    /// The frames to move on by after a blank, which leaves the predictor as it was and would repeat for ever.
    pub fn skip_after_blank(&self) -> usize {
        self.duration.unwrap_or(0).max(1)
    }
}
