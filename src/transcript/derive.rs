//! Keeping `text` and `segments` in step with `words`.
//!
//! A transcript spells its speech three times over, in public fields and in its JSON, and a caller may edit any
//! of them. The words are the source: what follows from them is derived again when a transcript is written, so
//! that an edit reaches every format.
//!
//! It is not derived blindly, for two reasons. A stored transcript's times are rounded, which could move the end
//! of a sentence that nobody edited. And a caller may have edited only `text`, or only `segments`. So the three
//! are compared, and the words count as edited when they agree with neither of the others.

use std::borrow::Cow;

use super::Transcript;
use super::segment::{Segment, segments};
use super::word::{Word, join};

impl Transcript {
    /// The transcript, with `text`, `segments` and their languages brought up to date with any edit of `words`.
    /// One that was stored before languages were told is given them.
    pub(crate) fn up_to_date(&self) -> Cow<'_, Transcript> {
        let mut transcript = self.respelled();
        if !transcript.segments.is_empty() && transcript.segments.iter().all(|it| it.language.is_none()) {
            transcript.to_mut().tell_languages(self.known_language());
        }
        transcript
    }

    fn respelled(&self) -> Cow<'_, Transcript> {
        if self.words.is_empty() {
            return Cow::Borrowed(self);
        }
        let text = join(&self.words);
        match retimed(&self.segments, &self.words) {
            // The segments still spell the words, whose times may have moved.
            Some(segments) if segments == self.segments => Cow::Borrowed(self),
            Some(segments) => Cow::Owned(Transcript { segments, ..self.clone() }),
            // Only the segments were edited.
            None if text == self.text && !self.segments_spell(&text) => Cow::Borrowed(self),
            None => Cow::Owned(Transcript { text, segments: segments(&self.words), ..self.clone() }),
        }
    }

    fn segments_spell(&self, text: &str) -> bool {
        self.segments.iter().map(|segment| &*segment.text).collect::<Vec<_>>().join(" ") == text
    }
}

/// The same segments, each with the times and the speaker of its words. None unless together they spell exactly
/// these words, and each has one speaker's.
fn retimed(segments: &[Segment], mut words: &[Word]) -> Option<Vec<Segment>> {
    let mut retimed = Vec::with_capacity(segments.len());
    for segment in segments {
        let mut length = 0;
        let last = words.iter().position(|word| {
            length += word.word.len() + 1;
            length > segment.text.len()
        })?;
        let own;
        (own, words) = words.split_at(last + 1);
        let made = Some(Segment::of(own)).filter(|made| made.text == segment.text)?;
        if own.iter().any(|word| word.speaker != made.speaker) {
            return None;
        }
        let speaker = made.speaker.or_else(|| segment.speaker.clone());
        retimed.push(Segment { language: segment.language.clone(), speaker, ..made });
    }
    words.is_empty().then_some(retimed)
}
