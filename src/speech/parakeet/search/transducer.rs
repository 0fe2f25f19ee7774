//! The model as a search sees it.

use super::answer::{Answer, Rules};
use super::path::Step;
use super::pieces::Pieces;
use crate::error::{ErrorKind, Result};

/// A predictor and a joint network. Neither is ever called with an empty list.
pub(in crate::speech::parakeet) trait Transducer {
    /// The predictor after some tokens. Clones are cheap.
    type State: Clone;

    /// The predictor before any token.
    fn start(&self) -> Result<Self::State>;

    /// Each state after one more token, which is never blank.
    fn advance(&self, steps: &[(&Self::State, usize)]) -> Result<Vec<Self::State>>;

    /// `[at.len(), vocab + durations]` logits, for each state on its encoder frame.
    fn joint(&self, at: &[(&Self::State, &[f32])]) -> Result<Vec<f32>>;
}

/// All that the passes share. Each adds its own methods.
pub(super) struct Search<'a, M: Transducer> {
    pub model: &'a M,
    pub rules: &'a Rules,
    pub pieces: &'a Pieces,
    pub start: M::State,
}

impl<'a, M: Transducer> Search<'a, M> {
    pub fn new(model: &'a M, rules: &'a Rules, pieces: &'a Pieces) -> Result<Self> {
        Ok(Self { model, rules, pieces, start: model.start()? })
    }

    /// What the model makes of each state on its frame.
    pub fn ask(&self, at: &[(&M::State, &[f32])]) -> Result<Vec<Answer>> {
        if at.is_empty() {
            return Ok(Vec::new());
        }
        let (logits, width) = (self.model.joint(at)?, self.rules.vocab + self.rules.durations.len());
        if logits.len() != at.len() * width {
            return Err(ErrorKind::Model.error(format_args!(
                "the joint network gives {} logits a step where the vocabulary and durations make {width}",
                logits.len() / at.len()
            )));
        }
        logits.chunks_exact(width).map(|row| Answer::new(row, self.rules)).collect()
    }

    pub fn ask_one(&self, state: &M::State, frame: &[f32]) -> Result<Answer> {
        Ok(self.ask(&[(state, frame)])?.swap_remove(0))
    }

    /// What the steps spell, in lower case.
    pub fn text(&self, steps: &[Step<M::State>]) -> String {
        steps.iter().map(|step| &*self.pieces.get(step.token.id).text).collect()
    }

    /// The steps of each word.
    pub fn words<'s>(&self, steps: &'s [Step<M::State>]) -> impl Iterator<Item = &'s [Step<M::State>]> {
        steps.chunk_by(|_, next| !self.pieces.get(next.token.id).begins_word())
    }

    /// Gives each predictor the token that it has yet to be fed, if there is one.
    pub fn feed<'s>(
        &self,
        predictors: impl Iterator<Item = (&'s mut M::State, &'s mut Option<usize>)>,
    ) -> Result<()>
    where
        M::State: 's,
    {
        let unfed: Vec<_> = predictors.filter_map(|(state, token)| Some((state, token.take()?))).collect();
        if unfed.is_empty() {
            return Ok(());
        }
        let steps: Vec<_> = unfed.iter().map(|(state, token)| (&**state, *token)).collect();
        let fed = self.model.advance(&steps)?;
        for ((state, _), fed) in unfed.into_iter().zip(fed) {
            *state = fed;
        }
        Ok(())
    }
}
