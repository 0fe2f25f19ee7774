//! Greedy CTC decoding.

use super::token::{Token, most_likely, probability};

/// `[frames, vocab]` logits or log-probabilities -> tokens.
///
/// A run of frames with the same winner is one token, as probable as its best frame. A frame that is not
/// finite counts as blank, so a caller that can do better than that checks first.
pub(crate) fn decode(logits: &[f32], vocab: usize, blank: usize) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (frame, row) in logits.chunks_exact(vocab).enumerate() {
        let Some(id) = most_likely(row).filter(|&id| id != blank) else { continue };
        let probability = probability(row, id);
        match tokens.last_mut() {
            Some(last) if last.id == id && last.frame + last.duration == frame => {
                last.duration += 1;
                last.probability = last.probability.max(probability);
            }
            _ => tokens.push(Token { id, frame, duration: 1, probability }),
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_merge_unless_a_blank_parts_them() {
        let logits = [
            [0.1, 0.1, 0.8],
            [0.5, 0.2, 0.3],
            [0.9, 0.05, 0.05],
            [0.1, 0.1, 0.8],
            [0.6, 0.2, 0.2],
            [0.2, 0.7, 0.1],
        ];
        let tokens = decode(logits.map(|row| row.map(f32::ln)).as_flattened(), 3, 2);
        let found: Vec<_> =
            tokens.iter().map(|t| (t.id, t.frame, t.duration, (t.probability * 100.0).round())).collect();
        assert_eq!(found, [(0, 1, 2, 90.0), (0, 4, 1, 60.0), (1, 5, 1, 70.0)]);
        assert_eq!(decode(&[], 3, 2), []);
    }
}
