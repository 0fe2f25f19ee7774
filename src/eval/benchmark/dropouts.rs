//! How many words a model drops, how many a retry brings back, and what that costs.

use std::time::Instant;

use serde::Serialize;

use super::{Dice, Memo, Rig, Subject, percent};
use crate::audio::SAMPLE_RATE;
use crate::error::Result;
use crate::eval::{Edit, Score, score};
use crate::pipeline::Plan;
use crate::recognizer::{Limits, Recognition, Recognizer, Window};
use crate::transcript::Transcript;

/// The share of windows that the injector spoils, first tries and retries alike.
const CHANCE: f64 = 0.4;
/// The seconds that it blanks, or the whole window if that is shorter.
const SHORTEST: f64 = 3.0;
const LONGEST: f64 = 40.0;

/// Makes a recognizer go silent for a stretch, as Parakeet does: the same window always loses the same words, and
/// a window that differs by one sample is another throw of the dice.
pub(super) struct Injector<'a>(pub &'a dyn Recognizer);

impl Recognizer for Injector<'_> {
    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let mut answers = self.0.recognize(windows)?;
        for (Window { samples, .. }, Recognition { words, .. }) in windows.iter().zip(&mut answers) {
            let (mut dice, seconds) = (Dice(seed(samples)), samples.len() as f64 / SAMPLE_RATE as f64);
            if dice.roll() < CHANCE {
                let length = dice.between(SHORTEST, LONGEST).min(seconds);
                let start = (seconds - length) * dice.roll();
                words.retain(|word| word.end < start || word.start > start + length);
            }
        }
        Ok(answers)
    }

    fn lookahead(&self) -> usize {
        self.0.lookahead()
    }

    fn announce(&self, window: Window) -> Result<()> {
        self.0.announce(window)
    }
}

