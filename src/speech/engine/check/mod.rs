//! The self-check: whether a fast recipe can be trusted with these weights on this device.
//!
//! It runs once for each model, device, form of our kernels and runtime version, and its verdict is kept in the cache.

mod compare;
mod reference;
#[cfg(test)]
mod tests;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::compare::compare;
pub(crate) use self::trial::GARBLED;
#[cfg(test)]
pub(crate) use self::trial::difference;
use super::precision::{Candidates, Precision};
use super::start::EngineSetup;
use crate::digest::Key;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::nn;
use crate::nn::recipe::{Recipe, Scheme};
pub(crate) use crate::speech::clip::{TEXT, clip};
use crate::weights::read_json;

const FILE: &str = "verdict.json";

#[derive(Debug, Serialize, Deserialize)]
struct Verdict {
    scheme: Scheme,
    fused: bool,
    /// How it fell short, if it is kept only because the safe recipe does not fit the budget.
    doubt: Option<String>,
}

/// The recipe to run in.
pub(super) fn choose(setup: &EngineSetup, precision: Precision) -> Result<Recipe> {
    if setup.model.fingerprint().is_none() {
        // An export has no conversions to compare.
        return Ok(setup.expected_recipe(precision));
    }
    let candidates = precision.candidates(&*setup.model, &setup.loader.runtime.device);
    let fastest = candidates.fastest();
    setup.fit(fastest, setup.full_slice())?;
    let report = setup.loader.report();
    match verdict(setup, &candidates) {
        Err(error) if error.kind() == ErrorKind::Memory => {
            let unchecked = candidates.unchecked();
            report.warning(&format!("using {} without its self-check: {error}", unchecked.name()));
            Ok(unchecked)
        }
        Err(error) => Err(error),
        Ok(Verdict { scheme, fused, doubt }) => {
            doubt.iter().for_each(|doubt| report.warning(&format!("self-check: {doubt}")));
            Ok(Recipe { scheme, fused, ..fastest })
        }
    }
}

/// The verdict that the cache holds. The check is run if there is none, if it is damaged, or if it was a stopgap and
/// there is now room for better.
fn verdict(setup: &EngineSetup, candidates: &Candidates) -> Result<Verdict> {
    let key =
        candidates.fast.iter().fold(Key::default().with(candidates.safe.key()), |key, it| key.with(it.key()));
    let key = if candidates.fastest().has_own_kernels() { key.with(nn::form().name()) } else { key };
    let (store, entry) = (&setup.loader.store, &setup.entry("check", key));
    let check = |folder: &Path| {
        let (verdict, path) = (compare(setup, candidates)?, folder.join(FILE));
        fs::write(&path, serde_json::json!(verdict).to_string()).map_err(cannot_write(&path))
    };
    let read = |folder: PathBuf| read_json::<Verdict>(&folder.join(FILE));
    match store.cached_derived(entry).map(read) {
        Some(Ok(verdict)) => {
            let can_improve = verdict.doubt.is_some() && trial::has_room(setup, candidates.safe)?;
            // In a cache that is read-only, the stopgap stands.
            if !can_improve || store.forget_derived(entry).is_err() {
                return Ok(verdict);
            }
        }
        Some(Err(_damaged)) => store.forget_derived(entry)?,
        None => {}
    }
    read(store.derived(entry, check)?)
}
