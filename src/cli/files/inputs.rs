//! The transcripts among the inputs, which a pattern such as `*` brings in once they have been written.

use std::collections::HashSet;
use std::path::PathBuf;

use super::receipt::Receipts;
use crate::transcript::Format;

/// `inputs` without our own transcripts, unless there is nothing else.
///
/// Someone's file that has the name of an input's transcript is left out too, but not if the run `replaces` what it
/// finds: as an input it is safe from that.
pub(super) fn without_transcripts(inputs: &[PathBuf], receipts: &Receipts, replaces: bool) -> Vec<PathBuf> {
    let is_text = |input: &PathBuf| Format::from_path(input).is_some() && input.is_file();
    let recordings = inputs.iter().filter(|input| !is_text(input));
    let stems: HashSet<_> = recordings.flat_map(|input| [input.with_extension(""), input.clone()]).collect();
    let is_transcript = |input: &PathBuf| {
        is_text(input) && (receipts.knows(input) || (!replaces && stems.contains(&input.with_extension(""))))
    };
    let rest: Vec<_> = inputs.iter().filter(|input| !is_transcript(input)).cloned().collect();
    if rest.is_empty() { inputs.to_vec() } else { rest }
}
