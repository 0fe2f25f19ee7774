//! Favouring the user's terms.
//!
//! A name's first piece often loses badly, and the rest then follows easily, so a bonus on each greedy step gains
//! little. Instead a small beam search looks ahead from the start of each word, over only those pieces that go on
//! spelling some term. A term takes the place of the greedy words if the model finds it not much less likely.

use std::ops::Range;

use super::allowance::{Allowance, Rival};
use super::answer::Answer;
use super::path::{Path, Step};
use super::pieces::CLOSING;
use super::transducer::{Search, Transducer};
use crate::error::Result;
use crate::language::Language;
use crate::speech::terms::{Prefix, Terms};

/// Hypotheses that are kept from one step to the next.
const BEAM: usize = 4;
/// A piece whose logit trails the best by more is not looked at.
const WIDEST_MARGIN: f32 = 18.0;
/// Frames by which a term and the greedy words may differ on where the next word begins.
const SLACK: usize = 3;
/// Frames of blanks after which a term is given up, or else is over.
const LONGEST_PAUSE: usize = 10;
/// Frames by which a term may begin after the greedy word. One that begins later is found from the next word.
const LATEST_START: usize = 2;
/// Greedy steps that the start of a term is compared with.
const STEPS_AHEAD: usize = 16;

/// One way to spell the start of some terms.
#[derive(Clone)]
struct Hypothesis<'t, S> {
    prefix: Prefix<'t>,
    steps: Vec<Step<S>>,
    state: S,
    unfed: Option<usize>,
    frame: usize,
    /// Minus its log-probability.
    cost: f32,
}

/// A whole term, in place of some steps.
struct Found<S> {
    steps: Vec<Step<S>>,
    replaces: Range<usize>,
    /// What is left of its allowance.
    gain: f32,
}

/// The search from one word's start.
struct Lookahead<'a, 'w, M: Transducer> {
    search: &'a Search<'a, M>,
    path: &'a Path<'w, M::State>,
    first: usize,
    allowance: Allowance,
    /// The greedy words from `first` on, as far as a term is likely to reach.
    ahead: Rival,
}

impl<M: Transducer> Search<'_, M> {
    pub fn boost(&self, path: &mut Path<M::State>, terms: &Terms, language: Option<Language>) -> Result<()> {
        if terms.is_empty() {
            return Ok(());
        }
        let allowance = Allowance::new(terms.len(), language);
        let mut first = 0;
        while first < path.steps.len() {
            let ahead = self.rival(path, first..(first + STEPS_AHEAD).min(path.steps.len()));
            if let Some(found) =
                (Lookahead { search: self, path, first, allowance, ahead }).best_term(terms)?
            {
                first += found.steps.len() - 1;
                path.steps.splice(found.replaces, found.steps);
            }
            first = path.next_word(first, self.pieces);
        }
        Ok(())
    }

    fn rival(&self, path: &Path<M::State>, steps: Range<usize>) -> Rival {
        let piece = |at: usize| self.pieces.get(path.steps[at].token.id);
        let opens_sentence = steps.start == 0 || piece(steps.start - 1).ends_sentence();
        // There any word has a capital, but a common one has few pieces.
        let mut word = steps.start..path.next_word(steps.start, self.pieces);
        let is_rare = word.len() > 2;
        let is_name = word.any(|at| piece(at).has_capital) && (!opens_sentence || is_rare);
        Rival { text: self.text(&path.steps[steps]), is_name }
    }
}

impl<M: Transducer> Lookahead<'_, '_, M> {
    fn best_term(&self, terms: &Terms) -> Result<Option<Found<M::State>>> {
        let Step { token, before } = &self.path.steps[self.first];
        let (prefix, state, frame) = (terms.prefix(), before.clone(), token.frame);
        let mut beam = vec![Hypothesis { prefix, steps: Vec::new(), state, unfed: None, frame, cost: 0.0 }];
        let mut best: Option<Found<M::State>> = None;
        while !beam.is_empty() {
            self.search.feed(beam.iter_mut().map(|it| (&mut it.state, &mut it.unfed)))?;
            let last_frame = self.path.window.frames - 1;
            let frame = |it: &Hypothesis<_>| self.path.window.frame(it.frame.min(last_frame));
            let questions: Vec<_> = beam.iter().map(|it| (&it.state, frame(it))).collect();
            let mut longer = Vec::new();
            for (hypothesis, answer) in beam.iter().zip(self.search.ask(&questions)?) {
                let found = self.finished(hypothesis, &answer);
                best = best.into_iter().chain(found).max_by(|a, b| a.gain.total_cmp(&b.gain));
                if hypothesis.frame <= last_frame {
                    longer.extend(self.extended(hypothesis, &answer));
                }
            }
            longer.sort_by(|a, b| b.0.total_cmp(&a.0));
            beam = longer.into_iter().take(BEAM).map(|(_, hypothesis)| hypothesis).collect();
        }
        Ok(best)
    }

