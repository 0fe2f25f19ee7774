//! A call's working memory on a GPU, found by going through its passes without running them.

use std::cell::Cell;

use super::encoder::Batch;
use super::model::{CostModel, Forward, Past};
use super::passes::Passes;
use crate::error::Result;

struct Rehearsal<'a> {
    cost: CostModel<'a>,
    /// The prefix's length. A suffix that borrows the past leaves a mark there, which is held too.
    prefix: usize,
    peak: Cell<u64>,
}

/// The peak of `batch` in passes of `size` tokens. If its prefix `is_known`, that is only held and not read.
pub(super) fn rehearse(cost: CostModel, batch: &Batch, is_known: bool, size: usize) -> u64 {
    let (rehearsal, mut past) =
        (Rehearsal { cost, prefix: batch.prefix, peak: Cell::new(0) }, Past::default());
    let (known, new) = batch.shared().split_at(if is_known { batch.prefix } else { 0 });
    past.pretend(known);
    let mut passes = Passes { network: &rehearsal, size };
    let outcome = passes.extend(&mut past, new).and_then(|()| passes.read(&mut past, &batch.suffixes()));
    outcome.map_or(u64::MAX, |_| rehearsal.peak.get())
}

impl Rehearsal<'_> {
    fn note(&self, known: usize, bytes: u64) {
        let marked = if known > self.prefix { self.cost.past(self.prefix) } else { 0 };
        self.peak.set(self.peak.get().max(marked + self.cost.past(known) + bytes));
    }
}

impl Forward for Rehearsal<'_> {
    fn extend(&self, past: &mut Past, tokens: &[u32]) -> Result<()> {
        let known = past.tokens().len();
        self.note(known, self.cost.pass(1, tokens.len(), known) + self.cost.past(known + tokens.len()));
        past.pretend(tokens);
        Ok(())
    }

    fn read(&self, past: &mut Past, rows: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let (known, width) = (past.tokens().len(), rows.iter().map(|row| row.len()).max().unwrap_or(0));
        self.note(known, self.cost.pass(rows.len(), width, known));
        Ok(vec![Vec::new(); rows.len()])
    }
}
