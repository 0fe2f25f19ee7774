//! When each normalised word of a transcript was said, and what lies in the pauses between them.

use std::ops::Range;

use super::normalise;
use crate::transcript::Transcript;

/// A pause must hold this many seconds of speech to hide words. Less is the slack of word times.
const LEAST_SPEECH: f64 = 1.0;

/// With nothing to tell speech from silence, a pause this long is suspect.
const LONG_PAUSE: f64 = 3.0;

/// Words a second, when the transcript is too short to tell.
const USUAL_PACE: f64 = 2.7;

/// A transcript's normalised words with their times.
pub(super) struct Timing<'a> {
    pub words: Vec<String>,
    /// One for each word. The parts of a written word such as "1975" share its time evenly.
    pub times: Vec<Range<f64>>,
    /// For each, which of the transcript's words it came from.
    pub sources: Vec<usize>,
    pub duration: f64,
    /// Words a second while someone speaks.
    pace: f64,
    transcript: &'a Transcript,
    speech: Option<&'a [Range<f64>]>,
}

impl<'a> Timing<'a> {
    pub fn new(transcript: &'a Transcript, speech: Option<&'a [Range<f64>]>) -> Self {
        let tokens = normalise::tokens(transcript.words.iter().map(|word| word.word.as_str()));
        let mut times = Vec::with_capacity(tokens.len());
        for parts in tokens.chunk_by(|a, b| a.source == b.source) {
            let word = &transcript.words[parts[0].source];
            let edge = |part: usize| word.start + (word.end - word.start) * part as f64 / parts.len() as f64;
            times.extend((0..parts.len()).map(|part| edge(part)..edge(part + 1)));
        }
        let strides =
            times.windows(2).map(|pair| pair[1].start - pair[0].start).filter(|stride| *stride < 2.0);
        let (count, seconds) = strides.fold((0.0, 0.0), |(count, sum), stride| (count + 1.0, sum + stride));
        Self {
            sources: tokens.iter().map(|token| token.source).collect(),
            words: tokens.into_iter().map(|token| token.text).collect(),
            duration: times.last().map_or(0.0, |last| last.end).max(transcript.duration),
            times,
            pace: if seconds > 5.0 { count / seconds } else { USUAL_PACE },
            transcript,
            speech,
        }
    }

    /// The pause before word `index`. One past the last word, it is the rest of the recording.
    pub fn pause(&self, index: usize) -> Range<f64> {
        let start = index.checked_sub(1).map_or(0.0, |before| self.times[before].end);
        start..self.times.get(index).map_or(self.duration, |time| time.start).max(start)
    }

    /// The length of each [`pause`](Self::pause).
    pub fn pause_lengths(&self) -> Vec<f64> {
        (0..=self.words.len()).map(|index| self.pause(index)).map(|pause| pause.end - pause.start).collect()
    }

    /// About how many words were spoken, unwritten, in the pause before word `index`, where the reference has
    /// `missing` words that the transcript lacks.
    pub fn unwritten(&self, index: usize, missing: usize) -> f64 {
        let pause = self.pause(index);
        let within = |start: f64, end: f64| (end.min(pause.end) - start.max(pause.start)).max(0.0);
        let length = pause.end - pause.start;
        let seconds = if let Some(speech) = self.speech {
            speech.iter().map(|stretch| within(stretch.start, stretch.end)).sum()
        } else if (0.7..2.0).contains(&(length * self.pace / missing as f64)) {
            // The pause is about as long as the missing words would take at the speaker's pace.
            length
        } else if self.transcript.device.is_empty() && length >= LONG_PAUSE {
            // Only our transcripts name a device. Another program's lists no gaps, so a long pause may hide words.
            length - LEAST_SPEECH
        } else {
            self.transcript.gaps.iter().map(|gap| within(gap.start, gap.end)).sum()
        };
        if seconds < LEAST_SPEECH { 0.0 } else { seconds * self.pace }
    }
}
