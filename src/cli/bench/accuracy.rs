//! `transcribe bench accuracy`

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use walkdir::WalkDir;

use super::common::Common;
use crate::cli::console::Console;
use crate::cli::request::RequestArgs;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::eval::benchmark::accuracy::{Kind, Row, Sample, TermCounts, each_sample, tables};
use crate::eval::corpus::Pair;
use crate::report::Quiet;
use crate::text;
use crate::transcriber::{Request, Transcriber};
use crate::transcript::read::read_transcript;
use crate::transcript::{Format, Transcript};

#[derive(Args)]
pub(in crate::cli) struct Accuracy {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    request: RequestArgs,
    /// Only these kinds of speech. The samples are the same as without it
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Chooses which clips are cut and which sentences are mixed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Keep the encoder's outputs here, so that the next run only decodes. About 2 MB for each minute
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Write each sample here as NAME.wav, with its transcript as NAME.json
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Score the transcripts NAME.json that another engine made of the saved samples, in place of our own
    #[arg(long, value_name = "DIR", conflicts_with_all = ["keep", "save"])]
    transcripts: Option<PathBuf>,
}

impl Accuracy {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        let (pairs, request) = (self.common.pairs()?, self.request.request()?);
        for folder in self.keep.iter().chain(&self.save) {
            fs::create_dir_all(folder).map_err(cannot_write(folder))?;
        }
        let transcriber = self.common.engine.load(console.clone())?;
        if let Some(folder) = &self.keep {
            transcriber.engine()?.keep_encodings(folder, &transcriber.source().key.weights);
        }
        let mut rows = Vec::new();
        each_sample(&pairs, &transcriber.detector, self.seed, |sample, pair| {
            if !self.kinds.is_empty() && !self.kinds.contains(&sample.kind) {
                return Ok(());
            }
            if let Some(pair) = pair {
                console.line(&pair.name);
            }
            rows.push(match &self.transcripts {
                Some(folder) => Row::new(sample, &made_elsewhere(folder, sample)?, None),
                None => self.measure(&transcriber, &request, sample, pair)?,
            });
            Ok(())
        })?;
        let how = match (&self.transcripts, &self.keep) {
            (Some(folder), _) => {
                format!("The transcripts are not its own, but those in {}.", folder.display())
            }
            (None, None) => format!("Slices of {} s.", transcriber.plan.slice),
            (None, Some(_)) => {
                format!(
                    "Slices of {} s. Times leave out what was kept of the encoder.",
                    transcriber.plan.slice
                )
            }
        };
        self.common.report(&transcriber, &pairs, &rows, format!("{how}\n\n{}", tables(&rows)))
    }

    fn measure(
        &self,
        transcriber: &Transcriber,
        request: &Request,
        sample: &Sample,
        pair: Option<&Pair>,
    ) -> Result<Row> {
        let transcribe = |request| transcriber.transcription(request, &Quiet).run(&mut &*sample.audio);
        let started = Instant::now();
        let transcript = transcribe(request)?;
        let mut row = Row::new(sample, &transcript, Some(started.elapsed().as_secs_f64()));
        if let Some(folder) = &self.save {
            sample.write_wav(&folder.join(format!("{}.wav", sample.name)))?;
            transcript.save(&folder.join(format!("{}.json", sample.name)), Format::Json)?;
        }
        if let Some(list) = pair.and_then(|pair| self.terms_list(pair)) {
            let terms = Request::split_terms(&text::read(&list, 1)?).collect::<Vec<_>>();
            let request = Request { terms: [&terms[..], &request.terms].concat(), ..request.clone() };
            let with_terms = transcribe(&request)?;
            row.terms = TermCounts::new(sample, &terms, &transcript, &with_terms);
            if let Some(folder) = &self.save {
                with_terms.save(&folder.join(format!("{}.terms.json", sample.name)), Format::Json)?;
            }
        }
        Ok(row)
    }

    /// `talk.terms.txt` for `talk.mp3`: beside it, or else anywhere in the folders.
    fn terms_list(&self, pair: &Pair) -> Option<PathBuf> {
        let beside = pair.audio.with_extension("terms.txt");
        let anywhere = self.common.folders.iter().flat_map(WalkDir::new).flatten().map(|it| it.into_path());
        let mut places = std::iter::once(beside.clone()).chain(anywhere);
        places.find(|path| path.file_name() == beside.file_name() && path.is_file())
    }
}

fn made_elsewhere(folder: &Path, sample: &Sample) -> Result<Transcript> {
    let path = folder.join(format!("{}.json", sample.name));
    read_transcript(&path)?
        .ok_or_else(|| ErrorKind::Input.error(format_args!("{} is not a transcript", path.display())))
}
