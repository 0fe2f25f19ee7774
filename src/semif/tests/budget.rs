//! The scorer as a tenant.

use std::time::Duration;

use super::models::Bench;
use super::*;
use crate::budget::{Ledger, MIB, Need};
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::semif::model::{Form, Forward, LanguageNetwork, Past};
use crate::semif::passes::Passes;

/// A network whose allocator refuses any pass of more than so many tokens.
struct Cramped<'a>(&'a LanguageNetwork, usize);

impl Cramped<'_> {
    fn allocate(&self, tokens: usize) -> Result<()> {
        if tokens > self.1 { Err(ErrorKind::Memory.error("injected")) } else { Ok(()) }
    }
}

impl Forward for Cramped<'_> {
    fn extend(&self, past: &mut Past, tokens: &[u32]) -> Result<()> {
        self.allocate(tokens.len()).and_then(|()| self.0.extend(past, tokens))
    }

    fn read(&self, past: &mut Past, rows: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        self.allocate(rows.len() * rows[0].len()).and_then(|()| self.0.read(past, rows))
    }
}

#[test]
fn a_failed_allocation_is_retried_in_smaller_passes_that_change_nothing() {
    for model in ["llama", "qwen"] {
        let bench = Bench::new(model, Form::of(Recipe { fused: true, ..Recipe::cpu(Scheme::Float) }), |_| {});
        let run = |most| bench.run(&mut Passes { network: &Cramped(&bench.network, most), size: 512 });
        for most in [64, 150] {
            for (ours, theirs) in run(most).unwrap().iter().zip(expected(model)) {
                assert!(gap(ours, &theirs.option_logits) < 1e-4, "{model} {most}");
            }
        }
        assert_eq!(run(10).unwrap_err().kind(), ErrorKind::Memory);
    }
}

#[test]
fn a_call_is_split_to_fit_and_refused_only_when_one_prompt_cannot() {
    let rows = rows();
    let decision = rows[7].decision.clone().or_ordered(Some(crate::semif::Orderings::Rotations)).unwrap();
    let row = Row { state: rows[8].state.clone(), decision };
    let all = |scorer: &Scorer| {
        let answer = scorer.direct(&row)?.answer;
        Result::Ok(
            answer.readings().iter().flat_map(|reading| reading.option_logits.clone()).collect::<Vec<_>>(),
        )
    };
    let within = |cap| {
        let ledger = Ledger::fixed(u64::MAX);
        let scorer = scorer("qwen", Dtype::F32, ledger.interactive_tenant("decisions", cap));
        (ledger, scorer)
    };
    let mut caps = (4 * MIB..32 * MIB).step_by(1 << 17);
    let least = caps.find(|&cap| all(&within(cap).1).is_ok()).unwrap();
    assert!(gap(&all(&within(least).1).unwrap(), &all(&within(u64::MAX).1).unwrap()) < 1e-4);

    // Rules 13, 15 and 16: the cap holds, nothing stays lent, and the next call works.
    let (ledger, scorer) = within(least - (1 << 17));
    let error = all(&scorer).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Memory && error.to_string().contains("the cap on decisions"),
        "{error}"
    );
    assert_eq!(ledger.statement().tenants[0].working_bytes, 0);
    assert!(gap(&logits(&scorer, &rows[3]), &expected("qwen")[3].option_logits) < 1e-4);
}

#[test]
fn the_prefix_and_then_the_model_are_given_up_and_come_back() {
    for model in ["llama", "qwen"] {
        let ledger = Ledger::fixed(64 * MIB);
        let scorer = scorer(model, Dtype::Auto, ledger.interactive_tenant("decisions", u64::MAX));
        let (other, rows) = (ledger.tenant("speech", u64::MAX), rows());
        let held = || ledger.statement().tenants[0].clone();
        let first = logits(&scorer, &rows[8]);
        let loaded = held();
        assert!(loaded.model_bytes > 0 && loaded.cache_bytes > 0 && loaded.working_bytes == 0);
        assert_eq!(logits(&scorer, &rows[8]), first);
        logits(&scorer, &rows[3]);
        assert!(held().cache_bytes < loaded.cache_bytes);
        assert_eq!(logits(&scorer, &rows[8]), first);

        drop(other.admit("a slice", Need::exactly(0, 64 * MIB)).unwrap());
        assert_eq!((held().model_bytes, held().cache_bytes, held().evictions), (0, 0, 1));
        assert_eq!(logits(&scorer, &rows[8]), first);
        assert_eq!(ledger.evict_idle(Duration::ZERO), ["decisions"]);
        assert_eq!(held().model_bytes + held().cache_bytes, 0);
    }
}
