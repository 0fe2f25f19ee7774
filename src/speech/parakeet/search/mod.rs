//! Decoding for TDT and RNN-T: from some windows' encoder output to their tokens.
//!
//! A greedy pass goes over all the windows in step. Three revisions follow, each from the same encoder output and
//! each only where it is called for: `holes` where there may be words that the pass left out, `steer` where it
//! strayed from the language, and `boost` where one of the user's terms may have been said.

mod allowance;
mod answer;
mod boost;
mod greedy;
mod holes;
mod path;
mod pieces;
mod steer;
#[cfg(test)]
mod tests;
mod transducer;

pub(super) use self::answer::Rules;
use self::path::Cursor;
pub(super) use self::pieces::Pieces;
use self::transducer::Search;
pub(super) use self::transducer::Transducer;
use crate::error::Result;
use crate::speech::model::Encoded;
use crate::speech::token::Token;
use crate::speech::window::Hints;

/// The tokens of each window.
pub(super) fn decode(
    model: &impl Transducer,
    rules: &Rules,
    pieces: &Pieces,
    windows: &[Encoded],
    hints: &[&Hints],
) -> Result<Vec<Vec<Token>>> {
    let search = Search::new(model, rules, pieces)?;
    let mut cursors: Vec<_> = windows.iter().map(|window| Cursor::over(window, &search.start)).collect();
    search.greedy(&mut cursors)?;
    let revise = |(cursor, hints): (Cursor<_>, &&Hints)| {
        let mut path = cursor.into_path();
        search.mend_holes(&mut path)?;
        let language = search.language(&path.steps, hints.language);
        if let Some(language) = language.filter(|language| pieces.is_multilingual && language.is_in_model()) {
            search.steer(&mut path, language)?;
        }
        search.boost(&mut path, &hints.terms, language)?;
        Ok(path.into_tokens())
    };
    cursors.into_iter().zip(hints).map(revise).collect()
}

/// The tokens that NeMo's and `transformers`' greedy search gives: with no shadow and no revision.
#[cfg(test)]
pub(super) fn plain(model: &impl Transducer, rules: &Rules, windows: &[Encoded]) -> Result<Vec<Vec<Token>>> {
    let nameless = Pieces::default();
    let search = Search::new(model, rules, &nameless)?;
    let mut cursors: Vec<_> = windows.iter().map(|window| Cursor::over(window, &search.start)).collect();
    search.greedy(&mut cursors)?;
    Ok(cursors.into_iter().map(|cursor| cursor.into_path().into_tokens()).collect())
}
