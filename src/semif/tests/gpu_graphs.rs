//! The graphs that a GPU runs, on the CPU.
//!
//! The fused operators run in the runtime's own CPU kernels, which share no code with CUDA's. It has none for
//! attention or products in bf16, so those are [emulated](inspect::emulate_bfloat).

use super::models::Bench;
use super::*;
use crate::nn::graph::inspect;
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::cuda_kernels::RELEASES;
use crate::semif::model::{Form, Forward, LanguageModel};
use crate::semif::passes::Passes;

/// The form that `model` is converted to under a release of the runtime.
pub(super) fn fastest(model: &str, scheme: Scheme, release: &str) -> Form {
    Form::fastest(Recipe::cuda(scheme), &LanguageModel::open(&fixture(model)).unwrap().config, release)
}

/// The plain form and each fused one. No GPU gets those in f32, where the least slip shows.
fn forms(scheme: Scheme) -> [Form; 3] {
    let fused = Recipe::cuda(scheme).fusing();
    [Form::of(Recipe::cuda(scheme)), Form::of(fused), Form { recipe: fused, is_recent: true }]
}

#[test]
fn each_release_gets_the_fused_operators_that_it_has_kernels_for() {
    for (model, release, operators) in [
        ("qwen", RELEASES[0], &["Attention", "GatedDeltaNet"][..]),
        ("qwen", RELEASES[1], &["LinearAttention", "MultiHeadAttention"]),
        ("llama", RELEASES[0], &["Attention"]),
        ("llama", RELEASES[1], &["MultiHeadAttention"]),
    ] {
        for scheme in [Scheme::Float, Scheme::Half, Scheme::BFloat] {
            let (form, folder) = (fastest(model, scheme, release), tempfile::tempdir().unwrap());
            LanguageModel::open(&fixture(model)).unwrap().convert(form, &[0, 1], folder.path()).unwrap();
            assert_eq!(inspect::without_kernels_in(&[release], folder.path()), [].into(), "{form:?}");
            let mixers = |form: Form| {
                let all = inspect::operators(&folder.path().join(form.file())).into_iter();
                let mixes =
                    |op: &String| op.ends_with("Attention") || op == "GatedDeltaNet" || op == "Softmax";
                all.filter(mixes).collect::<Vec<_>>()
            };
            let plain = if model == "qwen" { &["LinearAttention", "Softmax"][..] } else { &["Softmax"] };
            assert_eq!(mixers(form), if scheme == Scheme::Float { plain } else { operators });
            assert_eq!(mixers(form.fallback().unwrap_or(form)), plain);
        }
    }
}

#[test]
fn every_form_equals_transformers_padded_and_batched_in_passes_of_any_size() {
    for model in ["llama", "qwen"] {
        for (scheme, most) in [(Scheme::Float, 1e-4), (Scheme::Half, 0.03), (Scheme::BFloat, 0.25)] {
            for form in forms(scheme) {
                let bench = Bench::new(model, form, inspect::emulate_bfloat);
                for size in [1, 50, 2048] {
                    let ours = bench.run(&mut Passes { network: &bench.network, size }).unwrap();
                    for (ours, theirs) in ours.iter().zip(expected(model)) {
                        let gap = gap(ours, &theirs.option_logits);
                        assert!(gap < most, "{model} {form:?} {size}: {gap}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_row_reads_the_same_alone_and_in_a_batch_after_any_length_of_past() {
    let tokens: Vec<u32> = (0..90).map(|index| index * 37 % 480).collect();
    let rows = [&tokens[20..37], &tokens[40..41], &tokens[50..66], &tokens[70..79]];
    let cpu =
        Bench::new("qwen", Form::of(Recipe { fused: true, ..Recipe::cpu(Scheme::Float) }), |_| {}).network;
    for form in forms(Scheme::Float) {
        let network = Bench::new("qwen", form, |_| {}).network;
        for known in 0..=9 {
            let mut past = network.start();
            Passes { network: &network, size: 4 }.extend(&mut past, &tokens[..known]).unwrap();
            for (row, ours) in rows.iter().zip(network.read(&mut past, &rows).unwrap()) {
                let whole = cpu.read(&mut cpu.start(), &[&[&tokens[..known], row].concat()]).unwrap();
                let whole: Vec<_> = whole[0].iter().map(|&logit| logit.into()).collect();
                assert!(gap(&ours, &whole) < 1e-4, "{form:?} {known} {}", row.len());
            }
        }
    }
}

#[test]
fn f16_stays_far_from_overflow_on_real_weights() {
    let bench = Bench::new(&smollm(), Form::of(Recipe::cuda(Scheme::Half)), inspect::watch_halves);
    let row = &rows()[0];
    let batch = bench.encoder.encode(&row.state, std::slice::from_ref(&row.decision), MAX_TOKENS).unwrap();
    let peak = bench.network.run(&bench.network.start(), &[&batch.prompts[0].tokens], "peak").unwrap()[0];
    assert!((1.0..30_000.0).contains(&peak), "{peak}");
}
