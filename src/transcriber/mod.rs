//! The library's front door: a loaded model that turns files into transcripts.

mod identity;
pub(crate) mod placement;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::identity::settings_key;
use crate::audio::{Recording, SAMPLE_RATE, Samples};
use crate::device::{Allowance, Device, DeviceChoice, default_threads};
use crate::error::{ErrorKind, Result};
use crate::ort::library::{self, Runtime};
use crate::pipeline::{self, CutAt, Plan};
use crate::recognizer::Halving;
use crate::recognizer::Recognizer;
use crate::report::Report;
use crate::speech::detector::Silero;
use crate::speech::engine::{Engine, Host, Precision};
use crate::speech::{SpeechDetector, model};
use crate::store::{PARAKEET, Store, WAV2VEC2};
use crate::transcript::Transcript;

/// More threads than this is a slip of the finger.
const MOST_THREADS: usize = 1024;

/// Settings, as the command line's flags of the same names. Start from [`Options::default`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// A hub name, a folder or a `.nemo` file. Parakeet v3 if `None`.
    pub model: Option<PathBuf>,
    /// The longest slice in seconds, overlap included. If `None`, 120 for Parakeet and 20 for wav2vec2.
    pub slice: Option<f64>,
    /// The seconds that neighbouring slices share.
    pub overlap: f64,
    /// Where slices end.
    pub cut: CutAt,
    /// Whether speech that gave no words is transcribed again.
    pub retry: bool,
    /// Where to run.
    pub device: DeviceChoice,
    /// The arithmetic to run in.
    pub precision: Precision,
    /// CPU threads. If `None`, one for each core that the process may use.
    pub threads: Option<usize>,
    /// In MiB. If `None`, 5,600 on a GPU and what is free on a CPU.
    pub memory_budget: Option<u64>,
    /// Whether wav2vec2 stands in when no model is named and the hub refuses Parakeet.
    pub(crate) fall_back: bool,
}

impl Default for Options {
    fn default() -> Self {
        let Plan { overlap, cut, retry, .. } = Plan::default();
        Self {
            model: None,
            slice: None,
            overlap,
            cut,
            retry,
            device: DeviceChoice::Auto,
            precision: Precision::Auto,
            threads: None,
            memory_budget: None,
            fall_back: false,
        }
    }
}

impl Options {
    /// Refuses what cannot work with any model, before anything is fetched.
    pub(crate) fn validate(&self) -> Result<()> {
        if self.threads.is_some_and(|threads| !(1..=MOST_THREADS).contains(&threads)) {
            return Err(ErrorKind::Setting.error(format_args!("--threads must be from 1 to {MOST_THREADS}")));
        }
        self.plan(Plan::LONGEST_SLICE).validate()
    }

    pub(crate) fn plan(&self, default_slice: f64) -> Plan {
        let Self { overlap, cut, retry, .. } = *self;
        Plan { slice: self.slice.unwrap_or(default_slice), overlap, cut, retry, ..Plan::default() }
    }
}

/// A model, loaded and ready.
///
/// ```no_run
/// use std::sync::Arc;
/// use transcribe::{Options, Quiet, Transcriber};
///
/// let transcriber = Transcriber::load(&Options::default(), Arc::new(Quiet))?;
/// for word in transcriber.transcribe("samples/hearing.mp3")?.words {
///     println!("{:.2} {}", word.start, word.word);
/// }
/// # Ok::<(), transcribe::Error>(())
/// ```
pub struct Transcriber {
    pub(crate) engine: Engine,
    pub(crate) detector: Silero,
    pub(crate) plan: Plan,
    pub(crate) runtime: Runtime,
    pub(crate) model: String,
    /// The model's folder or file.
    pub(crate) path: PathBuf,
    pub(crate) threads: usize,
    fallback_from: Option<String>,
    report: Arc<dyn Report>,
}

