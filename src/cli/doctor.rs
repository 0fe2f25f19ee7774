//! `transcribe doctor`

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;

use super::console::Console;
use super::{EngineArgs, print};
use crate::audio::SAMPLE_RATE;
use crate::budget::MIB;
use crate::device::{Device, DeviceChoice, default_threads, gpu, peak_resident};
use crate::error::{ErrorKind, Result};
use crate::eval::word_errors;
use crate::nn;
use crate::report::Report;
use crate::speech;
use crate::speech::engine::check;
use crate::store::{PARAKEET, Store, hub_name};
use crate::transcriber::placement::device_choice::{self, Chosen};
use crate::transcriber::{Request, Transcriber};

#[derive(Args)]
pub(super) struct Doctor {
    /// Also run the model on this device, and report its accuracy, speed and peak memory
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Doctor {
    /// Without `--verify` it fetches nothing.
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        let options = self.engine.options(&**console)?;
        let store = Store::open(console.clone())?;
        let (system, processor) = (std::env::consts::OS, std::env::consts::ARCH);
        row("transcribe", format_args!("{} on {system} {processor}", env!("CARGO_PKG_VERSION")))?;
        hardware()?;
        let problems =
            runtime(&store, options.device)? + model(&store, options.model.as_deref())? + cache(&store)?;
        if self.verify {
            return verify(
                &Transcriber::load(&options, console.clone())?,
                options.thread_count(),
                &**console,
            );
        }
        match problems {
            0 => Ok(()),
            _ => Err(ErrorKind::Runtime.error("the lines marked PROBLEM need attention")),
        }
    }
}

fn row(label: &str, value: impl Display) -> Result<()> {
    print(&format!("{label:<12} {value}\n"))
}

fn mib(bytes: Option<u64>) -> String {
    bytes.map_or("an unknown amount".to_owned(), |bytes| format!("{} MiB", bytes.div_ceil(MIB)))
}

fn hardware() -> Result<()> {
    let kernels = nn::checked_form()?.name();
    let (name, free) = (Device::Cpu.name(), mib(Device::Cpu.free_memory()));
    row("cpu", format_args!("{name}, {} threads, {kernels} kernels, {free} free", default_threads()))?;
    match gpu::list() {
        Err(why) => row("gpu", format_args!("none: {why}")),
        Ok(gpus) => gpus.iter().try_for_each(|gpu| {
            let ((major, minor), driver) = (gpu.capability, gpu.driver.as_deref().unwrap_or("unknown"));
            let memory = format!("{} free of {}", mib(gpu.free_memory()), mib(Some(gpu.memory)));
            let cuda = format!("driver {driver}, CUDA {}.{}", gpu.cuda.0, gpu.cuda.1);
            row(
                &format!("cuda:{}", gpu.ordinal),
                format_args!("{}, sm_{major}{minor}, {cuda}, {memory}", gpu.name),
            )
        }),
    }
}

/// Reports the library and the device that a run would use, and counts the problems.
fn runtime(store: &Store, device: DeviceChoice) -> Result<usize> {
    if let Err(refusal) = device_choice::check(device) {
        return row("PROBLEM", refusal).map(|()| 1);
    }
    if device_choice::locate(store).is_none() {
        return row("library", "not fetched yet; the first run or `transcribe pull` fetches it").map(|()| 0);
    }
    match device_choice::choose(store, device) {
        Ok(Chosen { runtime, why }) => {
            row("library", format_args!("ONNX Runtime {}, {}", runtime.version, runtime.path.display()))?;
            row("device", format_args!("{}: {why}", runtime.device)).map(|()| 0)
        }
        Err(error) => row("PROBLEM", error).map(|()| 1),
    }
}

/// Reports the model that a run would use, and counts the problems.
fn model(store: &Store, named: Option<&Path>) -> Result<usize> {
    let named = named.unwrap_or(Path::new(PARAKEET));
    let state = hub_name(named).and_then(|name| {
        match name.map_or(Some(named.into()), |name| store.cached_model(name)) {
            Some(path) => speech::open_model(&path).map(|_| "is on disk and opens"),
            None => Ok("is not fetched yet; the first run or `transcribe pull` fetches it"),
        }
    });
    match state {
        Ok(state) => row("model", format_args!("{} {state}", named.display())).map(|()| 0),
        Err(error) => row("PROBLEM", error).map(|()| 1),
    }
}

/// Lists the cache, and counts the problems.
fn cache(store: &Store) -> Result<usize> {
    let entries = store.cached();
    row(
        "cache",
        format_args!("{}{}", store.root().display(), if entries.is_empty() { ", empty" } else { "" }),
    )?;
    if let Some(spare) = store.spare() {
        row("", format_args!("read-only; conversions, checkpoints and receipts go to {}", spare.display()))?;
    }
    for entry in &entries {
        row("", format_args!("{:>9}  {}", mib(Some(entry.bytes)), entry.name))?;
        if let Some(problem) = &entry.problem {
            row("PROBLEM", format_args!("{}: {problem}", entry.path.display()))?;
        }
    }
    // A full cache may well be read-only. An empty one is of no use so.
    let probe = || std::fs::create_dir_all(store.root()).and_then(|()| tempfile::tempfile_in(store.root()));
    if entries.is_empty()
        && let Err(cause) = probe()
    {
        let cure = "set TRANSCRIBE_CACHE to a folder that you can write to";
        return row("PROBLEM", format_args!("the cache cannot be written ({}); {cure}", cause.kind()))
            .map(|()| 1);
    }
    Ok(entries.iter().filter(|entry| entry.problem.is_some()).count())
}

/// Transcribes the built-in clip, repeated to fill a whole batch of slices and a minute at least.
fn verify(transcriber: &Transcriber, threads: usize, report: &dyn Report) -> Result<()> {
    let (model, plan, engine) = (&transcriber.source().name, transcriber.plan, transcriber.engine()?);
    let clip = check::clip()?;
    let seconds = (plan.slice * engine.batch() as f64).max(60.0);
    let repeats = (seconds * SAMPLE_RATE as f64 / clip.len() as f64).ceil() as usize;
    let audio = clip.repeat(repeats);
    let started = Instant::now();
    let transcript = transcriber.transcription(&Request::default(), report).run(&mut &audio[..])?;
    let speed = transcript.duration / started.elapsed().as_secs_f64();
    let errors = word_errors(&vec![check::TEXT; repeats].join(" "), &transcript.text);

    row(
        "verified",
        format_args!("{model} in {} on {}, {} s slices", engine.precision(), engine.device(), plan.slice),
    )?;
    row("audio", format_args!("{:.0} s: the built-in synthetic clip, {repeats} times", transcript.duration))?;
    let (retries, gaps) = (transcript.retries.len(), transcript.gaps.len());
    let rate = 100.0 * errors.rate();
    row(
        "accuracy",
        format_args!("{rate:.1}% word errors in {} words; retries: {retries}, gaps: {gaps}", errors.words),
    )?;
    row("speed", format_args!("{speed:.1} times real time, {threads} threads"))?;
    if let Device::Cuda(gpu) = engine.device() {
        row("gpu memory", format_args!("{} held after the run", mib(gpu.used_by_this_process())))?;
    }
    row("peak memory", format_args!("{} resident", mib(peak_resident())))?;
    row("planned", format_args!("{} on {}", mib(Some(engine.planned_memory())), engine.device()))?;
    if errors.rate() > check::GARBLED {
        return Err(ErrorKind::Model.error(format_args!("{model} garbles English speech on this device")));
    }
    Ok(())
}
