//! Decoding again where the greedy pass gave no words.
//!
//! The start state stalls too. It waits for a word that can open a sentence, so if blank narrowly wins on the first
//! one, it passes over all the rest. Here such a near miss is emitted after all, and kept if confident words follow.
//! So is a word that the predictor would have emitted, had it not closed its sentence.

use std::ops::Range;

use super::answer::Answer;
use super::path::{Path, Step, confidence};
use super::transducer::{Search, Transducer};
use crate::error::Result;
use crate::speech::token::Token;

/// Frames that are asked about at once.
const BLOCK: usize = 32;
/// Frames in the shortest hole, and those before a word that are not part of it.
const SHORTEST: usize = 8;
const EDGE: usize = 3;
/// By how much blank may lead the start state's first piece.
const NEAR_MISS: f32 = 3.0;
/// Openings that are tried in one hole, so that music costs little.
const MOST_TRIES: usize = 6;
/// What bears an opening out: this many words, none more than `PAUSE` frames after the last, whose tokens have this mean
/// probability. A predictor that is forced to begin can make up a plausible phrase, but is less sure of it.
const LEAST_WORDS: usize = 3;
const PAUSE: usize = 12;
const CONVINCING: f32 = 0.8;
/// The share of its words that the start state must lean toward too. It can be sure of a stock phrase that nobody said.
const AUDIBLE: f32 = 0.6;
/// The probability that an opening needs to stand as a sentence by itself, where the words after it say nothing for it.
const ALONE: f32 = 0.5;

impl<M: Transducer> Search<'_, M> {
    pub fn mend_holes(&self, path: &mut Path<M::State>) -> Result<()> {
        // The hole that is looked at lies before step `next`. What is put there may have holes of its own.
        let mut next = 0;
        while next <= path.steps.len() {
            self.mend(path, next)?;
            next = path.next_word(next, self.pieces).max(next + 1);
        }
        Ok(())
    }

    fn mend(&self, path: &mut Path<M::State>, next: usize) -> Result<()> {
        let spoken = path.steps[..next].iter().rposition(|it| !self.pieces.get(it.token.id).closes_word());
        let from = spoken.map_or(0, |at| path.steps[at].token.frame + path.steps[at].token.duration.max(1));
        let hole = from..path.frame_of(next).saturating_sub(EDGE);
        if hole.len() < SHORTEST {
            return Ok(());
        }
        // The predictor as it was before any punctuation closed the last word: in mid-sentence.
        let open = spoken.map(|at| path.steps.get(at + 1).map_or(&path.last, |step| &step.before).clone());
        let mut tries = 0;
        for block in hole.clone().step_by(BLOCK) {
            let frames = block..(block + BLOCK).min(hole.end);
            let mut openings = self.openings(path, &self.start, frames.clone(), NEAR_MISS)?;
            if let Some(open) = &open {
                openings.extend(self.openings(path, open, frames, 0.0)?);
            }
            openings.sort_by_key(|opening| opening.frame);
            for opening in openings {
                let mut branch = path.branch(opening.state, opening.frame, next);
                branch.emit(opening.id, &opening.answer, self.rules.max_symbols);
                self.greedy(std::slice::from_mut(&mut branch))?;
                let (steps, echo) = path.rejoin(branch, next, self.pieces);
                if self.is_convincing(&steps) && self.is_audible(path, &steps)? {
                    let replaced = next..next + usize::from(echo.is_some());
                    let guessed = self.lone_guess(&steps);
                    path.steps.splice(replaced, steps.into_iter().skip(guessed).chain(echo));
                    return Ok(());
                }
                tries += 1;
                if tries >= MOST_TRIES {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The `frames` on which `state` comes within `margin` of beginning a word.
    fn openings<'s>(
        &self,
        path: &Path<M::State>,
        state: &'s M::State,
        frames: Range<usize>,
        margin: f32,
    ) -> Result<Vec<Opening<'s, M::State>>> {
        let questions: Vec<_> = frames.clone().map(|frame| (state, path.window.frame(frame))).collect();
        let opening = |(frame, answer): (usize, Answer)| {
            let id = answer.best_of(answer.within(margin).filter(|&id| id != self.rules.blank))?;
            self.pieces.get(id).begins_word().then_some(Opening { state, frame, id, answer })
        };
        let mut openings: Vec<_> = frames.zip(self.ask(&questions)?).filter_map(opening).collect();
        // Neighbouring frames hold the same sound, so the best of them stands for all.
        openings.dedup_by(|later, kept| {
            let is_same = later.frame <= kept.frame + 2;
            if is_same && later.answer.margin(later.id) < kept.answer.margin(kept.id) {
                std::mem::swap(later, kept);
            }
            is_same
        });
        Ok(openings)
    }

    /// Whether the first step, which was forced, is borne out by what follows it without a pause.
    fn is_convincing(&self, steps: &[Step<M::State>]) -> bool {
        let run = steps.chunk_by(|a, b| b.token.frame <= a.token.frame + PAUSE).next().unwrap_or_default();
        let words = run.iter().filter(|step| self.pieces.get(step.token.id).begins_word()).count();
        words >= LEAST_WORDS && confidence(&run[1..]) >= CONVINCING
    }

    /// How many steps the first word has, if it is an unlikely sentence of its own, such as "Mm-hmm." for a breath.
    fn lone_guess(&self, steps: &[Step<M::State>]) -> usize {
        let is_guess = |word: &&[Step<M::State>]| {
            word[0].token.probability < ALONE
                && self.pieces.get(word[word.len() - 1].token.id).ends_sentence()
        };
        self.words(steps).next().filter(is_guess).map_or(0, <[_]>::len)
    }

    /// Whether the words after the first are in the sound, and not only likely to follow it: then the start state,
    /// which knows of no earlier word, leans toward the same pieces on their frames.
    fn is_audible(&self, path: &Path<M::State>, steps: &[Step<M::State>]) -> Result<bool> {
        let tokens = steps[1..].iter().map(|step| step.token);
        let firsts: Vec<_> = tokens.filter(|token| self.pieces.get(token.id).begins_word()).collect();
        let questions: Vec<_> = firsts.iter().map(|it| (&self.start, path.window.frame(it.frame))).collect();
        let agrees = |(token, answer): &(&Token, Answer)| {
            let leaning = answer.best_of((0..self.rules.vocab).filter(|&id| id != self.rules.blank));
            let [a, b] = [token.id, leaning.unwrap_or(token.id)].map(|id| self.pieces.get(id).text.trim());
            a.starts_with(b) || b.starts_with(a)
        };
        let agreeing = firsts.iter().zip(self.ask(&questions)?).filter(agrees).count();
        Ok(agreeing as f32 >= AUDIBLE * firsts.len() as f32)
    }
}

/// A word's first piece that was nearly emitted.
struct Opening<'s, S> {
    state: &'s S,
    frame: usize,
    id: usize,
    answer: Answer,
}
