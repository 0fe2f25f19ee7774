//! `transcribe pull`

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::EngineArgs;
use super::console::Console;
use crate::budget::MIB;
use crate::error::Result;
use crate::transcriber::Transcriber;

#[derive(Args)]
pub(super) struct Pull {
    /// The model, as --model would name it
    #[arg(value_name = "MODEL", conflicts_with = "model")]
    name: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Pull {
    /// Loading a model fetches, converts and checks all that a run with the same flags will use.
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        let mut options = self.engine.options(&**console)?;
        options.model = self.name.clone().or(options.model);
        let Transcriber { model, runtime, engine, .. } = Transcriber::load(&options, console.clone())?;
        let (device, precision, memory) =
            (runtime.device, engine.precision(), engine.planned_memory().div_ceil(MIB));
        console.line(&format!(
            "{model} is ready to run offline on {device} in {precision}, within {memory} MiB"
        ));
        Ok(())
    }
}
