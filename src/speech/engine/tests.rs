use std::fs;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;
use crate::budget::{Ledger, MIB};
use crate::nn::recipe::Scheme;
use crate::ort::session::SessionOptions;
use crate::report::Recorded;
use crate::resident::Loader;
use crate::speech;
use crate::speech::fixtures::{Case, altered, fixture};
use crate::speech::model::{Cost, Decode, Model, Network, Profile};
use crate::speech::window::Hints;
use crate::store::{PARAKEET, Store};
use crate::testing::runtime;

/// An empty cache, and what was said about it.
pub(super) struct Bench {
    cache: TempDir,
    pub report: Arc<Recorded>,
}

impl Bench {
    pub fn new() -> Self {
        Self { cache: tempfile::tempdir().unwrap(), report: Arc::default() }
    }

    pub fn setup(&self, path: &Path, budget: u64) -> EngineSetup {
        EngineSetup {
            model: speech::open_model(path).unwrap(),
            loader: Loader {
                name: "tiny".into(),
                runtime: runtime(),
                store: Store::at(self.cache.path(), "http://127.0.0.1:1", self.report.clone()),
                tenant: Ledger::fixed(budget).tenant("speech", u64::MAX),
                threads: 2,
            },
        }
    }

    pub fn tiny(&self) -> EngineSetup {
        self.setup(&fixture("parakeet-tdt"), u64::MAX)
    }

    pub fn said(&self, text: &str) -> usize {
        self.report.text().matches(text).count()
    }
}

fn audio() -> Vec<f32> {
    Case { samples: 128_000, ..Case::default() }.audio()
}

/// The same function as the fixture's, with weights that f16 cannot hold.
pub(super) fn overflowing() -> TempDir {
    altered("parakeet-tdt", |name, values| {
        let factor = match name {
            "encoder.layers.1.self_attn.v_proj.weight" => 2f32.powi(-22),
            "encoder.layers.1.self_attn.o_proj.weight" => 2f32.powi(22),
            _ => 1.0,
        };
        values.iter_mut().for_each(|value| *value *= factor);
    })
}

#[test]
fn the_self_check_runs_once_and_keeps_only_what_it_chose() {
    let bench = Bench::new();
    for _ in 0..2 {
        assert_eq!(Engine::load(bench.tiny(), Precision::Auto, 120.0).unwrap().precision(), "int8");
    }
    assert_eq!(
        (bench.said("self-check: using int8;"), bench.said("converting")),
        (1, 2),
        "{}",
        bench.report.text()
    );
    assert_eq!(bench.said("warning: self-check: tiny got"), 1);
    assert!(!bench.tiny().loader.store.cached().iter().any(|entry| entry.name.contains("blocks")));
}

#[test]
fn the_default_model_garbling_the_clip_is_an_error_every_time() {
    let bench = Bench::new();
    let named = |name: &str| EngineSetup {
        loader: Loader { name: name.into(), ..bench.tiny().loader },
        ..bench.tiny()
    };
    for _ in 0..2 {
        let error = Engine::load(named(PARAKEET), Precision::F32, 120.0).err().unwrap();
        assert!(error.to_string().starts_with("self-check failed"), "{error}");
    }
}

#[test]
fn an_overflow_in_f16_is_redone_in_f32() {
    let (bench, model, audio) = (Bench::new(), overflowing(), audio());
    let setup = bench.setup(model.path(), u64::MAX);
    let started = setup.start(Recipe::cpu(Scheme::Half), audio.len()).unwrap();
    let engine = Engine::new(setup, started);
    let words = engine.words(&[Window::plain(&audio)]).unwrap();
    assert_eq!((engine.precision(), bench.said("f16 overflowed")), ("f32", 1));
    assert!(!words[0].is_empty());
    assert_eq!(
        words,
        Engine::load(bench.tiny(), Precision::F32, 120.0).unwrap().words(&[Window::plain(&audio)]).unwrap()
    );
}

