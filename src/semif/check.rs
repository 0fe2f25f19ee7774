//! The self-check: whether a GPU's fused graph can be trusted with these weights on this card.
//!
//! It runs once for each model, kind of card and runtime version. The plain graph is the reference, on a call that has
//! a prefix of two passes and a padded batch, so that the past and the mask are tried too.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::encoder::PromptEncoder;
use super::model::{CallSize, Form, LanguageNetwork};
use super::passes::Passes;
use super::row::{Decision, State};
use crate::digest::Key;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::resident::Loader;
use crate::weights::read_json;

const STATE: &str = "The caller ordered a blue kettle on the third of May and paid forty pounds by card. It came nine \
    days late, in a wet box, and its lid was cracked. She rang twice last week and was cut off both times. Today she \
    says that she does not want another kettle, since she has bought one in town. She wants her money back, and asks \
    that the courier collect the parcel on Friday morning. The agent apologises, agrees, and reads out her address.";
const QUESTIONS: [&str; 3] =
    ["Does the caller want a refund?", "Did the parcel come on time?", "Does the agent refuse to help her?"];
/// The most tokens that are kept of the prefix's end and of each suffix's. The delta rule runs in chunks only from 32.
const PREFIX: usize = 150;
const SUFFIXES: [usize; 3] = [46, 41, 35];
/// What the check's call needs memory for.
pub(super) const SIZE: CallSize =
    CallSize { tokens: PREFIX + SUFFIXES[0], pass: SUFFIXES.len() * SUFFIXES[0], rows: SUFFIXES.len() };
/// The two graphs agree if their [`difference`] is at most this. In bf16 on a CPU, SmolLM2's is 1.3%.
pub(super) const CLOSE: f64 = 0.05;
const FILE: &str = "verdict.json";

#[derive(Serialize, Deserialize)]
struct Verdict {
    fused: bool,
}

/// The choice between the two forms of one conversion.
pub(super) struct SelfCheck {
    pub fused: Form,
    pub plain: Form,
    /// The verdict's name in the cache.
    entry: String,
}

impl SelfCheck {
    /// `None` if `fused` has no fallback. `fingerprint` is the model's.
    pub fn new(fused: Form, fingerprint: &str, loader: &Loader) -> Option<Self> {
        let key = Key::default().with(fingerprint).with(fused.recipe.key());
        let entry =
            loader.entry("check", key.with(loader.runtime.device.name()).with(&loader.runtime.version));
        Some(Self { fused, plain: fused.fallback()?, entry })
    }

    /// What an earlier check chose.
    pub fn remembered(&self, loader: &Loader) -> Option<Form> {
        self.read(&loader.store.cached_derived(&self.entry)?).ok()
    }

    /// The form to run in. The check is run if the cache has no verdict, or a damaged one. `open` loads a form.
    pub fn choose(
        &self,
        loader: &Loader,
        encoder: &PromptEncoder,
        open: impl Fn(Form) -> Result<LanguageNetwork>,
    ) -> Result<Form> {
        let check = |folder: &Path| {
            let (verdict, path) = (self.compare(loader, encoder, &open)?, folder.join(FILE));
            fs::write(&path, serde_json::json!(verdict).to_string()).map_err(cannot_write(&path))
        };
        self.read(&loader.store.derived(&self.entry, check)?).or_else(|_damaged| {
            loader.store.forget_derived(&self.entry)?;
            self.read(&loader.store.derived(&self.entry, check)?)
        })
    }

    fn read(&self, folder: &Path) -> Result<Form> {
        read_json(&folder.join(FILE)).map(|Verdict { fused }| if fused { self.fused } else { self.plain })
    }

    /// Tries both forms, one in memory at a time, and says which is kept and why.
    fn compare(
        &self,
        loader: &Loader,
        encoder: &PromptEncoder,
        open: impl Fn(Form) -> Result<LanguageNetwork>,
    ) -> Result<Verdict> {
        let reference = trial(&open(self.plain)?, encoder)?;
        let (fused, why) = match open(self.fused).and_then(|network| trial(&network, encoder)) {
            Ok(logits) if !logits.iter().flatten().all(|logit| logit.is_finite()) => {
                (false, "the fused one gives logits that are not finite".into())
            }
            Ok(logits) => {
                let apart = difference(&reference, &logits);
                (
                    apart <= CLOSE,
                    format!("the fused and the plain graph's logits are {:.1}% apart", 100.0 * apart),
                )
            }
            // Neither says anything of the graph, so the next call checks again.
            Err(error) if matches!(error.kind(), ErrorKind::Memory | ErrorKind::Interrupted) => {
                return Err(error);
            }
            Err(error) => (false, format!("the fused one failed: {error}")),
        };
        let kept = if fused { "fused" } else { "plain" };
        loader.report().notice(&format!("self-check: {} runs as the {kept} graph; {why}", loader.name));
        Ok(Verdict { fused })
    }
}

/// The letters' logits for each question.
pub(super) fn trial(network: &LanguageNetwork, encoder: &PromptEncoder) -> Result<Vec<Vec<f32>>> {
    let decisions = QUESTIONS.map(|question| Decision::yes_or_no("self-check", question));
    let batch = encoder.encode(&State::of_text(STATE), &decisions, usize::MAX)?;
    let suffixes: Vec<_> =
        batch.suffixes().into_iter().zip(SUFFIXES).map(|(all, most)| end_of(all, most)).collect();
    let (mut passes, mut past) = (Passes { network, size: SIZE.pass }, network.start());
    passes.extend(&mut past, end_of(batch.shared(), PREFIX))?;
    Ok(passes.read(&mut past, &suffixes)?.0)
}

fn end_of(tokens: &[u32], most: usize) -> &[u32] {
    &tokens[tokens.len().saturating_sub(most)..]
}

/// The distance between two sets of logits, as a share of how much the first varies from letter to letter. Each row's
/// mean is left out, since it changes no probability. NaN if either is not finite.
pub(super) fn difference(reference: &[Vec<f32>], other: &[Vec<f32>]) -> f64 {
    let centred = |row: &Vec<f32>| {
        let mean = row.iter().map(|&logit| f64::from(logit)).sum::<f64>() / row.len() as f64;
        row.iter().map(|&logit| f64::from(logit) - mean).collect::<Vec<_>>()
    };
    let (mut error, mut spread) = (0.0, 0.0);
    for (a, b) in reference.iter().flat_map(centred).zip(other.iter().flat_map(centred)) {
        error += (a - b).powi(2);
        spread += a * a;
    }
    if error == 0.0 { 0.0 } else { (error / spread).sqrt() }
}
