//! A minimum edit distance alignment of two lists of words.
//!
//! Hirschberg's recursion keeps memory linear, and Myers' bit vectors compute 64 cells at a time, so
//! three hours of speech take a few megabytes and a fraction of a second.

use std::collections::HashMap;

use serde::Serialize;

/// A problem of at most this many cells is solved with the whole table.
const TABLE_CELLS: usize = 4096;

/// One step of an alignment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Edit {
    /// Both sides have the word.
    Match,
    /// The sides have different words.
    Substitution,
    /// Only the reference has the word.
    Deletion,
    /// Only the hypothesis has the word.
    Insertion,
}

/// Numbers the distinct words of both sides, from 0.
pub(super) fn symbols<'a>(
    reference: impl IntoIterator<Item = &'a str>,
    hypothesis: impl IntoIterator<Item = &'a str>,
) -> (Vec<usize>, Vec<usize>) {
    let mut known = HashMap::new();
    let mut number = |word| {
        let next = known.len();
        *known.entry(word).or_insert(next)
    };
    (reference.into_iter().map(&mut number).collect(), hypothesis.into_iter().map(&mut number).collect())
}

/// The steps, with the fewest errors, that turn `reference` into `hypothesis`.
pub(super) fn align(reference: &[usize], hypothesis: &[usize]) -> Vec<Edit> {
    let alphabet = reference.iter().chain(hypothesis).max().map_or(0, |last| last + 1);
    let mut edits = Vec::with_capacity(reference.len().max(hypothesis.len()));
    divide(reference, hypothesis, &mut vec![0; alphabet], &mut edits);
    edits
}

fn divide(reference: &[usize], hypothesis: &[usize], masks: &mut [u64], edits: &mut Vec<Edit>) {
    if reference.len() < 2 || reference.len().saturating_mul(hypothesis.len()) <= TABLE_CELLS {
        return trace_table(reference, hypothesis, edits);
    }
    let (head, tail) = reference.split_at(reference.len() / 2);
    let split = {
        let reversed = |words: &[usize]| words.iter().rev().copied().collect::<Vec<_>>();
        let before = distances_to_prefixes(head, hypothesis, masks);
        let after = distances_to_prefixes(&reversed(tail), &reversed(hypothesis), masks);
        (0..=hypothesis.len()).min_by_key(|&at| before[at] + after[hypothesis.len() - at]).unwrap_or(0)
    };
    divide(head, &hypothesis[..split], masks, edits);
    divide(tail, &hypothesis[split..], masks, edits);
}

/// The edit distance from all of `rows` to each prefix of `columns`, the empty one first.
///
/// Takes 64 rows at a time across every column (Myers 1999, in Hyyrö's block form). `masks` has a zero for
/// each symbol, on entry and on return.
fn distances_to_prefixes(rows: &[usize], columns: &[usize], masks: &mut [u64]) -> Vec<usize> {
    // How much each cell of the last row so far exceeds its left neighbour: -1, 0 or 1.
    let mut steps = vec![1i8; columns.len()];
    for block in rows.chunks(64) {
        for (bit, &symbol) in block.iter().enumerate() {
            masks[symbol] |= 1 << bit;
        }
        let last = block.len() - 1;
        let (mut down_plus, mut down_minus) = (u64::MAX, 0u64);
        for (&symbol, step) in columns.iter().zip(&mut steps) {
            let (carry_plus, carry_minus) = (u64::from(*step > 0), u64::from(*step < 0));
            let vertical = masks[symbol] | down_minus;
            let equal = masks[symbol] | carry_minus;
            let horizontal = ((equal & down_plus).wrapping_add(down_plus) ^ down_plus) | equal;
            let across_plus = down_minus | !(horizontal | down_plus);
            let across_minus = down_plus & horizontal;
            *step = ((across_plus >> last) & 1) as i8 - ((across_minus >> last) & 1) as i8;
            let across_plus = (across_plus << 1) | carry_plus;
            down_plus = (across_minus << 1) | carry_minus | !(vertical | across_plus);
            down_minus = across_plus & vertical;
        }
        for &symbol in block {
            masks[symbol] = 0;
        }
    }
    let mut distances = vec![rows.len()];
    for (column, &step) in steps.iter().enumerate() {
        distances.push(distances[column].wrapping_add_signed(step.into()));
    }
    distances
}

