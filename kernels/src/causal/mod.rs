//! Causal attention of several sequences that continue one past: a KV cache that they share.
//!
//! The softmax is computed online, as in FlashAttention, over one block of keys at a time. Each query has a vector
//! lane to itself, and the blocks start at fixed positions. So a query's result is the same to the last bit however
//! a text is split into passes and batches.

mod block;
mod float;
mod rounded;
#[cfg(test)]
mod tests;

pub use self::block::rounded_bytes;
use crate::cpu::Cpu;

/// The inputs of grouped-query attention.
#[derive(Clone, Copy)]
pub struct CausalAttention<'a> {
    /// `[sequences, tokens, heads × group × size]`.
    pub queries: &'a [f32],
    /// The sequences' keys and values, each `[sequences, tokens, heads × size]`.
    pub own: [&'a [f32]; 2],
    /// The past's keys and values, each `[past tokens, heads × size]`.
    pub past: [&'a [f32]; 2],
    /// In each sequence.
    pub tokens: usize,
    /// Channels in one head.
    pub size: usize,
    /// Query heads for each key head.
    pub group: usize,
    /// Key heads.
    pub heads: usize,
}

/// Some of one sequence's queries for one key head. They are numbered token by token.
struct Task<'a> {
    sequence: usize,
    head: usize,
    first: usize,
    /// A row for each.
    out: Vec<&'a mut [f32]>,
}

impl<'a> CausalAttention<'a> {
    /// Fills `out`, which is shaped as the queries are, by products in f32.
    pub fn run(self, cpu: Cpu, out: &mut [f32]) {
        float::run(self, cpu, out);
    }

    /// The same by the GEMM in 16 bits.
    pub fn run_rounded(self, cpu: Cpu, out: &mut [f32]) {
        rounded::run(self, cpu, out);
    }

    fn sequences(&self) -> usize {
        self.own[0].len() / (self.tokens * self.heads * self.size)
    }

    fn past_tokens(&self) -> usize {
        self.past[0].len() / (self.heads * self.size)
    }

    /// The position of a query's token, counted from the start of the past.
    fn position(&self, query: usize) -> usize {
        self.past_tokens() + query / self.group
    }

    fn query(&self, sequence: usize, head: usize, query: usize) -> &'a [f32] {
        let token = sequence * self.tokens + query / self.group;
        let row = (token * self.heads + head) * self.group + query % self.group;
        &self.queries[row * self.size..][..self.size]
    }

    /// The key and the value that a sequence has at a position.
    fn pair(&self, sequence: usize, head: usize, position: usize) -> [&'a [f32]; 2] {
        let (source, token) = match position.checked_sub(self.past_tokens()) {
            Some(token) => (self.own, sequence * self.tokens + token),
            None => (self.past, position),
        };
        source.map(|part| &part[(token * self.heads + head) * self.size..][..self.size])
    }

    /// Divides `out` among tasks of at most so many `queries`. The longest come first, so that threads end together.
    fn tasks<'b>(&self, out: &'b mut [f32], queries: usize) -> impl Iterator<Item = Task<'b>> + use<'b> {
        let Self { tokens, size, group, heads, .. } = *self;
        let each = (tokens * group).div_ceil(queries);
        let task = |index: usize| Task {
            sequence: index / each / heads,
            head: index / each % heads,
            first: index % each * queries,
            out: Vec::with_capacity(queries),
        };
        let mut tasks: Vec<_> = (0..self.sequences() * heads * each).map(task).collect();
        for (index, rows) in out.chunks_mut(group * size).enumerate() {
            let (token, head) = (index / heads, index % heads);
            let tasks = &mut tasks[(token / tokens * heads + head) * each..];
            for (query, row) in (token % tokens * group..).zip(rows.chunks_mut(size)) {
                tasks[query / queries].out.push(row);
            }
        }
        tasks.into_iter().rev()
    }
}
