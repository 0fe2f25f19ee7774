//! The graphs for a GPU run on the CPU here, with injected faults.

use std::sync::Arc;

use super::*;
use crate::speech::engine::tests::{Bench, Fault, overflowing, with_fault};
use crate::speech::fixtures::fixture;
use crate::store::PARAKEET;

const FLOAT: (Scheme, bool) = (Scheme::Float, false);
const PLAIN: (Scheme, bool) = (Scheme::Half, false);
const FUSED: (Scheme, bool) = (Scheme::Half, true);

fn on_a_gpu() -> Candidates {
    let half = Recipe::cuda(Scheme::Half);
    Candidates { safe: Recipe::cuda(Scheme::Float), fast: vec![half.fusing(), half] }
}

fn kept(setup: &EngineSetup) -> (Scheme, bool) {
    let verdict = compare(setup, &on_a_gpu()).unwrap();
    (verdict.scheme, verdict.fused)
}

/// Spoils the output of the recipes that it is `chosen` for.
fn disagreeing(chosen: fn(Recipe) -> bool) -> Fault {
    Arc::new(move |recipe, _, encoded| {
        encoded.iter_mut().filter(|_| chosen(recipe)).for_each(|window| window.hidden.reverse());
        Ok(())
    })
}

#[test]
fn the_fastest_recipe_that_agrees_is_kept() {
    let (bench, model) = (Bench::new(), overflowing());
    assert_eq!(kept(&bench.tiny()), FUSED);
    assert_eq!(kept(&with_fault(bench.tiny(), disagreeing(|recipe| recipe.fused))), PLAIN);
    assert_eq!(kept(&bench.setup(model.path(), u64::MAX)), FLOAT);
}

#[test]
fn a_fused_graph_that_fails_is_never_tried_again_even_if_it_took_the_check_with_it() {
    let bench = Bench::new();
    let poisoning: Fault = Arc::new(|recipe, _, _| match recipe.scheme {
        Scheme::Half => Err(ErrorKind::Runtime.error("injected")),
        _ => Ok(()),
    });
    assert!(compare(&with_fault(bench.tiny(), poisoning), &on_a_gpu()).is_err());
    assert_eq!((kept(&bench.tiny()), bench.said("fused f16 has failed here before")), (PLAIN, 1));
}

/// With a budget that has room for f16, and none for f32.
fn tight(bench: &Bench, fault: Fault) -> EngineSetup {
    let roomy = with_fault(bench.tiny(), fault.clone());
    let float = roomy.cost(Recipe::cuda(Scheme::Float), clip().unwrap().len(), 1).total();
    with_fault(bench.setup(&fixture("parakeet-tdt"), float - 1), fault)
}

#[test]
fn without_room_for_f32_the_cpu_gives_the_reference() {
    let bench = Bench::new();
    assert_eq!(kept(&tight(&bench, disagreeing(|_| false))), FUSED);
    assert_eq!(kept(&tight(&bench, disagreeing(|recipe| recipe.fused))), PLAIN);
    assert!(!bench.tiny().loader.store.cached().iter().any(|entry| entry.name.contains("f32")));
}

#[test]
fn f16_that_differs_from_the_cpu_stands_in_only_until_f32_fits() {
    let bench = Bench::new();
    let inexact = disagreeing(|recipe| recipe.scheme == Scheme::Half);
    let stopgap = verdict(&tight(&bench, inexact.clone()), &on_a_gpu()).unwrap();
    assert!(stopgap.scheme == Scheme::Half && stopgap.doubt.unwrap().contains("f32 does not fit"));
    let better = verdict(&with_fault(bench.tiny(), inexact), &on_a_gpu()).unwrap();
    assert_eq!((better.scheme, better.doubt), (Scheme::Float, None));
}

#[test]
fn a_card_that_fails_every_graph_is_not_remembered_against_the_fused_one() {
    let bench = Bench::new();
    let broken: Fault =
        Arc::new(
            |recipe, _, _| if recipe.padded { Err(ErrorKind::Runtime.error("injected")) } else { Ok(()) },
        );
    assert!(compare(&tight(&bench, broken), &on_a_gpu()).is_err());
    assert!(!bench.tiny().loader.store.cached().iter().any(|entry| entry.name.contains("failed")));
}

#[test]
fn a_fused_graph_never_runs_unchecked() {
    assert_eq!(on_a_gpu().unchecked(), Recipe::cuda(Scheme::Half));
}

#[test]
fn the_default_model_must_hear_the_clip_however_its_name_is_spelled() {
    let bench = Bench::new();
    let spellings = [
        format!("{PARAKEET}@541d1f99c6b0c3cd0b11a95167540bb8edefd82b"),
        format!("{PARAKEET}@refs/pr/1"),
        PARAKEET.to_uppercase(),
    ];
    for name in spellings {
        let mut setup = bench.tiny();
        setup.loader.name = name;
        let error = choose(&setup, Precision::F32).unwrap_err();
        assert!(error.to_string().starts_with("self-check failed"), "{error}");
    }
    assert_eq!(bench.said("converting"), 1);
}
