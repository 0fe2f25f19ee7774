//! Windows of audio on their way to the recognizer, and words on their way back.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use super::tape::{Tape, samples, seconds};
use crate::error::Result;
use crate::language::Language;
use crate::recognizer::{Hints, Origin, Recognition, Recognizer, Window, recognize_all};
use crate::report::Report;
use crate::speech::SpeechDetector;
use crate::transcript::Word;

/// Below a third of one 16-bit step: zeros, or what a decoder or resampler makes of them.
const DIGITAL_SILENCE: f32 = 1e-5;
/// Seconds of leading digital silence that are left alone. Parakeet has gone blank after 0.4 s of it.
const HARMLESS_LEAD: f64 = 0.25;
/// Seconds. Less than this holds no word.
const SHORTEST: f64 = 0.05;
/// Seconds taken off a window to make it differ from an earlier one.
const NUDGE: f64 = 0.08;
/// Two for doubtful passages, whole and in halves, and one for each framing of a retry.
const MOST_REHEARSALS: usize = 7;
/// Second hearings in one call, so that another recording does not wait long behind them.
const MOST_TOGETHER: usize = 32;

/// Plays parts of the tape to the recognizer.
pub(super) struct Listener<'a> {
    pub tape: Tape<'a>,
    /// Where the latest window was recognized.
    pub origin: Option<Origin>,
    recognizer: &'a dyn Recognizer,
    detector: &'a dyn SpeechDetector,
    hints: &'a Hints,
    /// For second hearings: the language that prevails.
    language: Option<Language>,
    report: &'a dyn Report,
    has_told_of_halving: bool,
    /// The recent windows, as the recognizer got them.
    heard: Vec<Range<usize>>,
    /// What the recognizer and the detector have said about the present batch, so that neither is asked twice.
    answers: HashMap<Question, Recognition>,
    detected: HashMap<(Detection, Range<usize>), Vec<Range<usize>>>,
    /// During a rehearsal, what it has asked for in vain.
    unanswered: Option<Vec<Question>>,
}

/// A second hearing.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Question {
    window: Range<usize>,
    language: Option<Language>,
}

/// What a [`SpeechDetector`] is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Detection {
    Speech,
    Traces,
}

impl<'a> Listener<'a> {
    pub fn new(
        tape: Tape<'a>,
        recognizer: &'a dyn Recognizer,
        detector: &'a dyn SpeechDetector,
        hints: &'a Hints,
        report: &'a dyn Report,
    ) -> Self {
        Self {
            tape,
            origin: None,
            recognizer,
            detector,
            hints,
            language: hints.language,
            report,
            has_told_of_halving: false,
            heard: Vec::new(),
            answers: HashMap::new(),
            detected: HashMap::new(),
            unanswered: None,
        }
    }

    /// Samples in one of the recognizer's frames.
    pub fn frame(&self) -> usize {
        self.recognizer.limits().frame.max(1)
    }

    /// Notes the language that prevails so far. It counts for more than a stated one, which may be a habit.
    pub fn expect(&mut self, language: Option<Language>) {
        self.language = language.or(self.hints.language);
    }

    pub fn language(&self) -> Option<Language> {
        self.language
    }

    /// A second hearing of about `window`, in seconds: the window that was heard, and its words. `None` if it has
    /// nothing audible, or if this is a rehearsal and its answer is yet to come.
    pub fn hear_again(&mut self, window: &Range<f64>) -> Result<Option<(Range<f64>, Vec<Word>)>> {
        let start = samples(window.start) / self.frame() * self.frame();
        let end = self.tape.reach(samples(window.end))?;
        let Some(window) = self.unheard(&(start..end)) else { return Ok(None) };
        let question = Question { window: window.clone(), language: self.language };
        if !self.answers.contains_key(&question) {
            if let Some(unanswered) = &mut self.unanswered {
                unanswered.push(question);
                self.heard.push(window);
                return Ok(None);
            }
            self.ask(std::slice::from_ref(&question))?;
        }
        let words = self.note(&window, self.answers[&question].clone());
        Ok(Some((seconds(window.start)..seconds(window.end), words)))
    }

