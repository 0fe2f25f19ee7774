//! Windows of audio on their way to the recognizer, and words on their way back.

use std::ops::Range;

use super::tape::{Tape, samples, seconds};
use crate::error::{ErrorKind, Result};
use crate::recognizer::{Hints, Origin, Recognizer, Window};
use crate::report::Report;
use crate::transcript::Word;

/// Below a third of one 16-bit step: zeros, or what a decoder or resampler makes of them.
const DIGITAL_SILENCE: f32 = 1e-5;
/// Seconds of leading digital silence that are left alone. Parakeet has gone blank after 0.4 s of it.
const HARMLESS_LEAD: f64 = 0.25;
/// Seconds. Less than this holds no word.
const SHORTEST: f64 = 0.05;
/// Seconds taken off a window to make it differ from an earlier one.
const NUDGE: f64 = 0.08;

/// Plays parts of the tape to the recognizer.
pub(super) struct Listener<'a> {
    pub tape: Tape<'a>,
    /// Where the latest window was recognized.
    pub origin: Option<Origin>,
    recognizer: &'a dyn Recognizer,
    hints: &'a Hints,
    report: &'a dyn Report,
    has_told_of_halving: bool,
    /// The recent windows, as the recognizer got them.
    heard: Vec<Range<usize>>,
}

impl<'a> Listener<'a> {
    pub fn new(
        tape: Tape<'a>,
        recognizer: &'a dyn Recognizer,
        hints: &'a Hints,
        report: &'a dyn Report,
    ) -> Self {
        Self { tape, origin: None, recognizer, hints, report, has_told_of_halving: false, heard: Vec::new() }
    }

    /// Samples in one of the recognizer's frames.
    pub fn frame(&self) -> usize {
        self.recognizer.limits().frame.max(1)
    }

    /// The words of each window, timed from the recording's start.
    pub fn hear(&mut self, windows: &[Range<usize>]) -> Result<Vec<Vec<Word>>> {
        let (places, audible): (Vec<_>, Vec<_>) = windows
            .iter()
            .enumerate()
            .filter_map(|(place, window)| Some((place, self.trim(window)?)))
            .unzip();
        let mut words = vec![Vec::new(); windows.len()];
        if audible.is_empty() {
            return Ok(words);
        }
        let audio: Vec<_> = audible.iter().map(|window| self.window(window.clone())).collect();
        let answers = self.recognizer.recognize(&audio)?;
        if answers.len() != audio.len() {
            let (got, sent) = (answers.len(), audio.len());
            return Err(ErrorKind::Runtime.error(format_args!("the model answered {got} of {sent} windows")));
        }
        for ((place, window), answer) in places.into_iter().zip(&audible).zip(answers) {
            words[place] = answer.words.into_iter().map(|word| on_recording_clock(word, window)).collect();
            self.origin = Some(answer.origin);
            if answer.was_halved && !std::mem::replace(&mut self.has_told_of_halving, true) {
                self.report.notice("memory ran short, so some slices were cut shorter");
            }
        }
        self.heard.extend(audible);
        Ok(words)
    }

    /// Tells the recognizer of a window that [`Listener::hear`] will be given later.
    pub fn announce(&self, window: &Range<usize>) -> Result<()> {
        self.trim(window).map_or(Ok(()), |window| self.recognizer.announce(self.window(window)))
    }

    /// `window`, shortened as far as it takes to be new to the recognizer, which would only repeat its
    /// answer. None if nothing audible is left.
    pub fn unheard(&self, window: &Range<usize>) -> Option<Range<usize>> {
        let mut window = self.trim(window)?;
        let mut at_end = true;
        while self.heard.contains(&window) {
            if at_end {
                window.end = window.end.saturating_sub(samples(NUDGE));
            } else {
                window.start = (window.start + samples(NUDGE)).next_multiple_of(self.frame());
            }
            at_end = !at_end;
            window = self.trim(&window)?;
        }
        Some(window)
    }

    pub fn forget_before(&mut self, position: usize) {
        self.tape.forget_before(position);
        self.heard.retain(|window| window.start >= position);
    }

    fn window(&self, range: Range<usize>) -> Window<'_> {
        Window { samples: self.tape.get(range), hints: self.hints }
    }

    /// `window` without digital silence at its ends, which shifts the model's normalisation and can blank
    /// all of it. None if too little is left.
    fn trim(&self, window: &Range<usize>) -> Option<Range<usize>> {
        if window.is_empty() {
            return None;
        }
        let audio = self.tape.get(window.clone());
        let audible = |sample: &f32| sample.abs() > DIGITAL_SILENCE;
        let (first, last) = (audio.iter().position(audible)?, audio.iter().rposition(audible)?);
        let lead = if first > samples(HARMLESS_LEAD) { first - first % self.frame() } else { 0 };
        (last - first >= samples(SHORTEST)).then(|| window.start + lead..window.start + last + 1)
    }
}

/// `word` on the recording's clock, to the millisecond, and inside the window that it came from.
fn on_recording_clock(word: Word, window: &Range<usize>) -> Word {
    let (from, to) = (seconds(window.start), seconds(window.end));
    let absolute = |time: f64| ((from + time) * 1000.0).round() / 1000.0;
    let start = absolute(word.start).max(from).min(to);
    Word { start, end: absolute(word.end).max(start).min(to), ..word }
}
