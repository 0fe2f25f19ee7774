//! The self-check, on the CPU and with injected faults.

use std::cell::Cell;

use tempfile::TempDir;

use super::gpu_graphs::fastest;
use super::*;
use crate::error::{ErrorKind, Result};
use crate::nn::graph::inspect::{self, Fault};
use crate::nn::recipe::Scheme;
use crate::report::Recorded;
use crate::resident::Loader;
use crate::semif::check::{CLOSE, SelfCheck, difference, trial};
use crate::semif::encoder::PromptEncoder;
use crate::semif::model::{Form, LanguageModel, LanguageNetwork};

/// A model that is converted for a GPU, in a cache of its own.
struct Converted {
    model: Arc<LanguageModel>,
    encoder: PromptEncoder,
    check: SelfCheck,
    loader: Loader,
    report: Arc<Recorded>,
    folder: TempDir,
}

impl Converted {
    fn new(name: &str, scheme: Scheme) -> Self {
        let (folder, report) = (tempfile::tempdir().unwrap(), Arc::new(Recorded::default()));
        let store = Store::at(folder.path().join("cache"), "", report.clone());
        let loader = Loader { name: name.into(), runtime: runtime(), store, tenant: roomy(), threads: 1 };
        let model = Arc::new(LanguageModel::open(&fixture(name)).unwrap());
        let encoder = PromptEncoder::open(&fixture(name), &Prompt::default()).unwrap();
        let form = fastest(name, scheme, &loader.runtime.version);
        model.convert(form, encoder.slots(), folder.path()).unwrap();
        let check = SelfCheck::new(form, &model.fingerprint, &loader).unwrap();
        for form in [check.plain, check.fused] {
            inspect::emulate_bfloat(&folder.path().join(form.file()));
        }
        Self { model, encoder, check, loader, report, folder }
    }

    fn inject(&self, op: &str, fault: Fault) {
        inspect::inject(&self.folder.path().join(self.check.fused.file()), op, fault);
    }

    fn open(&self, form: Form) -> Result<LanguageNetwork> {
        LanguageNetwork::load(self.model.clone(), form, self.folder.path(), &crate::testing::on_cpu(1))
    }

    /// The chosen form, and how many graphs were loaded to choose it.
    fn choose(&self) -> (Form, usize) {
        let loads = Cell::new(0);
        let chosen = self.check.choose(&self.loader, &self.encoder, |form| {
            loads.set(loads.get() + 1);
            self.open(form)
        });
        (chosen.unwrap(), loads.get())
    }
}

#[test]
fn a_sound_fused_graph_is_kept_and_checked_again_only_if_the_verdict_is_damaged() {
    for (model, scheme) in [("llama", Scheme::Half), ("qwen", Scheme::Half), ("qwen", Scheme::BFloat)] {
        let converted @ Converted { check, loader, .. } = &Converted::new(model, scheme);
        assert_eq!(check.remembered(loader), None);
        assert_eq!(converted.choose(), (check.fused, 2), "{}", converted.report.text());
        assert_eq!((converted.choose(), check.remembered(loader)), ((check.fused, 0), Some(check.fused)));

        let mut files = walkdir::WalkDir::new(loader.store.root()).into_iter().flatten();
        let verdict = files.find(|file| file.file_name() == "verdict.json").unwrap();
        std::fs::write(verdict.path(), "?".repeat(verdict.metadata().unwrap().len() as usize)).unwrap();
        assert_eq!(converted.choose(), (check.fused, 2));
    }
}

#[test]
fn a_fused_graph_that_fails_or_disagrees_gives_way_to_the_plain_one_for_good() {
    for (op, fault, why) in [
        ("Attention", Fault::Missing, "failed: cannot load"),
        ("GatedDeltaNet", Fault::Swaps(0, 2), "failed: cannot run"),
        ("Attention", Fault::Ignores(3), "apart"),
        ("Attention", Fault::Swaps(1, 2), "apart"),
        ("GatedDeltaNet", Fault::Ignores(6), "apart"),
        ("GatedDeltaNet", Fault::Swaps(4, 5), "not finite"),
    ] {
        let converted @ Converted { check, loader, .. } = &Converted::new("qwen", Scheme::Half);
        converted.inject(op, fault);
        let (chosen, said) = (converted.choose(), converted.report.text());
        assert_eq!(chosen, (check.plain, 2), "{op} {fault:?}: {said}");
        assert!(said.contains("runs as the plain graph") && said.contains(why), "{said}");
        assert_eq!((converted.choose(), check.remembered(loader)), ((check.plain, 0), Some(check.plain)));
    }
}

#[test]
fn a_want_of_memory_is_no_verdict() {
    let converted @ Converted { check, loader, encoder, .. } = &Converted::new("llama", Scheme::Half);
    let cramped = |form| {
        if form == check.fused { Err(ErrorKind::Memory.error("injected")) } else { converted.open(form) }
    };
    assert_eq!(check.choose(loader, encoder, cramped).unwrap_err().kind(), ErrorKind::Memory);
    assert_eq!(converted.choose(), (check.fused, 2));
}

#[test]
fn on_real_weights_the_limit_lies_between_rounding_and_a_lost_mask() {
    let converted = Converted::new(&smollm(), Scheme::BFloat);
    let logits = |form| trial(&converted.open(form).unwrap(), &converted.encoder).unwrap();
    let plain = logits(converted.check.plain);
    let rounding = difference(&plain, &logits(converted.check.fused));
    converted.inject("Attention", Fault::Ignores(3));
    let fault = difference(&plain, &logits(converted.check.fused));
    assert!(0.0 < rounding && rounding < CLOSE / 2.0 && fault > 2.0 * CLOSE, "{rounding} {fault}");
}