#[test]
fn a_small_budget_shortens_slices_and_a_smaller_one_refuses_with_both_figures() {
    let bench = Bench::new();
    let with = |budget| Engine::load(bench.setup(&fixture("parakeet-tdt"), budget), Precision::F32, 120.0);
    let budget = Engine::load(bench.tiny(), Precision::F32, 30.0).unwrap().planned_memory();
    let engine = with(budget).unwrap();
    assert!((30.0..120.0).contains(&engine.slice_for(120.0)) && engine.planned_memory() <= budget);
    assert_eq!(bench.said("instead of 120 s to stay within the memory budget"), 1);
    assert_eq!(engine.words(&[Window::plain(&vec![0.1; engine.fit.samples][..]); 3]).unwrap().len(), 3);

    let error = with(5 * MIB).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Memory);
    assert!(error.to_string().contains("MiB but the memory budget is 5 MiB"), "{error}");
}

#[test]
fn an_evicted_model_comes_back_with_the_same_words() {
    let (bench, audio, ledger) = (Bench::new(), audio(), Ledger::fixed(u64::MAX));
    let setup = EngineSetup {
        loader: Loader { tenant: ledger.tenant("speech", u64::MAX), ..bench.tiny().loader },
        ..bench.tiny()
    };
    let engine = Engine::load(setup, Precision::F32, 120.0).unwrap();
    let before = engine.words(&[Window::plain(&audio)]).unwrap();
    assert_eq!(ledger.evict_idle(std::time::Duration::ZERO), ["speech"]);
    assert_eq!(ledger.statement().tenants[0].model_bytes, 0);
    assert!(!before[0].is_empty() && engine.words(&[Window::plain(&audio)]).unwrap() == before);
}

#[test]
fn files_overwritten_in_the_cache_are_made_again() {
    let (bench, audio) = (Bench::new(), audio());
    let run = || {
        Engine::load(bench.tiny(), Precision::F32, 120.0).unwrap().words(&[Window::plain(&audio)]).unwrap()
    };
    let before = run();
    let entries = bench.tiny().loader.store.cached();
    let files =
        entries.iter().flat_map(|entry| ["encoder.onnx", "verdict.json"].map(|name| entry.path.join(name)));
    for file in files.filter(|file| file.exists()) {
        fs::write(&file, vec![b'x'; fs::metadata(&file).unwrap().len() as usize]).unwrap();
    }
    assert_eq!((run(), bench.said("converting")), (before, 2));
}

/// What is done to the encoder's output for some windows, in a recipe.
pub(super) type Fault = Arc<dyn Fn(Recipe, &[&[f32]], &mut [Encoded]) -> Result<()> + Send + Sync>;

/// A model, or its network in a recipe, with an injected fault.
struct Faulty<T>(T, Fault);

pub(super) fn with_fault(setup: EngineSetup, fault: Fault) -> EngineSetup {
    EngineSetup { model: Arc::new(Faulty(setup.model, fault)), ..setup }
}

impl Model for Faulty<Arc<dyn Model>> {
    fn profile(&self) -> Profile {
        self.0.profile()
    }

    fn fingerprint(&self) -> Option<String> {
        self.0.fingerprint()
    }

    fn cost(&self, recipe: Recipe, samples: usize, batch: usize) -> Cost {
        // As in a real model, the weights outweigh a short window's working memory.
        let cost = self.0.cost(recipe, samples, batch);
        Cost { resident: cost.resident + recipe.scheme.bytes(50_000_000), ..cost }
    }

    fn convert(&self, recipe: Recipe, folder: &Path) -> Result<()> {
        self.0.convert(recipe, folder)
    }

    fn load(&self, recipe: Recipe, folder: &Path, options: SessionOptions) -> Result<Box<dyn Network>> {
        Ok(Box::new(Faulty((self.0.load(recipe, folder, options)?, recipe), self.1.clone())))
    }
}

impl Network for Faulty<(Box<dyn Network>, Recipe)> {
    fn encode(&self, windows: &[&[f32]], wanted: Wanted) -> Result<Vec<Encoded>> {
        let Self((network, recipe), fault) = self;
        let mut encoded = network.encode(windows, wanted)?;
        fault(*recipe, windows, &mut encoded).map(|()| encoded)
    }
}

impl Decode for Faulty<(Box<dyn Network>, Recipe)> {
    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>> {
        self.0.0.decode(windows, hints)
    }
}

