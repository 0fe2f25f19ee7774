//! How often the words around a cut are wrong, for each way of cutting, against any other moment.

use serde::Serialize;

use super::{Dice, Memo, Rig, Subject, percent};
use crate::error::Result;
use crate::eval::{Counts, Damage, score};
use crate::pipeline::{CutAt, Join, Plan};

/// Seconds. Every method is judged on this much audio, so it is also the overlap of those that have one.
const OVERLAP: f64 = 4.0;
const RESAMPLES: usize = 2000;

const METHODS: [(&str, f64, CutAt, Join); 4] = [
    ("hard cuts", 0.0, CutAt::Fixed, Join::SharedWord),
    ("midpoint", OVERLAP, CutAt::Fixed, Join::Midpoint),
    ("shared word", OVERLAP, CutAt::Fixed, Join::SharedWord),
    ("pause + shared word", OVERLAP, CutAt::Pause, Join::SharedWord),
];

/// One method at one slice length, over all recordings and placements.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Row {
    pub slice: f64,
    pub method: &'static str,
    pub errors: Counts,
    /// By the 4 s of each overlap.
    pub wide: Rates,
    /// By 0.5 s either side of each handover.
    pub narrow: Rates,
    /// The same, against the published book, for the recordings that have one.
    pub book_errors: Counts,
    pub book_wide: Rates,
}

/// Windows that hold a word error.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Rates {
    pub cuts: usize,
    pub damaged_cuts: usize,
    /// The 95% interval of the share of damaged cuts.
    pub interval: (f64, f64),
    pub others: usize,
    pub damaged_others: usize,
}

impl Rates {
    fn add(&mut self, damage: &Damage) {
        let damaged = |windows: &[bool]| windows.iter().filter(|&&damaged| damaged).count();
        self.cuts += damage.cuts.len();
        self.damaged_cuts += damaged(&damage.cuts);
        self.others += damage.background.len();
        self.damaged_others += damaged(&damage.background);
        self.interval = bootstrap(self.damaged_cuts, self.cuts);
    }

    fn cells(&self) -> String {
        let (low, high) = (100.0 * self.interval.0, 100.0 * self.interval.1);
        let (cuts, others) =
            (percent(self.damaged_cuts, self.cuts), percent(self.damaged_others, self.others));
        format!("{cuts} ({low:.0} to {high:.0}) | {others}")
    }
}

/// The middle 95% of the share that is damaged, when `total` cuts are drawn with replacement.
pub(super) fn bootstrap(damaged: usize, total: usize) -> (f64, f64) {
    let mut dice = Dice(1);
    let mut resample = || (0..total).filter(|_| dice.roll() * (total as f64) < damaged as f64).count();
    let mut counts: Vec<_> = (0..RESAMPLES).map(|_| resample()).collect();
    counts.sort_unstable();
    let share = |rank: usize| counts[rank] as f64 / total.max(1) as f64;
    (share(RESAMPLES / 40), share(RESAMPLES - 1 - RESAMPLES / 40))
}

/// An empty row for each slice length and method.
pub(crate) fn rows(slices: &[f64]) -> Vec<Row> {
    slices
        .iter()
        .flat_map(|&slice| METHODS.map(|(method, ..)| Row { slice, method, ..Row::default() }))
        .collect()
}

/// Adds one recording to the rows.
pub(crate) fn measure(rig: Rig, subject: &Subject, placements: usize, rows: &mut [Row]) -> Result<()> {
    if !subject.has_speech() {
        return Ok(());
    }
    let memo = Memo::new(rig.recognizer);
    for (row, (_, overlap, cut, join)) in rows.iter_mut().zip(METHODS.into_iter().cycle()) {
        for placement in 0..placements {
            // A shorter first slice moves every cut. Whole overlaps apart, the methods share the most windows.
            let shift =
                ((row.slice - OVERLAP) * placement as f64 / placements as f64 / OVERLAP).round() * OVERLAP;
            let first_slice = Some((row.slice - shift).max(OVERLAP + 1.0));
            let plan = Plan { slice: row.slice, overlap, cut, join, first_slice, ..rig.plan };
            let transcript = rig.run(&subject.audio, &memo, plan)?;
            let scored = score(&transcript, &subject.reference, None);
            row.errors = row.errors + scored.counts;
            row.wide.add(&scored.damage);
            row.narrow.add(&scored.narrow_damage);
            if let Some(book) = &subject.book {
                let scored = score(&transcript, book, None);
                row.book_errors = row.book_errors + scored.counts;
                row.book_wide.add(&scored.damage);
            }
        }
    }
    Ok(())
}

/// The rows as Markdown.
pub(crate) fn tables(rows: &[Row]) -> String {
    let line = |row: &Row, errors: Counts, wide: &Rates| {
        let rate = percent(errors.errors(), errors.words);
        format!("| {} s | {} | {rate} | {} | {} |", row.slice, row.method, wide.cuts, wide.cells())
    };
    let head = "| Slice | Method | WER | Cuts | Damaged cuts (95% interval) | Other 4 s windows |";
    let mut text = format!("{head} Narrow: 1 s at the cut | Other 1 s windows |\n|{}\n", " --- |".repeat(8));
    text.extend(
        rows.iter().map(|row| format!("{} {} |\n", line(row, row.errors, &row.wide), row.narrow.cells())),
    );
    if rows.iter().any(|row| row.book_errors.words > 0) {
        text += &format!("\nAgainst the published book:\n\n{head}\n|{}\n", " --- |".repeat(6));
        text.extend(rows.iter().map(|row| line(row, row.book_errors, &row.book_wide) + "\n"));
    }
    text
}
