//! Which of the reference's speakers each of the transcript's stands for.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use pathfinding::prelude::{Matrix, kuhn_munkres};

/// From a name in the transcript to one in the reference. No two share one, and some may have none.
pub(super) type Mapping = BTreeMap<String, String>;

/// How much each speaker of the transcript has in common with each of the reference, in time or in words.
#[derive(Default)]
pub(super) struct Overlaps<'a>(BTreeMap<(&'a str, &'a str), i128>);

impl<'a> Overlaps<'a> {
    pub fn add(&mut self, found: &'a str, reference: &'a str, amount: i128) {
        *self.0.entry((found, reference)).or_default() += amount;
    }

    /// The mapping whose pairs have the most in common, by the Hungarian method, and how much that is.
    pub fn best(&self) -> (Mapping, i128) {
        let (found, reference): (IndexSet<_>, IndexSet<_>) = self.0.keys().copied().unzip();
        let pair = |row: usize, column: usize| Some((*found.get_index(row)?, *reference.get_index(column)?));
        let common =
            |(row, column)| pair(row, column).and_then(|pair| self.0.get(&pair).copied()).unwrap_or(0);
        // The method needs a column for every row.
        let matrix = Matrix::from_fn(found.len(), reference.len().max(found.len()), common);
        let (total, columns) = kuhn_munkres(&matrix);
        let cells = columns.into_iter().enumerate().filter(|&cell| common(cell) > 0);
        (cells.map(|(row, column)| (found[row].into(), reference[column].into())).collect(), total)
    }
}