    /// `hypothesis` after each piece that goes on spelling a term, and after a blank, with the leeway that is left.
    fn extended<'t>(
        &self,
        hypothesis: &Hypothesis<'t, M::State>,
        answer: &Answer,
    ) -> Vec<(f32, Hypothesis<'t, M::State>)> {
        let (total, rules) = (answer.log_total(), self.search.rules);
        let mut longer = Vec::new();
        for id in answer.within(WIDEST_MARGIN) {
            let piece = self.search.pieces.get(id);
            let prefix = match id == rules.blank {
                true => (self.pause(hypothesis) < LONGEST_PAUSE).then_some(hypothesis.prefix),
                false if piece.is_unknown => {
                    hypothesis.prefix.then("ё").or_else(|| hypothesis.prefix.then("ς"))
                }
                false => hypothesis.prefix.then(&piece.text),
            };
            let Some(prefix) = prefix else { continue };
            let mut next = Hypothesis {
                prefix,
                cost: hypothesis.cost + total - answer.logits[id],
                ..hypothesis.clone()
            };
            if id == rules.blank {
                // Frame by frame, since the duration goes with the piece that the model would rather emit.
                next.frame += if answer.best == id { answer.skip_after_blank() } else { 1 };
            } else {
                next.steps.push(Step { token: answer.token(id, next.frame), before: next.state.clone() });
                next.unfed = Some(id);
                next.frame += answer.duration.unwrap_or(0);
            }
            let leeway = self.leeway(&next);
            if leeway > 0.0 {
                longer.push((leeway, next));
            }
        }
        longer
    }

    /// The term that `hypothesis` spells, if its word can end here and it is within its allowance.
    fn finished(&self, hypothesis: &Hypothesis<M::State>, answer: &Answer) -> Option<Found<M::State>> {
        let last = hypothesis.steps.last().filter(|_| hypothesis.prefix.is_whole())?.token;
        let pieces = self.search.pieces;
        let ends_word = |id: usize| {
            let piece = pieces.get(id);
            piece.begins_word() || piece.closes_word() || piece.text.starts_with(['\'', '-'])
        };
        let steps = &self.path.steps;
        let is_after = |at: &usize| steps[*at].token.frame >= last.frame + last.duration.min(1);
        let end = (self.first + 1..steps.len()).filter(is_after).find(|&at| ends_word(steps[at].token.id));
        let end = end.unwrap_or(steps.len());

        let is_over = hypothesis.frame >= self.path.window.frames || self.pause(hypothesis) >= LONGEST_PAUSE;
        let closing_cost = if is_over {
            0.0
        } else {
            let id = answer.best_of(answer.within(WIDEST_MARGIN).filter(|&id| ends_word(id)))?;
            // The next word must be one that the greedy pass has too, or part of it would be lost.
            if pieces.get(id).begins_word() && self.path.frame_of(end) > hypothesis.frame + SLACK {
                return None;
            }
            answer.margin(id)
        };
        // The greedy pass may have the term already, with its last word a little later.
        let term = hypothesis.prefix.text();
        if holds(&self.search.text(&steps[self.first..self.path.next_word(end, pieces)]), term) {
            return None;
        }
        let replaces = self.first..end;
        let allowance = self.allowance.of_term(term, &self.search.rival(self.path, replaces.clone()));
        let gain = allowance + cost(steps[replaces.clone()].iter()) - hypothesis.cost - closing_cost;
        (gain > 0.0).then(|| Found { steps: hypothesis.steps.clone(), replaces, gain })
    }

    /// How much more `hypothesis` may cost before it is given up.
    fn leeway(&self, hypothesis: &Hypothesis<M::State>) -> f32 {
        let passed = self.path.steps[self.first..].iter().take_while(|it| it.token.frame <= hypothesis.frame);
        self.allowance.of_start(hypothesis.prefix.text(), &self.ahead) + cost(passed) - hypothesis.cost
    }

    /// Frames since its last piece, or since the word began.
    fn pause(&self, hypothesis: &Hypothesis<M::State>) -> usize {
        match hypothesis.steps.last() {
            Some(step) => hypothesis.frame - step.token.frame,
            None => hypothesis.frame - self.path.frame_of(self.first) + LONGEST_PAUSE - LATEST_START,
        }
    }
}

/// Whether `term` stands in `text` as whole words, whatever punctuation follows each.
fn holds(text: &str, term: &str) -> bool {
    let words = text.split(' ').map(|word| word.trim_end_matches(CLOSING));
    let text = words.collect::<Vec<_>>().join(" ");
    text.match_indices(term).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + term.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Minus the log-probability of the steps' tokens.
fn cost<'a, S: 'a>(steps: impl Iterator<Item = &'a Step<S>>) -> f32 {
    steps.map(|step| -step.token.probability.ln()).sum()
}
