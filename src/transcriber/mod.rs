//! The library's front door, and the one assembler of the pipeline.
//!
//! The command line, the library, the server and the worker all get a [`Transcriber`] from [`Transcriber::assemble`]
//! and differ only in their [`Placement`]. Each recording then goes through one [`Transcription`].

mod choice;
#[cfg(feature = "program")]
mod decider;
mod diarizer;
mod labelling;
mod lazy;
pub(crate) mod model_key;
mod options;
mod part_report;
mod parts;
mod placed;
pub(crate) mod placement;
mod request;
mod source;
#[cfg(test)]
pub(crate) mod tests;
mod transcription;

use std::path::Path;
use std::sync::Arc;

pub use self::choice::{ChannelChoice, TrackChoice};
#[cfg(feature = "program")]
pub(crate) use self::decider::Decider;
use self::diarizer::Diarizer;
pub(crate) use self::labelling::is_about_labels;
pub(crate) use self::lazy::LazyTranscriber;
pub use self::options::Options;
pub(crate) use self::parts::Parts;
use self::placed::Placed;
use self::placement::Placement;
pub use self::request::Request;
use self::source::SpeechSource;
use crate::error::Result;
use crate::pipeline::Plan;
use crate::recognizer::{Batcher, Journal, Recognizer};
use crate::report::Report;
use crate::speakers::Cutter;
use crate::speech::detector::Silero;
use crate::speech::engine::Engine;
use crate::store::Store;
use crate::transcript::Transcript;

/// A model, loaded and ready. Threads may share one.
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
    pub(crate) detector: Silero,
    pub(crate) plan: Plan,
    /// The stack of recognizers that ends in this process's own model.
    local: Batcher<Placed>,
    diarizer: Diarizer,
    report: Arc<dyn Report>,
}

/// Who runs the model.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunBy {
    /// The model is converted and checked here, and slices are fitted to the budget.
    ThisProcess,
    /// This process needs only the model's files, to name its weights.
    Workers,
}

impl Transcriber {
    /// Loads the model. A first use fetches, converts and checks it, and tells `report` so.
    ///
    /// This changes neither the environment nor the panic hook. Set `ORT_DISABLE_TELEMETRY=1` before your program
    /// starts a thread, or Microsoft's builds of ONNX Runtime may report their start; `report` is warned of that.
    pub fn load(options: &Options, report: Arc<dyn Report>) -> Result<Self> {
        options.validate()?;
        let placement = Placement::for_command(options, Store::open(report)?)?;
        Self::assemble(placement, options, RunBy::ThisProcess)
    }

    /// Transcribes a recording in any supported format. The path `-` is standard input.
    pub fn transcribe(&self, path: impl AsRef<Path>) -> Result<Transcript> {
        self.transcribe_with(path, &Request::default())
    }

    /// The same, with what is asked for this one recording.
    pub fn transcribe_with(&self, path: impl AsRef<Path>, request: &Request) -> Result<Transcript> {
        request.validate_speakers()?;
        let parts = Parts::open(path.as_ref(), request, self.report.clone())?;
        self.transcription(request, &*self.report).run_parts(parts)
    }

    fn assemble(placement: Arc<Placement>, options: &Options, run_by: RunBy) -> Result<Self> {
        let source = SpeechSource::fetch(&placement.store, options)?;
        let detector = Silero::load(&placement.store.speech_detector()?)?;
        let profile = source.model.profile();
        let plan = Plan { multilingual: profile.multilingual, ..options.plan(profile.slice) };
        plan.validate()?;
        let (report, diarizer) = (placement.store.shared_report(), Diarizer::new(placement.clone(), options));
        let mut placed = Placed::new(placement, source, options, plan.slice);
        if run_by == RunBy::ThisProcess {
            placed.start()?;
        }
        Ok(Self {
            detector,
            plan: plan.within(placed.slice()),
            local: Batcher::new(placed),
            diarizer,
            report,
        })
    }

    /// Only the model, started as for a command, and its slice in seconds. This fetches no speech detector.
    pub(crate) fn engine_alone(options: &Options, report: Arc<dyn Report>) -> Result<(Arc<Engine>, f64)> {
        let placement = Placement::for_command(options, Store::open(report)?)?;
        let source = SpeechSource::fetch(&placement.store, options)?;
        let slice = options.plan(source.model.profile().slice).slice;
        let mut placed = Placed::new(placement, source, options, slice);
        placed.start()?;
        Ok((placed.engine()?, placed.slice()))
    }

    pub(crate) fn source(&self) -> &SpeechSource {
        &self.local.inner().source
    }

    /// This process's own model, for those who cut their own windows: a worker, and the benchmarks.
    pub(crate) fn recognizer(&self) -> &dyn Recognizer {
        &self.local
    }

    /// The model on the device that is in use, for those who report on it.
    pub(crate) fn engine(&self) -> Result<Arc<Engine>> {
        self.local.inner().engine()
    }

    /// Fetches and converts the models that label speakers.
    pub(crate) fn prepare_speakers(&self) -> Result<()> {
        self.diarizer.observe(&Cutter::whole(&[])).map(drop)
    }

    /// A checkpoint in `folder` for one recording, which holds only words that this model would give again.
    pub(crate) fn journal(&self, folder: &Path, label: &str) -> Journal {
        Journal::new(folder, label, &self.source().key.local)
    }
}
