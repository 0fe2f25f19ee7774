//! `transcribe pull`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::console::{Console, ConsoleArgs};
use super::{EngineArgs, decide};
use crate::budget::MIB;
use crate::device::{DeviceChoice, Gpu};
use crate::error::Result;
use crate::ort::library;
use crate::report::Report;
use crate::semif::{self, Source, upstream};
use crate::speech::engine::Precision;
use crate::store::{QWEN, Store, hub_name};
use crate::transcriber::placement::device_choice;
use crate::transcriber::{Options, Transcriber};

#[derive(Args)]
pub(super) struct Pull {
    /// A speech model or a language model, as --model would name it
    #[arg(value_name = "MODEL", conflicts_with = "model")]
    name: Option<PathBuf>,
    /// A language model for decisions. A speech model is then pulled only if one is named
    #[arg(long, value_name = "NAME|DIR")]
    semif_model: Option<PathBuf>,
    /// The arithmetic to convert a language model for [default: auto]
    #[arg(long, value_name = "auto|float32|bfloat16|float16|int16|int8|int8-blocks")]
    semif_precision: Option<semif::Dtype>,
    /// Fetch SemIf's own prompt, labelled rows and predictions, as is done with Qwen/Qwen3.5-4B
    #[arg(long)]
    semif_upstream: bool,
    /// Also fetch and convert the models that label speakers
    #[arg(long)]
    diarize: bool,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    console: ConsoleArgs,
}

impl Pull {
    /// Loading a model fetches, converts and checks all that a run with the same flags will use.
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        self.console.apply(console);
        let mut options = self.engine.options(&**console)?;
        options.model = self.name.clone().or(options.model);
        let store = Store::open(console.clone())?;
        if self.semif_upstream {
            pull_upstream(&store, console)?;
        }
        let asked = self.semif_precision.unwrap_or(match options.precision {
            Precision::Auto => semif::Dtype::Auto,
            Precision::F32 => semif::Dtype::F32,
            Precision::F16 => semif::Dtype::F16,
            Precision::Int8 => semif::Dtype::Int8,
        });
        match &options.model {
            None if !self.diarize && (self.semif_upstream || self.semif_model.is_some()) => {}
            Some(model) if is_language_model(model, &store)? => {
                self.pull_language_model(model, asked, &options, &store, console)?;
            }
            // It goes first, since cuDNN can only be loaded before any model has run.
            _ => self.pull_speech_model(&options, &store, console)?,
        }
        let Some(model) = &self.semif_model else { return Ok(()) };
        // With two models, --precision is the other one's.
        let own = if options.model.is_some() { self.semif_precision.unwrap_or_default() } else { asked };
        self.pull_language_model(model, own, &options, &store, console)
    }

    fn pull_speech_model(&self, options: &Options, store: &Store, console: &Arc<Console>) -> Result<()> {
        let busy = busy_gpu(options);
        let transcriber = Transcriber::load(options, console.clone())?;
        busy.map_or(Ok(()), |gpu| library::fetch_for(store, &gpu, transcriber.source().needs_cudnn()))?;
        let (model, engine) = (&transcriber.source().name, transcriber.engine()?);
        let (device, precision, memory) =
            (engine.device(), engine.precision(), engine.planned_memory().div_ceil(MIB));
        console.notice(&format!(
            "{model} is ready to run offline on {device} in {precision}, within {memory} MiB"
        ));
        if self.diarize {
            transcriber.prepare_speakers()?;
            console.notice("speakers can be labelled offline");
        }
        Ok(())
    }

    fn pull_language_model(
        &self,
        model: &Path,
        precision: semif::Dtype,
        options: &Options,
        store: &Store,
        console: &Console,
    ) -> Result<()> {
        let setup = decide::setup(Source::fetch(model, None, store)?, precision);
        let busy = busy_gpu(options);
        let scorer = decide::open(setup, options, store, console)?;
        scorer.warm_up()?;
        busy.map_or(Ok(()), |gpu| library::fetch_for(store, &gpu, false))?;
        let (about, memory) = (scorer.about(), scorer.planned_memory().div_ceil(MIB));
        let (name, device, dtype) = (&about.source, &about.device, about.dtype);
        console.notice(&format!(
            "{name} is ready to decide offline on {device} in {dtype}, within {memory} MiB"
        ));
        if name.eq_ignore_ascii_case(QWEN)
            && !self.semif_upstream
            && let Err(error) = pull_upstream(store, console)
        {
            console.warning(&format!(
                "`--prompt upstream` and `decide --verify` will not work offline: {error}"
            ));
        }
        Ok(())
    }
}

/// The GPU that this run passes over and a later one may take. Its libraries must then be there.
fn busy_gpu(options: &Options) -> Option<Gpu> {
    (options.device == DeviceChoice::Auto).then(device_choice::busy_gpu).flatten()
}

fn pull_upstream(store: &Store, console: &Console) -> Result<()> {
    let folder = upstream::fetch(store)?;
    console.notice(&format!("SemIf's prompt, rows and predictions are in {}", folder.display()));
    Ok(())
}

/// A hub model is fetched to find out.
fn is_language_model(model: &Path, store: &Store) -> Result<bool> {
    let folder = hub_name(model)?.map_or_else(|| Ok(model.to_owned()), |name| store.model(name))?;
    Ok(semif::is_language_model(&folder))
}
