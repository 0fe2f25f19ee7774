//! The results as Markdown.

use std::collections::BTreeMap;

use super::{Kind, Row, TermCounts};
use crate::eval::Counts;

/// A row for each kind, and one for the terms if any recording had a list.
pub(crate) fn tables(rows: &[Row]) -> String {
    let mut kinds: BTreeMap<Kind, Vec<&Row>> = BTreeMap::new();
    for row in rows {
        kinds.entry(row.kind).or_default().push(row);
    }
    let mut text = format!(
        "| Kind | Recordings | Minutes | Words | WER | Lost | Invented | Empty | Empty, no gap | Seconds |\n|{}\n",
        " --- |".repeat(10)
    );
    text.extend(kinds.iter().map(|(&kind, rows)| kind_line(kind, rows)));
    let terms: Vec<_> = rows.iter().filter_map(|row| row.terms.as_ref()).collect();
    if !terms.is_empty() {
        text += &terms_table(&terms);
    }
    text
}

fn kind_line(kind: Kind, rows: &[&Row]) -> String {
    let counts: Counts = rows.iter().map(|row| row.counts).sum();
    let rate = if counts.words == 0 { "-".into() } else { format!("{:.2}%", 100.0 * counts.rate()) };
    let empty = || rows.iter().filter(|row| row.written == 0);
    let seconds: Option<f64> = rows.iter().map(|row| row.seconds).sum();
    format!(
        "| {} | {} | {:.1} | {} | {rate} | {} | {} | {} | {} | {} |\n",
        kind.name(),
        rows.len(),
        rows.iter().map(|row| row.audio_seconds).sum::<f64>() / 60.0,
        counts.words,
        rows.iter().map(|row| row.lost).sum::<usize>(),
        counts.insertions,
        empty().count(),
        empty().filter(|row| row.gaps == 0).count(),
        seconds.map_or("-".into(), |seconds| format!("{seconds:.1}")),
    )
}

fn terms_table(terms: &[&TermCounts]) -> String {
    let both = |pair: fn(&TermCounts) -> (usize, usize)| {
        let (without, with): (Vec<_>, Vec<_>) = terms.iter().map(|&counts| pair(counts)).unzip();
        format!("{}, {}", without.iter().sum::<usize>(), with.iter().sum::<usize>())
    };
    format!(
        "\nWithout each recording's list of terms, then with it:\n\n\
         | Recordings | Terms said | Missed | Written where not said | All word errors |\n|{}\n\
         | {} | {} | {} | {} | {} |\n",
        " --- |".repeat(5),
        terms.len(),
        terms.iter().map(|counts| counts.said).sum::<usize>(),
        both(|counts| counts.missed),
        both(|counts| counts.misplaced),
        both(|counts| counts.errors),
    )
}
