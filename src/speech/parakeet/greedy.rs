//! Greedy decoding for TDT and RNN-T, several windows in step.

use crate::error::{ErrorKind, Result};
use crate::speech::token::{Token, most_likely, probability};

/// A predictor and a joint network over some windows' encoder output. Predictors start from a zero state.
pub(crate) trait Transducer {
    /// Feeds a real token (or blank, at the start) to each listed `(window, token)`'s predictor.
    fn advance(&mut self, steps: &[(usize, usize)]) -> Result<()>;

    /// `[at.len(), vocab + durations]` logits for each `(window, frame)`, with that window's current
    /// predictor output.
    fn joint(&mut self, at: &[(usize, usize)]) -> Result<Vec<f32>>;
}

/// What a model's logits mean.
#[derive(Debug, Clone)]
pub(crate) struct Rules {
    /// Blank included.
    pub vocab: usize,
    pub blank: usize,
    /// The frames that each logit after the vocabulary stands for. Empty for RNN-T.
    pub durations: Vec<usize>,
    /// The most tokens on one frame.
    pub max_symbols: usize,
}

/// The tokens of each window, given how many encoder frames each has.
///
/// The model is never called with an empty list, and its lists are in window order.
pub(crate) fn decode(
    model: &mut impl Transducer,
    frames: &[usize],
    rules: &Rules,
) -> Result<Vec<Vec<Token>>> {
    let width = rules.vocab + rules.durations.len();
    let mut tokens: Vec<Vec<Token>> = vec![Vec::new(); frames.len()];
    let mut at: Vec<_> = (0..frames.len()).filter(|&window| frames[window] > 0).map(|w| (w, 0)).collect();
    let mut steps: Vec<_> = at.iter().map(|&(window, _)| (window, rules.blank)).collect();
    while !at.is_empty() {
        if !steps.is_empty() {
            model.advance(&steps)?;
            steps.clear();
        }
        let logits = model.joint(&at)?;
        if logits.len() != at.len() * width {
            return Err(ErrorKind::Model.error(format_args!(
                "the joint network gives {} logits a step where the vocabulary and durations make {width}",
                logits.len() / at.len()
            )));
        }
        for ((window, frame), row) in at.iter_mut().zip(logits.chunks_exact(width)) {
            let (pieces, durations) = row.split_at(rules.vocab);
            let id = pick(pieces)?;
            let predicted = if durations.is_empty() { None } else { Some(rules.durations[pick(durations)?]) };
            let mut skip = predicted.unwrap_or(0);
            if id == rules.blank {
                // A blank leaves the predictor as it was, so staying on this frame would repeat it for ever.
                skip = skip.max(1);
            } else {
                let tokens = &mut tokens[*window];
                // RNN-T says only where a token is, so it gets that one frame.
                let (duration, probability) = (predicted.unwrap_or(1), probability(pieces, id));
                tokens.push(Token { id, frame: *frame, duration, probability });
                if tokens.iter().rev().take_while(|token| token.frame == *frame).count() >= rules.max_symbols
                {
                    skip = skip.max(1);
                }
                if *frame + skip < frames[*window] {
                    steps.push((*window, id));
                }
            }
            *frame += skip;
        }
        at.retain(|&(window, frame)| frame < frames[window]);
    }
    Ok(tokens)
}

