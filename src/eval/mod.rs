//! Compares a transcript with a reference: normalise, align, score.

mod align;
pub(crate) mod benchmark;
pub(crate) mod corpus;
mod damage;
mod limit;
mod normalise;
mod page;
mod reference;
mod score;
mod span;
mod speakers;
mod summary;
mod timing;

pub(crate) use align::Edit;
pub(crate) use damage::Damage;
pub(crate) use limit::check_length;
pub(crate) use reference::Reference;
pub(crate) use score::{Counts, Score, score, word_errors};
pub(crate) use summary::{Summary, TurnSummary};
