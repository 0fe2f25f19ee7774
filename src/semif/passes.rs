//! A call as passes of a bounded size: the prefix in chunks, then the suffixes in batches.

use std::cmp::Reverse;

use super::model::{Forward, Past, SHORTEST_ROW};
use crate::error::{ErrorKind, Result};

/// The fewest tokens that a pass is cut down to.
pub(super) const SMALLEST: usize = 64;

pub(super) struct Passes<'a> {
    pub network: &'a dyn Forward,
    /// The most tokens in one pass, padding included. It halves when an allocation fails.
    pub size: usize,
}

impl Passes<'_> {
    pub fn extend(&mut self, past: &mut Past, mut tokens: &[u32]) -> Result<()> {
        while !tokens.is_empty() {
            // Chunks are of equal length, since a short one reads all the weights for little.
            let (chunk, rest) = tokens.split_at(tokens.len().div_ceil(tokens.len().div_ceil(self.size)));
            if self.survive(self.network.extend(past, chunk), chunk.len())?.is_some() {
                tokens = rest;
            }
        }
        Ok(())
    }

    /// The logits after each suffix, and the tokens that were run for them, padding included.
    pub fn read(&mut self, past: &mut Past, suffixes: &[&[u32]]) -> Result<(Vec<Vec<f32>>, usize)> {
        let mut order: Vec<_> = (0..suffixes.len()).collect();
        order.sort_by_key(|&index| Reverse(suffixes[index].len()));
        let (mut logits, mut padded, mut waiting) = (vec![Vec::new(); suffixes.len()], 0, &order[..]);
        while let Some(longest) = waiting.first().map(|&index| suffixes[index]) {
            // A row that would be a quarter padding starts a batch of its own.
            let alike = waiting.iter().take_while(|&&index| 4 * suffixes[index].len() > 3 * longest.len());
            let count = alike.take(self.size / longest.len().max(SHORTEST_ROW)).count().max(1);
            let (batch, rest) = waiting.split_at(count);
            let read = match longest.len() > self.size {
                true => self.read_long(past, longest),
                false => {
                    self.network.read(past, &batch.iter().map(|&index| suffixes[index]).collect::<Vec<_>>())
                }
            };
            if let Some(read) = self.survive(read, count * longest.len())? {
                batch.iter().zip(read).for_each(|(&index, read)| logits[index] = read);
                padded += count * longest.len();
                waiting = rest;
            }
        }
        Ok((logits, padded))
    }

    /// A suffix that is longer than a pass borrows the past for all but its end.
    fn read_long(&mut self, past: &mut Past, suffix: &[u32]) -> Result<Vec<Vec<f32>>> {
        let (mark, (start, end)) = (past.mark(), suffix.split_at(suffix.len() - self.size));
        let read = self.extend(past, start).and_then(|()| self.network.read(past, &[end]));
        past.rewind(mark);
        read
    }

    /// `None` means: try again, with the smaller size. `tokens` were in the pass that was tried.
    fn survive<T>(&mut self, outcome: Result<T>, tokens: usize) -> Result<Option<T>> {
        let tokens = tokens.min(self.size);
        match outcome {
            Err(error) if error.kind() == ErrorKind::Memory && tokens > SMALLEST => {
                self.size = (tokens / 2).max(SMALLEST);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
