//! Windows of audio on their way to the recognizer, and words on their way back.

use std::ops::Range;

use super::tape::{Tape, samples, seconds};
use crate::error::{ErrorKind, Result};
use crate::language::Language;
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
    /// For second hearings: the same, with the language that prevails.
    informed: Hints,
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
        Self {
            tape,
            origin: None,
            recognizer,
            hints,
            informed: hints.clone(),
            report,
            has_told_of_halving: false,
            heard: Vec::new(),
        }
    }

    /// Samples in one of the recognizer's frames.
    pub fn frame(&self) -> usize {
        self.recognizer.limits().frame.max(1)
    }

    /// The words of each window, timed from the recording's start.
    pub fn hear(&mut self, windows: &[Range<usize>]) -> Result<Vec<Vec<Word>>> {
        self.hear_with(windows, self.hints)
    }

    /// Notes the language that prevails so far. It counts for more than a stated one, which may be a habit.
    pub fn expect(&mut self, language: Option<Language>) {
        self.informed.language = language.or(self.hints.language);
    }

    pub fn language(&self) -> Option<Language> {
        self.informed.language
    }

    /// A second hearing of about `window`, in seconds: the window that was heard, and its words. `None` if it has
    /// nothing audible.
    pub fn hear_again(&mut self, window: &Range<f64>) -> Result<Option<(Range<f64>, Vec<Word>)>> {
        let start = samples(window.start) / self.frame() * self.frame();
        let end = self.tape.reach(samples(window.end))?;
        let Some(window) = self.unheard(&(start..end)) else { return Ok(None) };
        let words = self.hear_with(std::slice::from_ref(&window), &self.informed.clone())?.concat();
        Ok(Some((seconds(window.start)..seconds(window.end), words)))
    }

    /// Whether a recent window held little more than `window` does.
    pub fn has_nearly_heard(&self, window: &Range<f64>) -> bool {
        let window = samples(window.start)..samples(window.end);
        let shared = |heard: &Range<usize>| (heard.start.max(window.start)..heard.end.min(window.end)).len();
        self.heard.iter().any(|heard| 10 * shared(heard) > 9 * heard.len().max(window.len()))
    }

    /// What a detector finds in `span`, on the recording's clock.
    pub fn detect(
        &self,
        span: &Range<f64>,
        detector: impl FnOnce(&[f32]) -> Result<Vec<Range<usize>>>,
    ) -> Result<Vec<Range<f64>>> {
        let end = samples(span.end).min(self.tape.end());
        let start = samples(span.start).min(end);
        let runs = detector(self.tape.get(start..end))?;
        Ok(runs.into_iter().map(|run| seconds(start + run.start)..seconds(start + run.end)).collect())
    }

    fn hear_with(&mut self, windows: &[Range<usize>], hints: &Hints) -> Result<Vec<Vec<Word>>> {
        let (places, audible): (Vec<_>, Vec<_>) = windows
            .iter()
            .enumerate()
            .filter_map(|(place, window)| Some((place, self.trim(window)?)))
            .unzip();
        let mut words = vec![Vec::new(); windows.len()];
        if audible.is_empty() {
            return Ok(words);
        }
        let audio: Vec<_> =
            audible.iter().map(|window| Window { samples: self.tape.get(window.clone()), hints }).collect();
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
        let Some(window) = self.trim(window) else { return Ok(()) };
        self.recognizer.announce(Window { samples: self.tape.get(window), hints: self.hints })
    }

    /// `window`, shortened as far as it takes to be new to the recognizer, which would only repeat its
    /// answer. None if nothing audible is left.
    fn unheard(&self, window: &Range<usize>) -> Option<Range<usize>> {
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
