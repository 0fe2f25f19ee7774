//! Durations, the limit on one frame, and windows in step.

use std::cell::RefCell;

use crate::error::Result;
use crate::speech::model::Encoded;
use crate::speech::parakeet::search::{Rules, Transducer, plain};
use crate::speech::token::Token;

const BLANK: usize = 3;

/// Plays each window's `(token, position of its duration)` in turn and notes how it was called.
struct Scripted {
    scripts: Vec<Vec<(usize, usize)>>,
    width: usize,
    peak: f32,
    /// For each window, the frames that were asked about and the tokens that the predictor had by the last.
    visited: RefCell<Vec<Vec<usize>>>,
    fed: RefCell<Vec<Vec<usize>>>,
}

impl Scripted {
    fn new(scripts: &[&[(usize, usize)]], rules: &Rules) -> Scripted {
        Scripted {
            scripts: scripts.iter().map(|script| script.to_vec()).collect(),
            width: rules.vocab + rules.durations.len(),
            peak: 3_f32.ln(),
            visited: vec![Vec::new(); scripts.len()].into(),
            fed: vec![Vec::new(); scripts.len()].into(),
        }
    }

    /// Each frame holds its window's number and its own.
    fn decode(&self, frames: &[usize], rules: &Rules) -> Result<Vec<Vec<Token>>> {
        let window = |(window, &frames): (usize, &usize)| {
            let head = (0..frames).flat_map(|frame| [window as f32, frame as f32]).collect();
            Encoded { frames, hidden: Vec::new(), head }
        };
        plain(self, rules, &frames.iter().enumerate().map(window).collect::<Vec<_>>())
    }
}

impl Transducer for Scripted {
    type State = Vec<usize>;

    fn start(&self) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    fn advance(&self, steps: &[(&Vec<usize>, usize)]) -> Result<Vec<Vec<usize>>> {
        assert!(!steps.is_empty());
        Ok(steps.iter().map(|&(state, token)| [&state[..], &[token]].concat()).collect())
    }

    fn joint(&self, at: &[(&Vec<usize>, &[f32])]) -> Result<Vec<f32>> {
        let mut logits = vec![0.0; at.len() * self.width];
        for (&(state, frame), row) in at.iter().zip(logits.chunks_mut(self.width)) {
            let (window, mut visited) = (frame[0] as usize, self.visited.borrow_mut());
            let (token, duration) = self.scripts[window][visited[window].len()];
            visited[window].push(frame[1] as usize);
            self.fed.borrow_mut()[window].clone_from(state);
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
    let model = Scripted::new(&[&[(BLANK, 0), (0, 0), (1, 1), (BLANK, 2), (2, 2)]], &rules);
    let tokens = model.decode(&[8], &rules).unwrap();
    assert_eq!(placed(&tokens[0]), [(0, 1, 0), (1, 1, 1), (2, 6, 4)]);
    assert_eq!(model.visited.borrow()[0], [0, 1, 1, 2, 6]);
    assert_eq!(model.fed.borrow()[0], [0, 1]);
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
        let model = Scripted::new(&[script], &rules);
        model.decode(&[3], &rules).unwrap();
        assert_eq!(model.visited.borrow()[0], visited, "{script:?}");
    }
}

#[test]
fn rnnt_windows_of_different_lengths_do_not_disturb_each_other() {
    let rules = rules(&[]);
    let long = [(BLANK, 0), (0, 0), (1, 0), (BLANK, 0), (BLANK, 0)];
    let model = Scripted::new(&[&[(2, 0), (BLANK, 0)], &[], &long], &rules);
    let tokens = model.decode(&[1, 0, 3], &rules).unwrap();
    let tokens: Vec<_> = tokens.iter().map(|tokens| placed(tokens)).collect();
    assert_eq!(tokens, [vec![(2, 0, 1)], vec![], vec![(0, 1, 1), (1, 1, 1)]]);
    assert_eq!(*model.fed.borrow(), [vec![2], vec![], vec![0, 1]]);
}

#[test]
fn bad_logits_are_an_error() {
    let rules = rules(&[0, 1]);
    let model = Scripted { peak: f32::NAN, ..Scripted::new(&[&[(0, 0)]], &rules) };
    assert!(model.decode(&[1], &rules).unwrap_err().to_string().contains("not finite"));
    let model = Scripted { width: 5, ..Scripted::new(&[&[(0, 0)]], &rules) };
    assert!(model.decode(&[1], &rules).unwrap_err().to_string().contains("gives 5 logits"));
}
