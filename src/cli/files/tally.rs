//! The progress of many recordings as one figure. Each weighs its size, which is known without opening it.

use std::sync::Mutex;

use super::destination::FileTask;
use crate::cli::console::Console;
use crate::lock::locked;
use crate::report::Report;

pub(super) struct Tally<'a> {
    console: &'a Console,
    sizes: Vec<u64>,
    total: u64,
    state: Mutex<State>,
}

struct State {
    /// The bytes that count as done, of each recording and of all.
    each: Vec<u64>,
    done: u64,
    ended: usize,
}

/// Listens to one recording of many.
pub(super) struct Share<'a> {
    pub tally: &'a Tally<'a>,
    pub index: usize,
    pub task: &'a FileTask,
}

impl<'a> Tally<'a> {
    pub fn new(console: &'a Console, tasks: &[&FileTask]) -> Self {
        let sizes: Vec<_> =
            tasks.iter().map(|task| task.input.metadata().map_or(0, |file| file.len()) + 1).collect();
        let state = Mutex::new(State { each: vec![0; tasks.len()], done: 0, ended: 0 });
        Self { console, total: sizes.iter().sum(), sizes, state }
    }

    /// Counts the recording as ended, and gives the label for its line.
    pub fn end(&self, index: usize) -> String {
        let mut state = locked(&self.state);
        state.ended += 1;
        self.advance(&mut state, index, 1.0);
        format!("[{}/{}]", state.ended, self.sizes.len())
    }

    fn advance(&self, state: &mut State, index: usize, share: f64) {
        let bytes = (self.sizes[index] as f64 * share) as u64;
        state.done = state.done - std::mem::replace(&mut state.each[index], bytes) + bytes;
        self.console.overall(
            format!("{} of {} files", state.ended, self.sizes.len()),
            state.done,
            self.total,
        );
    }
}

impl Report for Share<'_> {
    fn notice(&self, line: &str) {
        self.tally.console.notice(&format!("{}: {line}", self.task.input.display()));
    }

    fn warning(&self, line: &str) {
        self.tally.console.warning(&format!("{}: {line}", self.task.input.display()));
    }

    fn progress(&self, done: f64, total: Option<f64>) {
        let share = total.filter(|&total| total > 0.0).map_or(0.0, |total| done / total);
        self.tally.advance(&mut locked(&self.tally.state), self.index, share);
    }
}
