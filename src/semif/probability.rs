//! From logits to probabilities and a winner.

pub(crate) fn softmax(logits: &[f64], temperature: f64) -> Vec<f64> {
    let most = logits[winner(logits)];
    let weights: Vec<_> = logits.iter().map(|logit| ((logit - most) / temperature).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// The index of the largest; of equals, the first.
pub(crate) fn winner(scores: &[f64]) -> usize {
    (1..scores.len()).fold(0, |best, index| if scores[index] > scores[best] { index } else { best })
}
