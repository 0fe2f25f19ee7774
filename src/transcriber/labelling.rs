//! One recording's way through the diarizer, which reads the same samples as the pipeline.

use super::diarizer::Diarizer;
use super::request::Request;
use crate::audio::{Samples, Sides};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::recognizer::Journal;
use crate::report::Report;
use crate::speakers::{
    Cutter, Diarization, Known, Piece, Roll, SpeakerCount, Stretch, label_parts, voice_print,
};
use crate::transcript::{Transcript, checked_name};

/// How the warnings begin that hold only until a transcript is labelled again.
pub(super) const FAILED: &str = "speakers are not labelled";
const OTHER_COUNT: &str = "the number of speakers was given as";
const SPARE_NAMES: &str = "there are more names than speakers";

pub(crate) fn is_about_labels(warning: &str) -> bool {
    [FAILED, OTHER_COUNT, SPARE_NAMES].iter().any(|start| warning.contains(start))
}

pub(super) struct Labelling<'a> {
    diarizer: &'a Diarizer,
    journal: Option<&'a Journal>,
    report: &'a dyn Report,
    /// What the checkpoint's pieces depend on, beside their samples.
    models_key: &'a str,
    count: SpeakerCount,
    roll: Roll,
}

/// Audio that is shown to the diarizer as it is read. The reader goes on though the diarizer fail.
pub(super) struct Tap<'a> {
    labelling: &'a Labelling<'a>,
    audio: &'a mut dyn Samples,
    cutter: Cutter,
    pieces: Vec<Piece>,
    failure: Option<Error>,
}

impl<'a> Labelling<'a> {
    /// Finds the models and hears the request's voices.
    pub fn begin(
        diarizer: &'a Diarizer,
        request: &Request,
        journal: Option<&'a Journal>,
        report: &'a dyn Report,
    ) -> Result<Self> {
        let models_key = &diarizer.models()?.key;
        let names = request.names.iter().map(|name| checked_name(name)).collect::<Result<_>>()?;
        let mut roll = Roll { names, voices: Vec::new() };
        for (voice, print) in request.voices.iter().zip(diarizer.prints(&request.voices)?) {
            match print {
                Some(print) => roll.voices.push(Known::new(voice, print)),
                None => report
                    .warning(&format!("the sample of {} has too little speech to find them by", voice.name)),
            }
        }
        Ok(Self {
            diarizer,
            journal,
            report,
            models_key,
            count: request.speakers.unwrap_or(SpeakerCount::ANY),
            roll,
        })
    }

    pub fn tap(&'a self, audio: &'a mut dyn Samples) -> Tap<'a> {
        Tap { labelling: self, audio, cutter: Cutter::default(), pieces: Vec::new(), failure: None }
    }

    /// Whether parts that are speakers need be tapped at all.
    pub fn has_voices(&self) -> bool {
        !self.roll.voices.is_empty()
    }

    pub fn label(&self, transcript: &mut Transcript, pieces: &[Piece], sides: Option<&Sides>) {
        let found = Diarization::of(pieces, self.count, sides).label(transcript, &self.roll);
        self.compare(found, "by their voices");
    }

    /// Names the speakers of a transcript whose parts were heard apart. Each part has its name and its pieces.
    pub fn label_parts(&self, transcript: &mut Transcript, parts: Vec<(String, Vec<Piece>)>) {
        let print = |(name, pieces): (String, Vec<Piece>)| (name, voice_print(&pieces).unwrap_or_default());
        if let Some(found) = label_parts(transcript, parts.into_iter().map(print).collect(), &self.roll) {
            self.compare(found, "with one for each channel or track");
        }
    }

    /// Says so if what was `found` is not what the request expected.
    fn compare(&self, found: usize, how: &str) {
        let (SpeakerCount { least, most }, names) = (self.count, self.roll.names.len());
        if found > 0 && !(least..=most).contains(&found) {
            self.report.warning(&format!("{OTHER_COUNT} {}, but is {found} {how}", self.count));
        } else if found > 0 && names > found {
            self.report.warning(&format!("{SPARE_NAMES}: {names}, against {found} {how}"));
        }
    }

    fn observe(&self, stretch: &Stretch) -> Result<Vec<Piece>> {
        let Some(journal) = self.journal else { return self.diarizer.observe(stretch) };
        journal
            .of_speakers(self.models_key, &stretch.digest(), self.report, || self.diarizer.observe(stretch))
    }
}

impl Tap<'_> {
    /// The pieces of all that was read, or why the diarizer gave up.
    pub fn finish(mut self) -> Result<Vec<Piece>> {
        self.failure.map_or(Ok(()), Err)?;
        self.pieces.extend(self.labelling.observe(&self.cutter.last())?);
        Ok(self.pieces)
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }
}

impl Samples for Tap<'_> {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let start = out.len();
        let has_more = self.audio.read(out)?;
        if self.failure.is_none() {
            let take =
                |stretch: Stretch| self.labelling.observe(&stretch).map(|pieces| self.pieces.extend(pieces));
            self.failure = self.cutter.push(&out[start..], take).err();
            interrupt::check()?;
        }
        Ok(has_more)
    }

    fn duration_hint(&self) -> Option<f64> {
        self.audio.duration_hint()
    }
}
