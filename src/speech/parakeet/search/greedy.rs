//! Greedy search with a shadow predictor, several cursors in step.
//!
//! After a full stop the predictor may decide that the utterance is over, and give blanks for a minute although the
//! encoder's output holds the words. So between sentences the start state, the shadow, is asked about each frame too.

use super::path::Cursor;
use super::transducer::{Search, Transducer};
use crate::error::Result;

impl<M: Transducer> Search<'_, M> {
    /// Takes each cursor to its end. They go in step, so that each pass over the weights serves them all.
    pub fn greedy(&self, cursors: &mut [Cursor<M::State>]) -> Result<()> {
        let blank = self.rules.blank;
        loop {
            self.feed(cursors.iter_mut().map(|it| (&mut it.state, &mut it.unfed)))?;
            let mut active: Vec<_> = cursors.iter_mut().filter(|cursor| !cursor.frames.is_empty()).collect();
            if active.is_empty() {
                return Ok(());
            }
            let mut questions = Vec::new();
            for cursor in &active {
                let frame = cursor.window.frame(cursor.frames.start);
                questions.push((&cursor.state, frame));
                questions.extend(self.is_between_sentences(cursor).then_some((&self.start, frame)));
            }
            let answers = self.ask(&questions)?;
            let mut rest = &answers[..];
            for cursor in &mut active {
                let own;
                (own, rest) = rest.split_at(1 + usize::from(self.is_between_sentences(cursor)));
                match own {
                    [answer, ..] if answer.best != blank => {
                        cursor.emit(answer.best, answer, self.rules.max_symbols)
                    }
                    [_, shadow] if self.pieces.get(shadow.best).begins_word() => {
                        cursor.state = self.start.clone();
                        cursor.emit(shadow.best, shadow, self.rules.max_symbols);
                    }
                    _ => cursor.frames.start += own.iter().map(|it| it.skip_after_blank()).min().unwrap_or(1),
                }
            }
        }
    }

    fn is_between_sentences(&self, cursor: &Cursor<M::State>) -> bool {
        cursor.steps.last().is_some_and(|step| self.pieces.get(step.token.id).ends_sentence())
    }
}
