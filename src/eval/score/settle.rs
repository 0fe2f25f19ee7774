//! Chooses among equally good alignments by the clock.
//!
//! Beside a wrong word, or a word that comes twice, the texts cannot say on which side words were deleted.
//! They were most likely said in the longest pause.

use crate::eval::align::Edit;

/// Slides each run of deletions to the longest pause that it can reach without adding an error. `edits` must
/// be a minimum alignment of `written`; `pauses` are the seconds before each heard word, and after the last.
pub(super) fn deletions(edits: &mut [Edit], written: &[usize], pauses: &[f64]) {
    // Runs that meet in the first pass move as one in the second.
    for _ in 0..2 {
        let (mut at, mut word, mut heard) = (0, 0, 0);
        while at < edits.len() {
            let length = edits[at..].iter().take_while(|&&edit| edit == Edit::Deletion).count();
            if length == 0 {
                word += usize::from(edits[at] != Edit::Insertion);
                (at, heard) = (at + 1, heard + 1);
                continue;
            }
            // When the run slides over a step, that step's heard word is paired instead with the written word at
            // the run's other end. That adds no error if it was wrong anyway, or if both written words are equal.
            let gives_way = |edit: Edit, first: usize| {
                edit == Edit::Substitution
                    || (edit == Edit::Match && written[first] == written[first + length])
            };
            let left = (1..=at.min(word)).take_while(|&by| gives_way(edits[at - by], word - by)).count();
            let right =
                edits[at + length..].iter().zip(word..).take_while(|&(&edit, first)| gives_way(edit, first));
            let reach = heard - left..=heard + right.count();
            let best =
                reach.fold(heard, |best, other| if pauses[other] > pauses[best] { other } else { best });

            let onward = best.saturating_sub(heard);
            edits[at..at + length + onward].rotate_left(length);
            edits[at - heard.saturating_sub(best)..at + length].rotate_right(if best < heard {
                length
            } else {
                0
            });
            (at, word, heard) = (at + length + onward, word + length + onward, heard + onward);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;
    use crate::eval::align::align;

    #[test]
    fn deletions_move_to_the_pause() {
        // 9 is a wrong word, and 1 comes twice.
        let written = [0, 1, 2, 3, 1, 4];
        for (heard, pause, expected) in [
            ([0, 1, 4], 1, "MDDDMM"),
            ([0, 1, 4], 2, "MMDDDM"),
            ([0, 9, 4], 1, "MDDDSM"),
            ([0, 9, 4], 2, "MSDDDM"),
        ] {
            let (mut edits, mut pauses) = (align(&written, &heard), [0.0; 4]);
            pauses[pause] = 1.0;
            deletions(&mut edits, &written, &pauses);
            assert_eq!(edits.iter().map(|edit| format!("{edit:?}").remove(0)).collect::<String>(), expected);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(1000))]

        #[test]
        fn the_alignment_stays_true(written in vec(0usize..5, 0..40), heard in vec(0usize..7, 0..25), pauses in vec(0.0..1.0, 26)) {
            let mut edits = align(&written, &heard);
            deletions(&mut edits, &written, &pauses);
            let (mut written, mut heard) = (written.iter(), heard.iter());
            for edit in edits {
                let wanted = (edit != Edit::Insertion).then(|| written.next().unwrap());
                let got = (edit != Edit::Deletion).then(|| heard.next().unwrap());
                assert_eq!(edit == Edit::Match, wanted == got);
            }
            assert_eq!((written.len(), heard.len()), (0, 0));
        }
    }
}
