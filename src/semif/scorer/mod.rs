//! A language model within the memory budget. Its turn is the one lock on the model.

mod answering;
mod load;

use std::time::Instant;

use self::load::{LoadedScorer, ScorerModel};
use super::answer::{About, Timing};
use super::dtype::dtype;
use super::encoder::{Batch, PromptEncoder, TokenizedPrompt, common};
use super::model::{CallSize, Past};
use super::passes::{Passes, SMALLEST};
use super::rehearsal::rehearse;
use super::row::{Decision, State};
use super::{Dtype, Prompt, Source};
use crate::budget::{MIB, Need, Permit, Tenant};
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::Scheme;
use crate::ort::library::Runtime;
use crate::resident::{Held, Loader, Resident};
use crate::store::Store;

/// The largest prefix that is kept for the next call.
const MOST_CACHED: u64 = 512 * MIB;
/// Tokens in a pass beyond which a CPU gains nothing, and a GPU.
const CPU_PASS: usize = 512;
const GPU_PASS: usize = 2048;
/// Bytes that a chat template is expected to add to the messages.
const FRAME: usize = 256;

/// Which model to run, and how.
#[derive(Clone)]
pub(crate) struct ScorerSettings {
    pub source: Source,
    pub precision: Dtype,
    pub prompt: Prompt,
    pub max_tokens: usize,
    pub threads: usize,
}

/// When the ledger evicts the model, the next call loads it again.
pub(crate) struct Scorer {
    model: ScorerModel,
    about: About,
    /// Its cache is the last call's prefix.
    resident: Resident<LoadedScorer, Past>,
}

/// The outcome of one call.
pub(super) struct Scores {
    /// For each order of each decision: its prompt, and the logits of all the letters.
    pub rows: Vec<(TokenizedPrompt, Vec<f32>)>,
    pub timing: Timing,
    /// See [`Batch::nominal_prefix`].
    pub nominal_prefix: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// One prompt, run as suits the device.
    Direct,
    Shared,
    /// As `Shared`, whatever the user's limit on tokens.
    WarmUp,
}

/// What came of one turn.
enum Attempt {
    Scored(Scores),
    /// The prompts have more tokens than was guessed. This is what they need.
    TooLittleMemory(Need),
}

/// What decides a call's memory.
#[derive(Clone, Copy)]
struct Size {
    prompts: usize,
    /// Of the longest prompt, as is `tokens`.
    bytes: usize,
    tokens: usize,
}

impl Scorer {
    /// Opens the model. It is converted and loaded by the first call.
    pub fn new(setup: ScorerSettings, runtime: &Runtime, store: &Store, tenant: Tenant) -> Result<Self> {
        let resident = Resident::new(&tenant);
        let (name, threads) = (setup.source.name.clone(), setup.threads);
        let loader = Loader { name, runtime: runtime.clone(), store: store.clone(), tenant, threads };
        let model = ScorerModel::open(setup, loader)?;
        let about = About {
            source: model.setup.source.name.clone(),
            revision: model.setup.source.revision.clone(),
            dtype: dtype(model.form().recipe.scheme),
            device: runtime.device.to_string(),
            engine: "onnxruntime",
            engine_version: runtime.version.clone(),
            serving_config: None,
        };
        Ok(Self { model, about, resident })
    }

    /// Fails now if the tokenizer or the chat template would fail the first call.
    pub fn inspect(&self) -> Result<()> {
        PromptEncoder::open(&self.model.setup.source.folder, self.prompt()).map(drop)
    }

    pub fn about(&self) -> &About {
        &self.about
    }

    pub(super) fn prompt(&self) -> &Prompt {
        &self.model.setup.prompt
    }

    /// The most tokens in a prompt.
    fn limit(&self) -> usize {
        self.model.setup.max_tokens.min(self.model.config().context)
    }

    /// What the cost model allows for the process, the model and a prompt at the limit, in bytes.
    pub fn planned_memory(&self) -> u64 {
        let size = Size { prompts: 1, bytes: 5 * self.limit(), tokens: self.limit() };
        self.model.loader.tenant.overhead() + self.model.resident() + self.working(size, self.largest_pass())
    }

    /// The bytes for the model and the smallest call.
    pub(super) fn least_memory(&self) -> u64 {
        let need = self.need(|pass| self.working(Size { prompts: 1, bytes: FRAME, tokens: 0 }, pass));
        need.model + need.least
    }

    fn largest_pass(&self) -> usize {
        if self.model.loader.is_on_gpu() { GPU_PASS } else { CPU_PASS }
    }

    fn working(&self, Size { prompts, bytes, tokens }: Size, pass: usize) -> u64 {
        let encoding = self.model.on_host(PromptEncoder::working_bytes(prompts, bytes, self.limit()));
        encoding
            + self.model.cost().working(CallSize { tokens, pass: pass.min(prompts * tokens), rows: prompts })
    }

    /// `working` gives the bytes for a size of pass.
    fn need(&self, working: impl Fn(usize) -> u64) -> Need {
        let least = working(SMALLEST).max(self.model.checking());
        let most = working(self.largest_pass()).max(least);
        Need { model: self.model.resident(), least, enough: least, most, interruptible: false }
    }