/// The textbook method, for small problems.
fn trace_table(reference: &[usize], hypothesis: &[usize], edits: &mut Vec<Edit>) {
    let (rows, columns) = (reference.len(), hypothesis.len());
    let at = |row: usize, column: usize| row * (columns + 1) + column;
    let differ = |row: usize, column: usize| usize::from(reference[row] != hypothesis[column]);
    // The distance between the two suffixes that start at each cell.
    let mut cost = vec![0; (rows + 1) * (columns + 1)];
    for row in (0..=rows).rev() {
        for column in (0..=columns).rev() {
            cost[at(row, column)] = if row == rows || column == columns {
                (rows - row) + (columns - column)
            } else {
                let apart = cost[at(row + 1, column)].min(cost[at(row, column + 1)]) + 1;
                apart.min(cost[at(row + 1, column + 1)] + differ(row, column))
            };
        }
    }
    let (mut row, mut column) = (0, 0);
    while row < rows || column < columns {
        let here = cost[at(row, column)];
        let edit = if row < rows
            && column < columns
            && here == cost[at(row + 1, column + 1)] + differ(row, column)
        {
            if differ(row, column) == 0 { Edit::Match } else { Edit::Substitution }
        } else if row < rows && here == cost[at(row + 1, column)] + 1 {
            Edit::Deletion
        } else {
            Edit::Insertion
        };
        row += usize::from(edit != Edit::Insertion);
        column += usize::from(edit != Edit::Deletion);
        edits.push(edit);
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn plain_distance(reference: &[usize], hypothesis: &[usize]) -> usize {
        let mut above: Vec<usize> = (0..=hypothesis.len()).collect();
        for (row, wanted) in reference.iter().enumerate() {
            let mut here = vec![row + 1];
            for (column, got) in hypothesis.iter().enumerate() {
                let diagonal = above[column] + usize::from(wanted != got);
                here.push(diagonal.min(above[column + 1] + 1).min(here[column] + 1));
            }
            above = here;
        }
        above[hypothesis.len()]
    }

    /// Checks that the steps are true of both sides, and counts the errors.
    fn errors(reference: &[usize], hypothesis: &[usize]) -> usize {
        let edits = align(reference, hypothesis);
        let (mut wanted, mut got) = (reference.iter(), hypothesis.iter());
        for edit in &edits {
            match edit {
                Edit::Match => assert_eq!(wanted.next().unwrap(), got.next().unwrap()),
                Edit::Substitution => assert_ne!(wanted.next().unwrap(), got.next().unwrap()),
                Edit::Deletion => assert!(wanted.next().is_some()),
                Edit::Insertion => assert!(got.next().is_some()),
            }
        }
        assert_eq!((wanted.len(), got.len()), (0, 0));
        edits.iter().filter(|&&edit| edit != Edit::Match).count()
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn unrelated_texts_get_the_minimum(
            (reference, hypothesis) in (1usize..40).prop_flat_map(|n| (vec(0..n, 0..400), vec(0..n, 0..400)))
        ) {
            prop_assert_eq!(errors(&reference, &hypothesis), plain_distance(&reference, &hypothesis));
        }

        #[test]
        fn similar_texts_get_the_minimum(words in vec((0usize..50, 0..20), 0..600)) {
            let side = |absent| words.iter().filter(move |word| word.1 != absent);
            let reference: Vec<_> = side(0).map(|word| word.0).collect();
            let hypothesis: Vec<_> = side(1).map(|word| word.0 + usize::from(word.1 == 2)).collect();
            prop_assert_eq!(errors(&reference, &hypothesis), plain_distance(&reference, &hypothesis));
        }
    }

    #[test]
    fn three_hours_of_words_align() {
        let reference: Vec<usize> = (0..33_000).collect();
        let hypothesis: Vec<usize> = (0..33_000).filter(|word| word % 11 != 0).collect();
        assert_eq!(errors(&reference, &hypothesis), 3000);
    }
}
