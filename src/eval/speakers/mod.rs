//! How well a transcript tells who spoke: by time, and by words.

mod pairing;
mod report;
#[cfg(test)]
mod tests;
mod time;
mod words;

use std::collections::BTreeSet;

use self::time::TimeErrors;
use self::words::WordErrors;
use super::reference::Reference;
use super::score::Step;
use crate::error::{ErrorKind, Result};
use crate::transcript::{Transcript, Turn};

/// The most speakers on either side. Pairing them takes the cube of their number.
const MOST_SPEAKERS: usize = 1000;

/// A transcript's speakers measured against a reference's.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SpeakerScore {
    /// How many speakers the transcript has.
    found: usize,
    /// How many the reference has, in the passages that were spoken.
    in_reference: usize,
    /// Only against turns.
    time: Option<TimeErrors>,
    /// Only for a transcript with words.
    words: Option<WordErrors>,
}

impl SpeakerScore {
    /// Against turns. `collar` seconds, centred on each start and end of those, are left out of the errors in time.
    pub fn by_time(transcript: &Transcript, reference: &[Turn], collar: f64) -> Result<Self> {
        let turns = transcript.who_spoke_when();
        if turns.is_empty() && !transcript.words.is_empty() {
            return Err(ErrorKind::Input
                .error("the transcript has no speakers, and RTTM has no words; transcribe with --diarize"));
        }
        if transcript.duration == 0.0 && !transcript.words.is_empty() {
            return Err(ErrorKind::Input.error(
                "the transcript has no times, and RTTM has no words; give the recording or its JSON",
            ));
        }
        let of_words = transcript.words.iter().filter_map(|word| word.speaker.as_deref());
        let found = count(turns.iter().map(|turn| &*turn.speaker).chain(of_words))?;
        let in_reference = count(reference.iter().map(|turn| &*turn.speaker))?;
        let words = (!transcript.words.is_empty()).then(|| WordErrors::by_time(&transcript.words, reference));
        Ok(Self { found, in_reference, time: Some(TimeErrors::new(&turns, reference, collar)), words })
    }

    /// Against a text, by the alignment of the two. None unless both have speakers.
    pub(super) fn by_alignment(
        transcript: &Transcript,
        reference: &Reference,
        steps: &[Step],
    ) -> Option<Result<Self>> {
        let found = transcript.words.iter().filter_map(|word| word.speaker.as_deref());
        let said = steps.iter().filter_map(|step| reference.speaker(step.written?));
        found.clone().next().and(said.clone().next())?;
        let pairs = steps.iter().filter_map(|step| {
            Some((transcript.words[step.heard?].speaker.as_deref(), reference.speaker(step.written?)?))
        });
        let counts = count(found).and_then(|found| Ok((found, count(said)?)));
        Some(counts.map(|(found, in_reference)| Self {
            found,
            in_reference,
            time: None,
            words: Some(WordErrors::of_pairs(pairs)),
        }))
    }
}

/// How many different names there are, unless that is too many.
fn count<'a>(names: impl Iterator<Item = &'a str>) -> Result<usize> {
    match names.collect::<BTreeSet<_>>().len() {
        count @ ..=MOST_SPEAKERS => Ok(count),
        _ => Err(ErrorKind::Input.error(format_args!("over {MOST_SPEAKERS} speakers cannot be scored"))),
    }
}