    /// Scores every order of every decision.
    pub(super) fn score(&self, state: &State, decisions: &[Decision], mode: Mode) -> Result<Scores> {
        let longest = decisions.iter().map(Decision::bytes).max().unwrap_or(0);
        let bytes = FRAME + self.prompt().system.len() + state.bytes() + longest;
        let prompts = decisions.iter().map(|decision| decision.orders().len()).sum();
        let limit = if mode == Mode::WarmUp { self.model.config().context } else { self.limit() };
        let size = |tokens: usize| Size { prompts, bytes, tokens: tokens.min(limit) };
        // The tokenizer is part of the model, so tokens are counted in the turn. If this guess gets too little, a
        // second turn asks for the true need.
        let guess = |tokens| self.need(|pass| self.working(size(tokens), pass));
        let mut need = Need { least: guess(0).least, ..guess(bytes / 3) };
        let what = format!("a decision by {} in {}", self.about.source, self.about.dtype);
        loop {
            let mut permit = self.model.loader.tenant.admit(&what, need)?;
            let attempt = self.resident.with(
                &mut permit,
                || self.model.load(),
                |held, permit| {
                    let started = Instant::now();
                    let mut batch = held.model.encoder.encode(state, decisions, limit)?;
                    let is_on_gpu = self.model.form().is_for_gpu();
                    // A GPU reads a lone prompt faster in one pass than in two.
                    if mode == Mode::Direct && is_on_gpu {
                        batch.prefix = 0;
                    }
                    let size =
                        size(batch.prompts.iter().map(|prompt| prompt.tokens.len()).max().unwrap_or(0));
                    let is_known =
                        held.cache.as_ref().is_some_and(|(past, _)| past.tokens() == batch.shared());
                    let working = |pass| match is_on_gpu {
                        true => rehearse(self.model.cost(), &batch, is_known, pass),
                        false => self.working(size, pass),
                    };
                    let mut passes = (SMALLEST..=self.largest_pass()).rev().step_by(SMALLEST);
                    let Some(pass) = passes.find(|&pass| working(pass) <= permit.working()) else {
                        return Ok(Attempt::TooLittleMemory(self.need(working)));
                    };
                    if is_on_gpu {
                        permit.trim(working(pass));
                    }
                    self.run(held, permit, batch, pass, started).map(Attempt::Scored)
                },
            )?;
            match attempt {
                Attempt::Scored(scores) => return Ok(scores),
                Attempt::TooLittleMemory(true_need) => need = true_need,
            }
        }
    }

    fn run(
        &self,
        held: &mut Held<LoadedScorer, Past>,
        permit: &mut Permit,
        batch: Batch,
        pass: usize,
        started: Instant,
    ) -> Result<Scores> {
        let seconds = || started.elapsed().as_secs_f64();
        let encoded = seconds();
        let (prefix, suffixes) = (batch.shared(), batch.suffixes());
        let mut past = self.resume(held, prefix)?;
        past.fit(prefix.len() + suffixes.iter().map(|suffix| suffix.len()).max().unwrap_or(0))?;
        let (mut passes, known) = (Passes { network: &held.model.network, size: pass }, past.tokens().len());
        passes.extend(&mut past, &prefix[known..])?;
        let prefilled = seconds();
        let (logits, padded) = passes.read(&mut past, &suffixes)?;
        let finished = seconds();
        if passes.size < pass {
            self.model.loader.report().notice("memory ran short, so a decision was run in smaller batches");
        }
        if !logits.iter().flatten().all(|logit| logit.is_finite()) {
            let cause = match self.model.form().recipe.scheme {
                Scheme::Half => "float16 may have overflowed, so try float32",
                _ => "its weights may be damaged",
            };
            let name = &self.about.source;
            return Err(
                ErrorKind::Model.error(format_args!("{name} gives logits that are not finite; {cause}"))
            );
        }
        past.fit(prefix.len())?;
        if !prefix.is_empty() && past.bytes() <= MOST_CACHED {
            held.cache = permit.keep_cache(past.bytes()).map(|lease| (past, lease));
        }
        let timing = Timing {
            total_seconds: seconds(),
            encode_seconds: encoded,
            prefix_tokens: batch.prefix,
            prefill_seconds: prefilled - encoded,
            replicate_seconds: 0.0,
            suffix_forward_seconds: finished - prefilled,
            batch_size: suffixes.len(),
            true_suffix_tokens: suffixes.iter().map(|suffix| suffix.len()).sum(),
            padded_suffix_tokens: padded,
        };
        let rows = batch.prompts.into_iter().zip(logits).collect();
        Ok(Scores { rows, timing, nominal_prefix: batch.nominal_prefix })
    }

    /// As much of `prefix` as the last call left. From here on, the turn pays for it.
    fn resume(&self, held: &mut Held<LoadedScorer, Past>, prefix: &[u32]) -> Result<Past> {
        if let Some((mut past, _lease)) = held.cache.take() {
            // Only the CPU's kernels give the same result wherever a prefix is cut.
            if self.model.form().recipe.has_own_kernels() && !self.model.config().is_recurrent() {
                let shared = common(past.tokens(), prefix);
                past.truncate(shared);
                past.fit(shared)?;
                return Ok(past);
            }
            if past.tokens() == prefix {
                return Ok(past);
            }
            drop(past);
        }
        Ok(held.model.network.start())
    }
}
