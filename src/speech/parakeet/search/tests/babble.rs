//! The revisions on a model whose logits are noise, as on sound that is no speech.

use std::cell::Cell;

use proptest::prelude::*;

use crate::error::Result;
use crate::language::Language;
use crate::speech::model::Encoded;
use crate::speech::parakeet::search::{Pieces, Rules, Transducer, decode};
use crate::speech::parakeet::vocabulary::Vocabulary;
use crate::speech::terms::Terms;
use crate::speech::window::Hints;
use crate::testing::{noise, seeded};

const PIECES: [&str; 8] = ["▁the", "▁and", "▁el", "▁Que", "▁это", "▁", "s", "."];
const DURATIONS: [usize; 3] = [0, 1, 4];
const FRAMES: usize = 40;
/// A greedy pass asks under 200.
const MOST_QUESTIONS: usize = 100_000;

/// Its state is its last piece.
struct Babbler {
    seed: u64,
    /// Added to the noise: for each piece, blank and each duration.
    leanings: Vec<f32>,
    questions: Cell<usize>,
}

impl Transducer for Babbler {
    type State = usize;

    fn start(&self) -> Result<usize> {
        Ok(PIECES.len())
    }

    fn advance(&self, steps: &[(&usize, usize)]) -> Result<Vec<usize>> {
        Ok(steps.iter().map(|&(_, token)| token).collect())
    }

    fn joint(&self, at: &[(&usize, &[f32])]) -> Result<Vec<f32>> {
        self.questions.set(self.questions.get() + at.len());
        assert!(self.questions.get() < MOST_QUESTIONS, "the search does not end");
        let row = |&(&last, frame): &(&usize, &[f32])| {
            let noise = noise(self.seed + 16 * frame[0] as u64 + last as u64, self.leanings.len());
            noise.into_iter().zip(&self.leanings).map(|(noise, leaning)| noise + leaning)
        };
        Ok(at.iter().flat_map(row).collect())
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_search_ends_whatever_the_model_says(
        seed in 1..1_000_000_u64,
        leanings in prop::collection::vec(0.0..3.0_f32, PIECES.len() + 1 + DURATIONS.len()),
    ) {
        let model = Babbler { seed, leanings, questions: Cell::new(0) };
        let blank = PIECES.len();
        let rules = Rules { vocab: blank + 1, blank, durations: DURATIONS.into(), max_symbols: 3 };
        let pieces = Pieces::new(&Vocabulary::new(PIECES.map(String::from).into()));
        let window = Encoded { frames: FRAMES, hidden: Vec::new(), head: (0..FRAMES).map(|at| at as f32).collect() };
        let terms = Terms::new(&["Ques".into(), "el Que".into()]).unwrap();
        let hints = Hints { terms, language: Language::parse("es") };
        let tokens = decode(&model, &rules, &pieces, &[window], &[&hints]).unwrap();
        prop_assert!(tokens[0].iter().all(|token| token.frame < FRAMES));
    }
}
