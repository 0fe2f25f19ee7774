//! SemIf's own prompt, labelled rows and predictions (by TheoLeeCJ, MIT licence), and a comparison with them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::accuracy::Prediction;
use super::answer::to_json;
use super::encoder::sha256;
use super::probability::winner;
use super::row::Row;
use super::{Prompt, Scorer, excerpt, invalid, lines};
use crate::error::{ErrorKind, Result, cannot_write};
use crate::store::{Store, download};

const COMMIT: &str = "23cf1f39fc9534fe81437200959b6dfc7106e45a";
const REPOSITORY: &str = "https://raw.githubusercontent.com/TheoLeeCJ/SemIf";
const PROMPT_VERSION: &str = "direct-options-v1";
const SYSTEM_SHA256: &str = "cebc881681ce9d5b759780eadec0d6875be47816066eec565d3efcf0433c9acb";

pub(crate) const PROMPT: &str = "prompt.json";
const ROWS: &str = "authored144.jsonl";
const PREDICTIONS: &str = "authored144.bf16-predictions.jsonl";

/// Two runs in bf16 differ by up to this much, so a narrower lead is no clear win.
const MARGIN: f64 = 0.25;

fn key() -> String {
    format!("semif-upstream-{COMMIT}")
}

/// The folder of the three files, fetched if it is not cached. `SEMIF_UPSTREAM_URL` names a mirror.
pub(crate) fn fetch(store: &Store) -> Result<PathBuf> {
    let mirror = std::env::var("SEMIF_UPSTREAM_URL").ok().filter(|url| !url.is_empty());
    let repository = mirror.as_deref().unwrap_or(REPOSITORY).trim_end_matches('/');
    store.derived(&key(), |folder| {
        let get = |path: &str, name: &str| {
            let file = folder.join(name);
            download(&format!("{repository}/{COMMIT}/{path}"), &file, None, store.report()).map(|()| file)
        };
        let system = system_text(&lines::text(&get("src/semif_phase1/core.py", "core.py")?)?);
        let system = system.filter(|system| sha256(system) == SYSTEM_SHA256);
        let system = system
            .ok_or_else(|| ErrorKind::Network.error(format_args!("{repository} gave another prompt")))?;
        let (prompt, path) = (Prompt { version: PROMPT_VERSION.into(), system }, folder.join(PROMPT));
        fs::write(&path, to_json(&prompt)?).map_err(cannot_write(&path))?;
        get("benchmarks/data/authored144.jsonl", ROWS)?;
        get("results/raw/predictions/direct-authored144.jsonl", PREDICTIONS)?;
        Reference::read(folder).map(drop)
    })
}

/// What [`fetch`] left, without a request.
pub(super) fn cached(store: &Store) -> Result<PathBuf> {
    let cure = "SemIf's own prompt is not in the cache: run `transcribe pull --semif-upstream`";
    store.cached_derived(&key()).ok_or_else(|| ErrorKind::Setting.error(cure))
}

/// The file that a prompt setting names. The word `upstream` is the one in `folder`.
pub(crate) fn prompt_file(name: &Path, folder: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    Ok(if name == Path::new("upstream") { folder()?.join(PROMPT) } else { name.to_owned() })
}

/// The adjacent string literals that upstream's source assigns to its system message.
fn system_text(source: &str) -> Option<String> {
    let literals = source.split_once("DIRECT_SYSTEM = (")?.1.split_once("\n)")?.0;
    Some(literals.split('"').skip(1).step_by(2).collect())
}

/// Rows, each with what the reference model made of it.
pub(crate) struct Reference(Vec<(Row, Prediction)>);

/// Counts of rows on which a scorer matches the reference.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    pub rows: usize,
    pub hashes: usize,
    /// Both the prompt's length and, where the reference gives it, the prefix's.
    pub token_counts: usize,
    /// The reference's clear winners, and how many of them win here too.
    pub clear: usize,
    pub winners: usize,
}

impl Reference {
    pub fn read(folder: &Path) -> Result<Self> {
        let predictions = lines::read(&folder.join(PREDICTIONS), Prediction::parse)?;
        let mut predictions: HashMap<_, _> =
            predictions.into_iter().map(|row| (row.id.clone(), row)).collect();
        let pair = |row: Row| match predictions.remove(&row.decision.id) {
            Some(prediction) => Ok((row, prediction)),
            None => Err(invalid(format_args!("{PREDICTIONS} has no line for {}", excerpt(&row.decision.id)))),
        };
        lines::read(&folder.join(ROWS), Row::parse)?.into_iter().map(pair).collect::<Result<_>>().map(Self)
    }

    pub fn compare(&self, scorer: &Scorer) -> Result<Verdict> {
        let mut verdict = Verdict { rows: self.0.len(), ..Verdict::default() };
        for (row, theirs) in &self.0 {
            let answers = scorer.shared(&row.state, std::slice::from_ref(&row.decision))?;
            let ours = &answers.results[0].readings()[0];
            verdict.hashes += usize::from(theirs.prompt_sha256.as_ref() == Some(&ours.prompt_sha256));
            let prefixes = theirs.prefix_tokens.is_none_or(|count| count == answers.timing.prefix_tokens);
            verdict.token_counts += usize::from(prefixes && theirs.input_tokens == Some(ours.input_tokens));
            let (logits, best) = (&theirs.option_logits, winner(&theirs.option_logits));
            if logits.iter().filter(|&logit| logits[best] - logit <= MARGIN).count() == 1 {
                verdict.clear += 1;
                verdict.winners +=
                    usize::from(theirs.option_ids[best] == ours.option_ids[winner(&ours.option_logits)]);
            }
        }
        Ok(verdict)
    }
}

impl Verdict {
    pub fn passes(&self) -> bool {
        [self.hashes, self.token_counts] == [self.rows; 2] && self.winners == self.clear
    }
}