fn pick(logits: &[f32]) -> Result<usize> {
    most_likely(logits)
        .ok_or_else(|| ErrorKind::Runtime.error("the model's output is not finite; try --precision f32"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLANK: usize = 3;

    /// Plays each window's `(token, position of its duration)` in turn and notes how it was called.
    struct Scripted {
        scripts: Vec<Vec<(usize, usize)>>,
        width: usize,
        peak: f32,
        fed: Vec<Vec<usize>>,
        visited: Vec<Vec<usize>>,
    }

    impl Scripted {
        fn new(scripts: &[&[(usize, usize)]], rules: &Rules) -> Scripted {
            Scripted {
                scripts: scripts.iter().map(|script| script.to_vec()).collect(),
                width: rules.vocab + rules.durations.len(),
                peak: 3_f32.ln(),
                fed: vec![Vec::new(); scripts.len()],
                visited: vec![Vec::new(); scripts.len()],
            }
        }
    }

    impl Transducer for Scripted {
        fn advance(&mut self, steps: &[(usize, usize)]) -> Result<()> {
            assert!(!steps.is_empty());
            steps.iter().for_each(|&(window, token)| self.fed[window].push(token));
            Ok(())
        }

        fn joint(&mut self, at: &[(usize, usize)]) -> Result<Vec<f32>> {
            let mut logits = vec![0.0; at.len() * self.width];
            for (&(window, frame), row) in at.iter().zip(logits.chunks_mut(self.width)) {
                let (token, duration) = self.scripts[window][self.visited[window].len()];
                self.visited[window].push(frame);
                row[token] = self.peak;
                if let Some(logit) = row.get_mut(BLANK + 1 + duration) {
                    *logit = 9.0;
                }
            }
            Ok(logits)
        }
    }

    fn rules(durations: &[usize]) -> Rules {
        Rules { vocab: BLANK + 1, blank: BLANK, durations: durations.to_vec(), max_symbols: 3 }
    }

    fn placed(tokens: &[Token]) -> Vec<(usize, usize, usize)> {
        tokens.iter().map(|token| (token.id, token.frame, token.duration)).collect()
    }

    #[test]
    fn tdt_skips_by_duration_and_feeds_the_predictor_only_real_tokens() {
        let rules = rules(&[0, 1, 4]);
        let mut model = Scripted::new(&[&[(BLANK, 0), (0, 0), (1, 1), (BLANK, 2), (2, 2)]], &rules);
        let tokens = decode(&mut model, &[8], &rules).unwrap();
        assert_eq!(placed(&tokens[0]), [(0, 1, 0), (1, 1, 1), (2, 6, 4)]);
        assert_eq!(model.visited[0], [0, 1, 1, 2, 6]);
        assert_eq!(model.fed[0], [BLANK, 0, 1]);
        // The durations' logits take no share of the probability.
        assert!((tokens[0][0].probability - 0.5).abs() < 1e-6);
    }

    #[test]
    fn a_frame_holds_at_most_max_symbols() {
        let cases: [(&[_], &[_], &[_]); 4] = [
            (&[0, 1, 2], &[(0, 0); 9], &[0, 0, 0, 1, 1, 1, 2, 2, 2]),
            (&[0, 1, 2], &[(0, 0), (0, 0), (0, 2), (BLANK, 0)], &[0, 0, 0, 2]),
            (&[0, 1, 2], &[(0, 0), (0, 0), (BLANK, 0), (0, 0), (0, 0), (0, 2)], &[0, 0, 0, 1, 1, 1]),
            (&[], &[(0, 0); 9], &[0, 0, 0, 1, 1, 1, 2, 2, 2]),
        ];
        for (durations, script, visited) in cases {
            let rules = rules(durations);
            let mut model = Scripted::new(&[script], &rules);
            decode(&mut model, &[3], &rules).unwrap();
            assert_eq!(model.visited[0], visited, "{script:?}");
        }
    }

    #[test]
    fn rnnt_windows_of_different_lengths_do_not_disturb_each_other() {
        let rules = rules(&[]);
        let long = [(BLANK, 0), (0, 0), (1, 0), (BLANK, 0), (BLANK, 0)];
        let mut model = Scripted::new(&[&[(2, 0), (BLANK, 0)], &[], &long], &rules);
        let tokens = decode(&mut model, &[1, 0, 3], &rules).unwrap();
        let tokens: Vec<_> = tokens.iter().map(|tokens| placed(tokens)).collect();
        assert_eq!(tokens, [vec![(2, 0, 1)], vec![], vec![(0, 1, 1), (1, 1, 1)]]);
        assert_eq!(model.fed, [vec![BLANK, 2], vec![], vec![BLANK, 0, 1]]);
    }

    #[test]
    fn bad_logits_are_an_error() {
        let rules = rules(&[0, 1]);
        let mut model = Scripted { peak: f32::NAN, ..Scripted::new(&[&[(0, 0)]], &rules) };
        assert!(decode(&mut model, &[1], &rules).unwrap_err().to_string().contains("not finite"));
        let mut model = Scripted { width: 5, ..Scripted::new(&[&[(0, 0)]], &rules) };
        assert!(decode(&mut model, &[1], &rules).unwrap_err().to_string().contains("gives 5 logits"));
    }
}
