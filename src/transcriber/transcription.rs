//! One recording's way through the pipeline, with the wrappers that belong to that recording alone.

use super::labelling::{FAILED, Labelling};
use super::part_report::PartReport;
use super::{Parts, Request, Transcriber};
use crate::audio::{Recording, SAMPLE_RATE, Samples};
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::language::Language;
use crate::pipeline::{Outcome, Pipeline};
use crate::recognizer::{Hints, Journal, Journaled, Origin, Recognizer};
use crate::report::Report;
use crate::speakers::Piece;
use crate::transcript::{Transcript, Word};

/// Seconds of audio between reports of progress, when only speakers are labelled.
const PROGRESS_EVERY: u64 = 30;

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

    /// Transcribes audio that is already chosen, whatever tracks and channels the request names.
    pub fn run(self, audio: &mut dyn Samples) -> Result<Transcript> {
        let hints = self.hints()?;
        let outcome = self.hear(audio, &hints, self.report, &mut |_| {})?;
        Ok(self.finish(outcome, &hints))
    }

    pub fn run_parts(self, parts: Parts) -> Result<Transcript> {
        self.stream(parts, &mut |_| {})
    }

    /// Like [`Transcription::run_parts`], and gives each word to `show` as soon as it and its place are final. With
    /// speakers, that is at the end.
    pub fn stream(self, parts: Parts, show: &mut dyn FnMut(&[Word])) -> Result<Transcript> {
        let hints = self.hints()?;
        let mut labelling = match self.request.wants_labels() {
            true => self.without_speakers_on_failure(self.labelling())?,
            false => None,
        };
        let report = PartReport::new(self.report, parts.count());
        let (mut speakers, mut voices, mut origin) = (Vec::new(), Vec::new(), None);
        for part in parts.recordings() {
            let (speaker, mut audio) = part?;
            // A part with no speaker is the only one.
            let Some(speaker) = speaker else {
                let Some(labelling) = &labelling else {
                    return Ok(self.finish(self.hear(&mut audio, &hints, self.report, show)?, &hints));
                };
                let (mut outcome, pieces) =
                    self.hear_with_voices(labelling, &mut audio, &hints, self.report)?;
                pieces.inspect(|pieces| labelling.label(&mut outcome.transcript, pieces, audio.sides()));
                show(&outcome.transcript.words);
                return Ok(self.finish(outcome, &hints));
            };
            let (outcome, pieces) = match labelling.as_ref().filter(|labelling| labelling.has_voices()) {
                Some(labelling) => self.hear_with_voices(labelling, &mut audio, &hints, &report)?,
                None => (self.hear(&mut audio, &hints, &report, &mut |_| {})?, Some(Vec::new())),
            };
            match pieces {
                Some(pieces) => voices.push((speaker.clone(), pieces)),
                None => labelling = None,
            }
            report.end_part(outcome.transcript.duration);
            origin = outcome.origin.or(origin);
            speakers.push((speaker, outcome.transcript));
        }
        let mut transcript = Transcript::merge(speakers, self.report);
        labelling.inspect(|labelling| labelling.label_parts(&mut transcript, voices));
        show(&transcript.words);
        Ok(self.finish(Outcome { transcript, origin }, &hints))
    }

    /// Labels the speakers of a transcript that was made of this `audio`, without hearing its words again. Any
    /// labels that it had are replaced. Unlike a transcription, this fails if labelling does.
    pub fn label(self, mut audio: Recording, mut transcript: Transcript) -> Result<Transcript> {
        if transcript.words.is_empty() && !transcript.segments.is_empty() {
            return Err(ErrorKind::Input.error("the transcript has no timed words to give speakers to"));
        }
        let labelling = self.labelling()?;
        let (mut tap, mut samples, mut seconds) = (labelling.tap(&mut audio), Vec::new(), 0.0);
        while !tap.has_failed() && tap.read(&mut samples)? {
            let before = seconds as u64 / PROGRESS_EVERY;
            seconds += std::mem::take(&mut samples).len() as f64 / SAMPLE_RATE as f64;
            if seconds as u64 / PROGRESS_EVERY > before {
                self.report.progress(seconds, Some(transcript.duration.max(seconds)));
            }
        }
        let pieces = tap.finish()?;
        labelling.label(&mut transcript, &pieces, audio.sides());
        Ok(transcript)
    }

    fn labelling(&self) -> Result<Labelling<'a>> {
        Labelling::begin(&self.transcriber.diarizer, self.request, self.journal, self.report)
    }

    /// The words matter more than their speakers, so a failure of labelling is only a warning.
    fn without_speakers_on_failure<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        interrupt::check()?;
        let warn = |error: &_| self.report.warning(&format!("{FAILED}: {error}"));
        Ok(outcome.inspect_err(warn).ok())
    }

    /// The words, and the diarizer's pieces unless it failed.
    fn hear_with_voices(
        &self,
        labelling: &Labelling,
        audio: &mut dyn Samples,
        hints: &Hints,
        report: &dyn Report,
    ) -> Result<(Outcome, Option<Vec<Piece>>)> {
        let mut tap = labelling.tap(audio);
        let outcome = self.hear(&mut tap, hints, report, &mut |_| {})?;
        Ok((outcome, self.without_speakers_on_failure(tap.finish())?))
    }

    /// The request's hints. A language that the model lacks is warned of now, before the work.
    fn hints(&self) -> Result<Hints> {
        let hints = self.request.hints()?;
        let is_lacking = |stated: &Language| self.transcriber.plan.multilingual && !stated.is_in_model();
        if let Some(name) = hints.language.filter(is_lacking).map(Language::name) {
            self.report.warning(&format!(
                "{name} is not one of the 25 languages of Parakeet v3, so the transcript may be nonsense"
            ));
        }
        Ok(hints)
    }

    fn hear(
        &self,
        audio: &mut dyn Samples,
        hints: &Hints,
        report: &dyn Report,
        show: &mut dyn FnMut(&[Word]),
    ) -> Result<Outcome> {
        let Self { transcriber, recognizer, journal, .. } = *self;
        let journaled = journal.map(|journal| Journaled { inner: recognizer, journal, report });
        let pipeline = Pipeline {
            recognizer: journaled.as_ref().map_or(recognizer, |journaled| journaled),
            detector: &transcriber.detector,
            plan: transcriber.plan,
            hints,
            report,
        };
        pipeline.run(audio, show)
    }

    /// Adds what the pipeline does not know: the stated language, and what was run.
    fn finish(&self, Outcome { mut transcript, origin }: Outcome, hints: &Hints) -> Transcript {
        if let Some(stated) = hints.language {
            transcript.tell_languages(Some(stated));
            if let Some(heard) = transcript.language_instead_of(stated) {
                let (stated, heard) = (stated.name(), heard.name());
                self.report
                    .notice(&format!("the language was given as {stated}, but the transcript is in {heard}"));
            }
        }
        let Origin { device, precision } =
            origin.unwrap_or_else(|| self.transcriber.local.inner().expected_origin());
        let source = self.transcriber.source();
        Transcript {
            model: source.name.clone(),
            fallback_from: source.fallback_from.clone(),
            device,
            precision,
            ..transcript
        }
    }
}
