//! RTTM, NIST's format for who spoke when: ten fields a line, with spaces between.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::clock::millis;
use super::speaker::shown;
use super::turn::Turn;

/// What pandas, with which pyannote reads RTTM, takes for a missing value. `<NA>` is RTTM's own.
const NO_VALUE: &[&str] = &[
    "", "<NA>", "NA", "N/A", "n/a", "#NA", "#N/A", "NULL", "null", "None", "NaN", "nan", "-NaN", "-nan",
    "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN",
];

/// A line for each turn of the recording that has this name.
pub(super) fn rttm(turns: &[Turn], recording: &str) -> String {
    let (recording, speakers) = (field(recording), speaker_fields(turns));
    let seconds = |ms: u64| format!("{}.{:03}", ms / 1000, ms % 1000);
    let mut file = String::new();
    for turn in turns {
        let (start, speaker) = (millis(turn.start), &speakers[&*turn.speaker]);
        let (start, length) = (seconds(start), seconds(millis(turn.end).saturating_sub(start)));
        let _ = writeln!(file, "SPEAKER {recording} 1 {start} {length} <NA> <NA> {speaker} <NA> <NA>");
    }
    file
}

/// A field for each name. Where two would have the same, as `A B` and `A_B` would, the later gets a number.
fn speaker_fields(turns: &[Turn]) -> HashMap<&str, String> {
    let (mut fields, mut taken) = (HashMap::new(), HashSet::new());
    for turn in turns {
        fields.entry(&*turn.speaker).or_insert_with(|| {
            let plain = field(&turn.speaker);
            let (mut free, mut number) = (plain.clone(), 1);
            while !taken.insert(free.clone()) {
                number += 1;
                free = format!("{plain}_{number}");
            }
            free
        });
    }
    fields
}

/// RTTM has no escapes, and to some readers a double quote opens a field that runs over the following lines.
fn field(name: &str) -> String {
    let field = shown(name).replace(' ', "_").replace('"', "'");
    if NO_VALUE.contains(&&*field) { field + "_" } else { field }
}
