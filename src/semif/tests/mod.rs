//! The models here have random weights; `bench/fixture_semif.py` makes them, with transformers' logits.

mod budget;
mod check;
mod gpu_graphs;
mod models;
mod payload;
mod service;
mod statistics;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use super::accuracy::Prediction;
use super::row::Row;
use super::{Dtype, MAX_TOKENS, Prompt, Scorer, ScorerSettings, Source, lines};
use crate::budget::Tenant;
use crate::report::Quiet;
use crate::store::Store;
use crate::testing::{repository, runtime};

const MODELS: [&str; 3] = ["llama", "qwen", "qwen-text"];

/// Real weights, which are fetched once.
fn smollm() -> String {
    let folder = crate::testing::store().model("HuggingFaceTB/SmolLM2-135M-Instruct").unwrap();
    folder.to_str().unwrap().into()
}

fn fixture(name: &str) -> PathBuf {
    repository("tests/fixtures/semif").join(name)
}

/// A copy of a model, for a test to damage.
fn copied(model: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in std::fs::read_dir(fixture(model)).unwrap().flatten() {
        std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
}

fn rows() -> Vec<Row> {
    lines::read(&fixture("rows.jsonl"), Row::parse).unwrap()
}

/// What transformers made of [`rows`].
fn expected(model: &str) -> Vec<Prediction> {
    lines::read(&fixture(&format!("{model}.jsonl")), Prediction::parse).unwrap()
}

/// A cache that starts empty, so that graphs come from the code under test, and whose hub is no address at all.
fn store() -> Store {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = repository("target/tmp/semif-cache");
        let _ = std::fs::remove_dir_all(&folder);
        folder
    });
    Store::at(&*FOLDER, "", Arc::new(Quiet))
}

fn scorer(model: &str, precision: Dtype, tenant: Tenant) -> Scorer {
    let source = Source::local(&fixture(model), &store()).unwrap();
    let setup =
        ScorerSettings { source, precision, prompt: Prompt::default(), max_tokens: MAX_TOKENS, threads: 1 };
    Scorer::new(setup, &runtime(), &store(), tenant).unwrap()
}

fn roomy() -> Tenant {
    crate::budget::Ledger::fixed(u64::MAX).interactive_tenant("decisions", u64::MAX)
}

fn logits(scorer: &Scorer, row: &Row) -> Vec<f64> {
    scorer.direct(row).unwrap().answer.readings()[0].option_logits.clone()
}

/// The largest difference over the shorter list. NaN counts as the largest.
fn gap<T: Copy + Into<f64>>(a: &[T], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(&a, b)| (a.into() - b).abs()).max_by(f64::total_cmp).unwrap()
}
