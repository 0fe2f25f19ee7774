//! The reports of several parts, as those of one recording.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::lock::locked;
use crate::report::Report;

/// Says each thing once, and gives each part an equal share of the progress.
pub(super) struct PartReport<'a> {
    inner: &'a dyn Report,
    parts: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    said: HashSet<String>,
    ended: usize,
    /// The seconds in the longest part that has ended.
    longest: f64,
}

impl<'a> PartReport<'a> {
    pub fn new(inner: &'a dyn Report, parts: usize) -> Self {
        Self { inner, parts, state: Mutex::default() }
    }

    pub fn end_part(&self, seconds: f64) {
        let mut state = locked(&self.state);
        (state.ended, state.longest) = (state.ended + 1, state.longest.max(seconds));
    }

    fn is_new(&self, line: &str) -> bool {
        locked(&self.state).said.insert(line.to_owned())
    }
}

impl Report for PartReport<'_> {
    fn notice(&self, line: &str) {
        if self.is_new(line) {
            self.inner.notice(line);
        }
    }

    fn warning(&self, line: &str) {
        if self.is_new(line) {
            self.inner.warning(line);
        }
    }

    fn download(&self, name: &str, done: u64, total: Option<u64>) {
        self.inner.download(name, done, total);
    }

    fn preparing(&self, step: &str, share: Option<f64>) {
        self.inner.preparing(step, share);
    }

    fn progress(&self, done: f64, total: Option<f64>) {
        let State { ended, longest, .. } = *locked(&self.state);
        let parts = self.parts as f64;
        // A file that does not state its length has shown it by the end of its first part.
        match total.or((ended > 0).then_some(longest.max(done))).filter(|&total| total > 0.0) {
            Some(total) => {
                let (share, whole) = ((ended as f64 + done / total) / parts, total.max(longest));
                self.inner.progress(share * whole, Some(whole));
            }
            None => self.inner.progress(done / parts, total),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Report for Mutex<Vec<(f64, Option<f64>)>> {
        fn progress(&self, done: f64, total: Option<f64>) {
            locked(self).push((done, total));
        }
    }

    #[test]
    fn progress_runs_once_from_the_start_to_the_end() {
        let heard = Mutex::new(Vec::new());
        let report = PartReport::new(&heard, 2);
        for _ in 0..2 {
            report.progress(50.0, None);
            report.progress(100.0, Some(100.0));
            report.end_part(100.0);
        }
        assert_eq!(
            *locked(&heard),
            [(25.0, None), (50.0, Some(100.0)), (75.0, Some(100.0)), (100.0, Some(100.0))]
        );
    }
}
