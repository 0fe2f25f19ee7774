//! Compares a transcript with a reference: normalise, align, score.

mod align;
mod damage;
mod normalise;
mod reference;
mod score;
mod span;
mod timing;

pub(crate) use align::Edit;
pub(crate) use damage::Damage;
pub(crate) use reference::Reference;
pub(crate) use score::{Counts, Score, score, word_errors};
