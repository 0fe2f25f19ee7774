//! What every benchmark takes, and how it prints its results.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::cli::print;
use crate::cli::settings::EngineArgs;
use crate::error::{ErrorKind, Result};
use crate::eval::corpus::{self, Pair};
use crate::transcriber::Transcriber;

#[derive(Args)]
pub(in crate::cli) struct Common {
    /// Folders of recordings with references
    #[arg(value_name = "DIR", required = true)]
    pub folders: Vec<PathBuf>,
    /// Only the recordings whose names hold one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// Print JSON, which holds the Markdown too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub engine: EngineArgs,
}

impl Common {
    pub fn pairs(&self) -> Result<Vec<Pair>> {
        let mut pairs = self.folders.iter().map(|it| corpus::pairs(it)).collect::<Result<Vec<_>>>()?.concat();
        pairs.retain(|pair| self.only.is_empty() || self.only.iter().any(|text| pair.name.contains(text)));
        if pairs.is_empty() {
            let (folder, among) =
                (self.folders[0].display(), if self.only.is_empty() { "" } else { " that --only names" });
            return Err(ErrorKind::Input.error(format_args!(
                "{folder} has no recording{among} with a reference beside it, such as talk.mp3 and talk.txt"
            )));
        }
        Ok(pairs)
    }

    pub fn report(
        &self,
        transcriber: &Transcriber,
        pairs: &[Pair],
        rows: &impl Serialize,
        tables: String,
    ) -> Result<()> {
        let (model, engine) = (&transcriber.source().name, transcriber.engine()?);
        let (precision, device) = (engine.precision(), engine.device().name());
        let names: Vec<_> = pairs.iter().map(|pair| pair.name.as_str()).collect();
        let markdown =
            format!("{model} in {precision} on {device}. Recordings: {}.\n\n{tables}", names.join(", "));
        if !self.json {
            return print(&markdown);
        }
        let json = serde_json::json!({
            "version": 1, "model": model, "precision": precision, "device": device,
            "recordings": names, "rows": rows, "markdown": markdown,
        });
        print(&format!("{json:#}\n"))
    }
}
