//! One recording's way through the pipeline, with the wrappers that belong to that recording alone.

use super::{Request, Transcriber};
use crate::audio::Samples;
use crate::error::Result;
use crate::pipeline::{Outcome, Pipeline};
use crate::recognizer::{Journal, Journaled, Origin, Recognizer};
use crate::report::Report;
use crate::transcript::{Transcript, Word};

/// A run that has not begun. By default it keeps no checkpoint and uses this process's model.
#[must_use = "nothing happens before `run`"]
pub(crate) struct Transcription<'a> {
    transcriber: &'a Transcriber,
    request: &'a Request,
    report: &'a dyn Report,
    recognizer: &'a dyn Recognizer,
    journal: Option<&'a Journal>,
}

impl Transcriber {
    pub(crate) fn transcription<'a>(
        &'a self,
        request: &'a Request,
        report: &'a dyn Report,
    ) -> Transcription<'a> {
        Transcription { transcriber: self, request, report, recognizer: self.recognizer(), journal: None }
    }
}

impl<'a> Transcription<'a> {
    /// Goes on from what `journal` holds, and adds to it.
    pub fn resuming(self, journal: &'a Journal) -> Self {
        Self { journal: Some(journal), ..self }
    }

    /// Sends the windows to `workers`, if there are any.
    pub fn on_workers(self, workers: Option<&'a dyn Recognizer>) -> Self {
        Self { recognizer: workers.unwrap_or(self.recognizer), ..self }
    }

    pub fn run(self, audio: &mut dyn Samples) -> Result<Transcript> {
        self.stream(audio, &mut |_| {})
    }

    /// Like [`Transcription::run`], and gives each word to `show` as soon as it is final.
    pub fn stream(self, audio: &mut dyn Samples, show: &mut dyn FnMut(&[Word])) -> Result<Transcript> {
        let Self { transcriber, request, report, recognizer, journal } = self;
        let journaled = journal.map(|journal| Journaled { inner: recognizer, journal, report });
        let pipeline = Pipeline {
            recognizer: journaled.as_ref().map_or(recognizer, |journaled| journaled),
            detector: &transcriber.detector,
            plan: transcriber.plan,
            hints: &request.hints()?,
            report,
        };
        let Outcome { transcript, origin } = pipeline.run(audio, show)?;
        let Origin { device, precision } =
            origin.unwrap_or_else(|| transcriber.local.inner().expected_origin());
        let source = transcriber.source();
        Ok(Transcript {
            model: source.name.clone(),
            fallback_from: source.fallback_from.clone(),
            device,
            precision,
            ..transcript
        })
    }
}