/// Notes the seconds in each window of each run.
fn watching(setup: EngineSetup) -> (EngineSetup, Arc<Mutex<Vec<Vec<usize>>>>) {
    let runs = Arc::<Mutex<Vec<Vec<usize>>>>::default();
    let noted = runs.clone();
    let note: Fault = Arc::new(move |_, windows, _| {
        locked(&noted).push(windows.iter().map(|window| window.len() / SAMPLE_RATE).collect());
        Ok(())
    });
    (with_fault(setup, note), runs)
}

#[test]
fn a_warm_up_that_went_well_is_not_repeated() {
    let bench = Bench::new();
    let (setup, runs) = watching(bench.tiny());
    for seconds in [20, 20, 30] {
        setup.warm_up(&mut setup.start(Recipe::cpu(Scheme::Float), seconds * SAMPLE_RATE).unwrap()).unwrap();
    }
    assert_eq!(*locked(&runs), [[20; 4], [30; 4]]);
}

#[test]
fn padded_batches_hold_windows_of_like_length_and_as_many_as_the_budget_allows() {
    let (bench, audio) = (Bench::new(), audio().repeat(8));
    let (setup, runs) = watching(bench.tiny());
    let started = setup.start(Recipe::cuda(Scheme::Float), 60 * SAMPLE_RATE).unwrap();
    let engine = Engine::new(setup, started);
    let windows =
        [2, 60, 3, 3, 59, 20, 4, 2, 3, 5].map(|seconds| Window::plain(&audio[..seconds * SAMPLE_RATE]));
    let together = engine.words(&windows).unwrap();
    assert_eq!(*locked(&runs), [vec![60, 59, 20], vec![5, 4, 3, 3, 3, 2, 2]]);
    let text = |words: &[Word]| words.iter().map(|word| word.word.clone()).collect::<Vec<_>>();
    for (window, words) in windows.iter().zip(&together) {
        assert_eq!(text(words), text(&engine.words(&[*window]).unwrap()[0]));
    }
}

#[test]
fn an_allocator_that_refuses_gets_smaller_batches_and_slices() {
    let bench = Bench::new();
    // A GPU's allocator that fails in any run of more than 100 s in all.
    let cramped: Fault = Arc::new(|_, windows, _| match windows.concat().len() > 100 * SAMPLE_RATE {
        true => Err(ErrorKind::Memory.error("injected")),
        false => Ok(()),
    });
    let setup = with_fault(bench.tiny(), cramped);
    let mut started = setup.start(Recipe::cpu(Scheme::Float), 120 * SAMPLE_RATE).unwrap();
    setup.warm_up(&mut started).unwrap();
    assert!(
        started.fit.batch == 1 && (60..=100).contains(&(started.fit.samples / SAMPLE_RATE)),
        "{:?}",
        started.fit
    );

    drop(started);
    let started = setup.start(Recipe::cpu(Scheme::Float), 40 * SAMPLE_RATE).unwrap();
    let words = Engine::new(setup, started).words(&[Window::plain(&audio().repeat(5)[..]); 4]).unwrap();
    assert_eq!((words.len(), bench.said("fewer slices are run at a time")), (4, 1));
    assert!(!words[0].is_empty() && words[0].len() == words[3].len());
}

#[test]
fn a_refusal_of_short_windows_does_not_end_batches_of_long_ones() {
    let (bench, audio) = (Bench::new(), audio().repeat(5));
    let no_crowds: Fault =
        Arc::new(
            |_, windows, _| if windows.len() > 4 { Err(ErrorKind::Memory.error("injected")) } else { Ok(()) },
        );
    let (setup, runs) = watching(with_fault(bench.tiny(), no_crowds));
    let started = setup.start(Recipe::cuda(Scheme::Float), 60 * SAMPLE_RATE).unwrap();
    let engine = Engine::new(setup, started);
    engine.words(&[Window::plain(&audio[..SAMPLE_RATE]); 6]).unwrap();
    engine.words(&[Window::plain(&audio); 2]).unwrap();
    assert_eq!(*locked(&runs), [vec![1; 3], vec![1; 3], vec![40; 2]]);
}