    /// Has `work` run ahead of its time, to learn which second hearings it will ask for, and gets those together.
    ///
    /// One at a time, each would cost a GPU a whole run, and leave all workers but one idle. A rehearsal changes no
    /// word: the real pass asks as it always would, and merely finds most of its answers there.
    pub fn rehearse(&mut self, mut work: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.recognizer.limits().batch <= 1 && self.recognizer.lookahead() == 0 {
            return Ok(());
        }
        for _ in 0..MOST_REHEARSALS {
            let (heard, language) = (self.heard.len(), self.language);
            self.unanswered = Some(Vec::new());
            let outcome = work(self);
            let unanswered = self.unanswered.take().unwrap_or_default();
            self.heard.truncate(heard);
            self.language = language;
            outcome?;
            if unanswered.is_empty() {
                break;
            }
            unanswered.chunks(MOST_TOGETHER).try_for_each(|questions| self.ask(questions))?;
        }
        Ok(())
    }

    /// How many second hearings this rehearsal has had to do without.
    pub fn unanswered(&self) -> usize {
        self.unanswered.as_ref().map_or(0, Vec::len)
    }

    /// Whether a recent window held little more than `window` does.
    pub fn has_nearly_heard(&self, window: &Range<f64>) -> bool {
        let window = samples(window.start)..samples(window.end);
        let shared = |heard: &Range<usize>| (heard.start.max(window.start)..heard.end.min(window.end)).len();
        self.heard.iter().any(|heard| 10 * shared(heard) > 9 * heard.len().max(window.len()))
    }

    /// What the detector finds in `span`, on the recording's clock.
    pub fn detect(&mut self, detection: Detection, span: &Range<f64>) -> Result<Vec<Range<f64>>> {
        let end = samples(span.end).min(self.tape.end());
        let start = samples(span.start).min(end);
        let runs = match self.detected.entry((detection, start..end)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(match detection {
                Detection::Speech => self.detector.speech(&self.tape.get(start..end))?,
                Detection::Traces => self.detector.traces(&self.tape.get(start..end))?,
            }),
        };
        Ok(runs.iter().map(|run| seconds(start + run.start)..seconds(start + run.end)).collect())
    }

    /// Takes in the recognizer's answer for `window`, and gives its words, timed from the recording's start.
    pub fn note(&mut self, window: &Range<usize>, answer: Recognition) -> Vec<Word> {
        self.heard.push(window.clone());
        self.origin = Some(answer.origin);
        if answer.was_halved && !std::mem::replace(&mut self.has_told_of_halving, true) {
            self.report.notice("memory ran short, so some slices were cut shorter");
        }
        answer.words.into_iter().map(|word| on_recording_clock(word, window)).collect()
    }

    fn ask(&mut self, questions: &[Question]) -> Result<()> {
        let prepare = |Question { window, language }: &Question| {
            (self.tape.get(window.clone()), Hints { language: *language, ..self.hints.clone() })
        };
        let prepared: Vec<_> = questions.iter().map(prepare).collect();
        let windows: Vec<_> = prepared.iter().map(|(samples, hints)| Window { samples, hints }).collect();
        let answers = recognize_all(self.recognizer, &windows)?;
        self.answers.extend(questions.iter().cloned().zip(answers));
        Ok(())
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

    /// Ends a batch.
    pub fn forget_before(&mut self, position: usize) {
        self.answers.clear();
        self.detected.clear();
        self.tape.forget_before(position);
        self.heard.retain(|window| window.start >= position);
    }

    /// `window` without digital silence at its ends, which shifts the model's normalisation and can blank
    /// all of it. None if too little is left.
    pub fn trim(&self, window: &Range<usize>) -> Option<Range<usize>> {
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