impl Transcriber {
    /// Loads the model. A first use fetches, converts and checks it, and tells `report` so.
    pub fn load(options: &Options, report: Arc<dyn Report>) -> Result<Self> {
        options.validate()?;
        let store = Store::open(report.clone())?;
        let mut runtime = library::load(&store, options.device)?;
        if options.device == DeviceChoice::Auto {
            report.notice(&format!("using {} ({}): {}", runtime.device, runtime.device.name(), runtime.why));
        }
        options.precision.validate(&runtime.device)?;

        let (name, path, fallback_from) = choose_model(&store, options)?;
        let detector = Silero::load(&store.speech_detector()?)?;
        let threads = options.threads.unwrap_or_else(default_threads);
        let start = |runtime: &Runtime| {
            let model = model::open(&path)?;
            let plan = options.plan(model.profile().slice);
            plan.validate()?;
            let tenant =
                Allowance::new(options.memory_budget).ledger(&runtime.device).tenant("speech", u64::MAX);
            let (name, runtime, store) = (name.clone(), runtime.clone(), store.clone());
            let host = Host { model, name, runtime, store, tenant, threads };
            Result::Ok((Engine::load(host, options.precision, plan.slice)?, plan))
        };
        let may_move = options.device == DeviceChoice::Auto
            && runtime.device != Device::Cpu
            && options.precision.validate(&Device::Cpu).is_ok();
        let (engine, plan) = match start(&runtime) {
            Err(error) if may_move && matches!(error.kind(), ErrorKind::Memory | ErrorKind::Runtime) => {
                report.warning(&format!(
                    "using the CPU, since the model does not start on {}: {error}",
                    runtime.device
                ));
                runtime = library::load(&store, DeviceChoice::Cpu)?;
                start(&runtime)
            }
            started => started,
        }?;
        let plan = plan.within(engine.slice_for(plan.slice));
        Ok(Self { engine, detector, plan, runtime, model: name, path, threads, fallback_from, report })
    }

    /// Transcribes a recording in any supported format. The path `-` is standard input.
    pub fn transcribe(&self, path: impl AsRef<Path>) -> Result<Transcript> {
        self.run(&mut Recording::open(path.as_ref(), self.report.clone())?)
    }

    pub(crate) fn run(&self, audio: &mut dyn Samples) -> Result<Transcript> {
        self.run_with(audio, &Halving::new(&self.engine, &*self.report), &*self.report)
    }

    /// `recognizer` is the engine, wrapped as the caller needs.
    pub(crate) fn run_with(
        &self,
        audio: &mut dyn Samples,
        recognizer: &dyn Recognizer,
        report: &dyn Report,
    ) -> Result<Transcript> {
        let transcript = pipeline::run(audio, recognizer, &self.detector, &self.plan, report)?;
        Ok(Transcript {
            model: self.model.clone(),
            fallback_from: self.fallback_from.clone(),
            device: self.runtime.device.to_string(),
            precision: self.engine.precision().to_owned(),
            ..transcript
        })
    }

    /// The stretches of a recording that hold speech, in seconds.
    pub(crate) fn speech(&self, path: &Path) -> Result<Vec<Range<f64>>> {
        let mut recording = Recording::open(path, Arc::new(crate::report::Quiet))?;
        let (mut found, mut block, mut offset) = (Vec::new(), Vec::new(), 0);
        loop {
            let more = recording.read(&mut block)?;
            if block.len() >= 60 * SAMPLE_RATE || !more {
                let seconds = |sample: usize| (offset + sample) as f64 / SAMPLE_RATE as f64;
                found.extend(
                    self.detector.speech(&block)?.iter().map(|span| seconds(span.start)..seconds(span.end)),
                );
                offset += block.len();
                block.clear();
            }
            if !more {
                return Ok(found);
            }
        }
    }
}

/// The name of the model to run, where it is on disk, and the name of the one that it stands in for.
pub(crate) fn choose_model(store: &Store, options: &Options) -> Result<(String, PathBuf, Option<String>)> {
    if let Some(model) = &options.model {
        let path = hub_name(model)?.map_or_else(|| Ok(model.clone()), |name| store.model(name))?;
        return Ok((model.to_string_lossy().into_owned(), path, None));
    }
    match store.model(PARAKEET) {
        Ok(path) => Ok((PARAKEET.into(), path, None)),
        Err(error) if error.kind() == ErrorKind::Refused && options.fall_back => {
            store.report().warning(&format!(
                "{error}. Using {WAV2VEC2} instead: English only, less accurate, in capitals without punctuation"
            ));
            Ok((WAV2VEC2.into(), store.model(WAV2VEC2)?, Some(PARAKEET.into())))
        }
        // Only a refusal falls back. A hub that is out of reach may well have the better model.
        Err(error) if error.kind() == ErrorKind::Network && store.cached_model(WAV2VEC2).is_some() => {
            Err(error.kind().error(format_args!("{error}. --model {WAV2VEC2} is cached and works offline")))
        }
        Err(error) => Err(error),
    }
}

/// What to ask the hub for, or `None` if `model` is on disk.
pub(crate) fn hub_name(model: &Path) -> Result<Option<&str>> {
    if model.exists() {
        return Ok(None);
    }
    // A hub name is `owner/name`. Anything else was meant as a path.
    let is_name =
        |name: &&str| name.contains('/') && !name.starts_with(['.', '/', '~']) && !name.ends_with(".nemo");
    model.to_str().filter(is_name).map(Some).ok_or_else(|| {
        ErrorKind::Model.error(format_args!(
            "there is no model at {}: give a folder, a .nemo file or a hub name such as {PARAKEET}",
            model.display()
        ))
    })
}
