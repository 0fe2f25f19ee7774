//! The tokens found so far, each with the state that it came from, so that decoding can go on from any of them.

use std::ops::Range;

use super::answer::Answer;
use super::pieces::Pieces;
use crate::speech::model::Encoded;
use crate::speech::token::Token;

/// Frames by which two decodings may differ on when a word begins: if they agree on its first piece, and if not.
const SAME_PIECE: usize = 4;
const SAME_WORD: usize = 1;
/// Frames that a revision is decoded past its end, so that its last word is whole.
const OVERRUN: usize = 10;

/// A token, and the predictor that emitted it.
#[derive(Clone)]
pub(super) struct Step<S> {
    pub token: Token,
    pub before: S,
}

/// A decoding of one window.
pub(super) struct Path<'a, S> {
    pub window: &'a Encoded,
    pub steps: Vec<Step<S>>,
    /// The predictor after the last step.
    pub last: S,
}

/// A decoding under way.
pub(super) struct Cursor<'a, S> {
    pub window: &'a Encoded,
    /// Those still to come.
    pub frames: Range<usize>,
    pub steps: Vec<Step<S>>,
    pub state: S,
    /// The token that `state` has yet to be fed.
    pub unfed: Option<usize>,
}

impl<'a, S: Clone> Cursor<'a, S> {
    pub fn over(window: &'a Encoded, state: &S) -> Self {
        Self { window, frames: 0..window.frames, steps: Vec::new(), state: state.clone(), unfed: None }
    }

    /// Emits `id` on the next frame, of which `answer` is what the cursor's state makes.
    pub fn emit(&mut self, id: usize, answer: &Answer, max_symbols: usize) {
        let frame = self.frames.start;
        self.steps.push(Step { token: answer.token(id, frame), before: self.state.clone() });
        self.unfed = Some(id);
        let on_this_frame = self.steps.iter().rev().take_while(|step| step.token.frame == frame).count();
        self.frames.start += answer.duration.unwrap_or(0).max(usize::from(on_this_frame >= max_symbols));
    }

    pub fn into_path(self) -> Path<'a, S> {
        Path { window: self.window, steps: self.steps, last: self.state }
    }
}

impl<'a, S: Clone> Path<'a, S> {
    pub fn into_tokens(self) -> Vec<Token> {
        self.steps.into_iter().map(|step| step.token).collect()
    }

    /// The frame of step `index`. One past the last step, it is the window's end.
    pub fn frame_of(&self, index: usize) -> usize {
        self.steps.get(index).map_or(self.window.frames, |step| step.token.frame)
    }

    /// The first step after `index` that begins a word, or one past the last.
    pub fn next_word(&self, index: usize, pieces: &Pieces) -> usize {
        let begins_word = |&at: &usize| pieces.get(self.steps[at].token.id).begins_word();
        (index + 1..self.steps.len()).find(begins_word).unwrap_or(self.steps.len())
    }

    /// A cursor for another decoding from `frame` up to step `next`, which begins a word.
    pub fn branch(&self, state: &S, frame: usize, next: usize) -> Cursor<'a, S> {
        let end = (self.frame_of(next) + OVERRUN).min(self.window.frames);
        Cursor { frames: frame..end, ..Cursor::over(self.window, state) }
    }

    /// The steps of such a branch that come before step `next`, and its own hearing of that step if it has one.
    pub fn rejoin(&self, branch: Cursor<S>, next: usize, pieces: &Pieces) -> (Vec<Step<S>>, Option<Step<S>>) {
        let mut steps = branch.steps;
        let Some(Step { token: old, .. }) = self.steps.get(next) else { return (steps, None) };
        let is_echo = |new: &Token| {
            pieces.get(new.id).text == pieces.get(old.id).text && new.frame.abs_diff(old.frame) <= SAME_PIECE
        };
        let is_past = |new: &Token| pieces.get(new.id).begins_word() && new.frame + SAME_WORD >= old.frame;
        let end = steps.iter().position(|step| is_echo(&step.token) || is_past(&step.token));
        let echo = steps.split_off(end.unwrap_or(steps.len())).into_iter().next();
        (steps, echo.filter(|step| is_echo(&step.token)))
    }
}

/// The mean probability of the steps' tokens. 0 for none.
pub(super) fn confidence<S>(steps: &[Step<S>]) -> f32 {
    steps.iter().map(|step| step.token.probability).sum::<f32>() / steps.len().max(1) as f32
}