/// A number that depends on every sample of the window, and is the same in every run.
fn seed(window: &[f32]) -> u64 {
    let mix = |hash: u64, sample: &f32| {
        (hash.rotate_left(23) ^ u64::from(sample.to_bits())).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    window.iter().fold(window.len() as u64, mix)
}

/// One recording's results.
#[derive(Debug, Serialize)]
pub(crate) struct Row {
    pub name: String,
    /// In its reference.
    pub words: usize,
    pub own: Own,
    pub injected: Injected,
}

/// The model as it is.
#[derive(Debug, Serialize)]
pub(crate) struct Own {
    /// Words in runs of three or more deletions, without and with retry.
    pub lost: (usize, usize),
    pub retries: usize,
    /// Insertions that retrying added.
    pub invented: usize,
    /// Of the run without retry.
    pub seconds: f64,
    /// Of the speech detector and the retries.
    pub added_seconds: f64,
}

/// The model behind the injector.
#[derive(Debug, Serialize)]
pub(crate) struct Injected {
    /// Of the words that are right without the injector, those that are not with it, without and with retry.
    pub lost: (usize, usize),
    pub retries: usize,
    /// Insertions beyond those made without the injector.
    pub invented: usize,
    /// Stretches that stay without words, without and with retry, and how many of all those `gaps` leaves out.
    pub stretches: (usize, usize),
    pub unlisted: usize,
    pub added_seconds: f64,
}

pub(crate) fn measure(rig: Rig, subject: &Subject) -> Result<Row> {
    // The memo answers for the slices after the first run, so a later run's time is what retrying adds.
    let memo = Memo::new(rig.recognizer);
    let run = |recognizer: &dyn Recognizer, retry| {
        let started = Instant::now();
        let transcript = rig.run(&subject.audio, recognizer, Plan { retry, ..rig.plan })?;
        let seconds = started.elapsed().as_secs_f64();
        Result::Ok(Run { score: score(&transcript, &subject.reference, None), transcript, seconds })
    };
    let (plain, retried) = (run(&memo, false)?, run(&memo, true)?);
    let (spoiled, mended) = (run(&Injector(&memo), false)?, run(&Injector(&memo), true)?);
    let in_runs = |run: &Run| run.score.lost.iter().map(|lost| lost.words).sum();
    let invented = |run: &Run| run.score.counts.insertions.saturating_sub(plain.score.counts.insertions);
    // What a model makes up from music is no loss.
    let [before, after] = [&spoiled, &mended].map(|run| match subject.has_speech() {
        true => blanks(&run.transcript, &plain.transcript),
        false => Vec::new(),
    });
    Ok(Row {
        name: subject.name.clone(),
        words: plain.score.counts.words,
        own: Own {
            lost: (in_runs(&plain), in_runs(&retried)),
            retries: retried.transcript.retries.len(),
            invented: invented(&retried),
            seconds: plain.seconds,
            added_seconds: retried.seconds,
        },
        injected: Injected {
            lost: (plain.right_but_not_in(&spoiled), plain.right_but_not_in(&mended)),
            retries: mended.transcript.retries.len(),
            invented: invented(&mended),
            stretches: (before.len(), after.len()),
            unlisted: before.iter().chain(&after).filter(|&&listed| !listed).count(),
            added_seconds: mended.seconds,
        },
    })
}

struct Run {
    transcript: Transcript,
    score: Score,
    seconds: f64,
}

impl Run {
    /// How many of the reference's words this run has right and the other does not. Runs are compared by count where
    /// the reference is a book, of which each may have found a slightly different part.
    fn right_but_not_in(&self, other: &Run) -> usize {
        let right = |run: &Run| {
            let written = run.score.steps.iter().filter(|step| step.reference.is_some());
            written.map(|step| step.kind == Edit::Match).collect::<Vec<_>>()
        };
        let (ours, theirs) = (right(self), right(other));
        if ours.len() == theirs.len() {
            return ours.iter().zip(&theirs).filter(|&(&ours, &theirs)| ours && !theirs).count();
        }
        let count = |right: &[bool]| right.iter().filter(|&&right| right).count();
        count(&ours).saturating_sub(count(&theirs))
    }
}

/// For each stretch of [`SHORTEST`] seconds or more that has no words in `spoiled` and several in `whole`, whether
/// `spoiled` lists a gap there.
fn blanks(spoiled: &Transcript, whole: &Transcript) -> Vec<bool> {
    let starts = [0.0].into_iter().chain(spoiled.words.iter().map(|word| word.end));
    let ends = spoiled.words.iter().map(|word| word.start).chain([spoiled.duration]);
    let spoken = |&(start, end): &(f64, f64)| {
        end - start >= SHORTEST
            && whole.words.iter().filter(|word| start < word.start && word.end < end).count() > 1
    };
    let listed = |(start, end)| spoiled.gaps.iter().any(|gap| gap.start < end && start < gap.end);
    starts.zip(ends).filter(spoken).map(listed).collect()
}

/// The rows as Markdown.
pub(crate) fn tables(rows: &[Row]) -> String {
    let total = |cell: &dyn Fn(&[Row]) -> String| {
        let each = rows.iter().map(|row| {
            format!("| {} | {} |\n", row.name.replace('|', "\\|"), cell(std::slice::from_ref(row)))
        });
        each.collect::<String>() + &format!("| **All** | {} |\n", cell(rows))
    };
    let sum = |rows: &[Row], field: fn(&Row) -> usize| rows.iter().map(field).sum::<usize>();
    let time = |rows: &[Row], added: fn(&Row) -> f64| {
        let share = rows.iter().map(added).sum::<f64>() / rows.iter().map(|row| row.own.seconds).sum::<f64>();
        format!("{:.1}%", 100.0 * share)
    };
    let own = total(&|rows| {
        let fields: [fn(&Row) -> usize; 5] = [
            |row| row.words,
            |row| row.own.lost.0,
            |row| row.own.lost.1,
            |row| row.own.retries,
            |row| row.own.invented,
        ];
        let cells = fields.map(|field| sum(rows, field).to_string()).join(" | ");
        format!("{cells} | {}", time(rows, |row| row.own.added_seconds))
    });
    let injected = total(&|rows| {
        let (before, after) = (sum(rows, |row| row.injected.lost.0), sum(rows, |row| row.injected.lost.1));
        let fields: [fn(&Row) -> usize; 5] = [
            |row| row.injected.retries,
            |row| row.injected.invented,
            |row| row.injected.stretches.0,
            |row| row.injected.stretches.1,
            |row| row.injected.unlisted,
        ];
        let cells = fields.map(|field| sum(rows, field).to_string()).join(" | ");
        let back = percent(before.saturating_sub(after), before);
        format!("{before} | {after} | {back} | {cells} | {}", time(rows, |row| row.injected.added_seconds))
    });
    format!(
        "The model's own dropouts:\n\n\
         | Recording | Words | Lost, no retry | Lost, retry | Retries | Invented | Time added |\n|{}\n{own}\n\
         Injected dropouts:\n\n\
         | Recording | Lost, no retry | Lost, retry | Back | Retries | Invented | Blank stretches, no retry \
         | Blank stretches, retry | Not in `gaps` | Time added |\n|{}\n{injected}",
        " --- |".repeat(7),
        " --- |".repeat(10),
    )
}
