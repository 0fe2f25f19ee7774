//! From decisions to tokens.

use std::path::Path;

use sha2::{Digest, Sha256};
use tokenizers::Tokenizer;

use super::prompt::{Prompt, Template};
use super::row::{Decision, LETTERS, State};
use super::{excerpt, invalid};
use crate::error::{Context, ErrorKind, Result};
use crate::interrupt;
use crate::weights::read_text;

pub(super) const TOKENIZER: &str = "tokenizer.json";
/// A longer text is counted in pieces of this many bytes first, since tokenising takes far more memory than text.
const PIECE: usize = 16 << 10;
/// More tokens than a cut between two pieces can add.
const SEAM: usize = 32;

pub(super) struct PromptEncoder {
    tokenizer: Tokenizer,
    template: Template,
    prompt: Prompt,
    /// The tokens of the letters from A on, as far as they can stand for an answer.
    slots: Vec<u32>,
}

/// Prompts about one state.
pub(super) struct Batch {
    pub prompts: Vec<TokenizedPrompt>,
    /// How many tokens they share.
    pub prefix: usize,
    /// The prefix as upstream takes it, which need not be one: all but the last token of the text up to the
    /// state's end.
    pub nominal_prefix: usize,
}

impl Batch {
    /// The prefix's tokens.
    pub fn shared(&self) -> &[u32] {
        self.prompts.first().map_or(&[], |prompt| &prompt.tokens[..self.prefix])
    }

    /// What follows them in each prompt.
    pub fn suffixes(&self) -> Vec<&[u32]> {
        self.prompts.iter().map(|prompt| &prompt.tokens[self.prefix..]).collect()
    }
}

pub(super) struct TokenizedPrompt {
    pub tokens: Vec<u32>,
    pub sha256: String,
}

impl PromptEncoder {
    pub fn open(folder: &Path, prompt: &Prompt) -> Result<Self> {
        let path = folder.join(TOKENIZER);
        let what = format!("{} is not a tokenizer", path.display());
        // Not `from_bytes`, which is generic, and would have the whole parser compiled again in this crate.
        let mut tokenizer = read_text(&path)?.parse::<Tokenizer>().context(ErrorKind::Model, &what)?;
        tokenizer.with_padding(None).with_truncation(None).context(ErrorKind::Model, &what)?;
        // The cache of words would grow outside the budget, on each thread.
        if let tokenizers::ModelWrapper::BPE(model) = tokenizer.get_model() {
            let mut model = model.clone();
            model.resize_cache(0);
            tokenizer.with_model(model);
        }
        let template = Template::open(folder)?;
        let mut encoder = Self { tokenizer, template, prompt: prompt.clone(), slots: Vec::new() };
        encoder.find_slots()?;
        Ok(encoder)
    }

    pub fn slots(&self) -> &[u32] {
        &self.slots
    }

    /// Every prompt ends with the same text, so one of them shows whether a letter stays apart from it.
    fn find_slots(&mut self) -> Result<()> {
        let payload = Decision::yes_or_no("", "?").payload(&State::of_text("."), &[0, 1]);
        let text = self.template.render(&self.prompt, &payload)?;
        if !text.contains(&payload) {
            return Err(
                ErrorKind::Model.error("the model's chat template drops or alters the user's message")
            );
        }
        let before = self.tokens(&text)?;
        for letter in LETTERS.chars().map(String::from) {
            let [token] = self.tokens(&letter)?[..] else { break };
            if self.slots.contains(&token)
                || !self.tokenizer.decode(&[token], false).is_ok_and(|decoded| decoded == letter)
                || self.tokens(&format!("{text}{letter}"))?.split_last() != Some((&token, &before))
            {
                break;
            }
            self.slots.push(token);
        }
        match self.slots.len() {
            0 | 1 => Err(ErrorKind::Model.error(self.no_slot())),
            _ => Ok(()),
        }
    }

    fn no_slot(&self) -> String {
        let letter = &LETTERS[self.slots.len()..][..1];
        format!("this model has no token of its own for the answer {letter}")
    }

    /// One prompt for each order of each decision. Each is tokenised whole, so sharing changes no token.
    pub fn encode(&self, state: &State, decisions: &[Decision], limit: usize) -> Result<Batch> {
        let (mut prompts, mut opening) = (Vec::new(), None);
        // The one that is likeliest to be refused is tried before the work on the others.
        if let Some(longest) = decisions.iter().skip(1).max_by_key(|decision| decision.bytes()) {
            self.one(longest, &longest.payload(state, &longest.orders()[0]), limit)?;
        }
        for decision in decisions {
            for order in decision.orders() {
                interrupt::check()?;
                let payload = decision.payload(state, &order);
                let (text, tokens) = self.one(decision, &payload, limit)?;
                if opening.is_none() {
                    let end = text.rfind(&payload).map_or(0, |start| start + state.opening().len());
                    opening = Some(self.tokens(&text[..end])?);
                }
                prompts.push(TokenizedPrompt { tokens, sha256: sha256(&text) });
            }
        }
        let mut opening = opening.unwrap_or_default();
        opening.pop();
        // The comma after the state can merge with more than its last token, as in `)"},`.
        let shared = |TokenizedPrompt { tokens, .. }: &TokenizedPrompt| {
            common(&opening, &tokens[..tokens.len().saturating_sub(1)])
        };
        let prefix = prompts.iter().map(shared).min().unwrap_or(0);
        Ok(Batch { prompts, prefix, nominal_prefix: opening.len() })
    }

    /// The prompt with this payload, and its tokens.
    fn one(&self, decision: &Decision, payload: &str, limit: usize) -> Result<(String, Vec<u32>)> {
        let refuse = |why: &str| Err(invalid(format_args!("decision {}: {why}", excerpt(&decision.id))));
        if decision.options.len() > self.slots.len() {
            return refuse(&self.no_slot());
        }
        let text = self.template.render(&self.prompt, payload)?;
        if self.is_surely_over(&text, limit)? {
            return refuse(&format!("its prompt is over the limit of {limit} tokens"));
        }
        match self.tokens(&text)? {
            tokens if tokens.len() > limit => {
                refuse(&format!("its prompt of {} tokens is over the limit of {limit} tokens", tokens.len()))
            }
            tokens => Ok((text, tokens)),
        }
    }

    fn is_surely_over(&self, mut text: &str, limit: usize) -> Result<bool> {
        let mut count = 0;
        while text.len() > PIECE && count <= limit {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE));
            count += self.tokens(piece)?.len().saturating_sub(SEAM);
            text = rest;
        }
        Ok(count > limit)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.tokenizer.encode_fast(text, false);
        Ok(encoding.context(ErrorKind::Input, "the prompt cannot be tokenised")?.get_ids().to_vec())
    }

    /// The most memory that encoding takes, for `prompts` of at most `bytes` each.
    pub fn working_bytes(prompts: usize, bytes: usize, limit: usize) -> u64 {
        let tokenised = bytes.min(limit.saturating_add(2 * PIECE));
        (64 * bytes + 256 * tokenised + prompts * (4 * bytes.min(limit) + 1024)) as u64
    }
}

/// The length of the longest common prefix.
pub(super) fn common(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

pub(super) fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
