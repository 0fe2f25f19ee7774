//! `--watch`. The folders are polled, since network shares send no news of changes.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::receipt::{Stamp, stamp};
use super::run::Run;
use super::tree::Trees;
use crate::error::Result;
use crate::report::Report;

/// A recording is taken once it has not changed for this long. If it grows after all, it is done again.
const QUIET: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_secs(1);
/// The model is unloaded after this long without work.
const IDLE: Duration = Duration::from_secs(300);

/// A recording as it was last seen.
struct Sighting {
    stamp: Stamp,
    since: Instant,
    is_tried: bool,
}

pub(super) fn forever(trees: &Trees, mut run: Run) -> Result<()> {
    run.console.notice("watching for recordings; Ctrl-C stops");
    let (mut seen, mut said, mut worked) =
        (HashMap::<PathBuf, Sighting>::new(), HashSet::new(), Instant::now());
    loop {
        let started = Instant::now();
        let survey = trees.survey();
        // A vast tree is looked through for at most a tenth of the time.
        let pause = POLL.max(started.elapsed() * 9);
        for fault in survey.faults.iter().filter(|fault| said.insert(fault.to_string())) {
            run.console.line(&format!("error: {fault}"));
        }
        let (mut earlier, mut ready) = (std::mem::take(&mut seen), Vec::new());
        for task in survey.tasks.into_iter().filter(|task| !task.outputs.is_empty()) {
            let Some(stamp) = stamp(&task.input) else { continue };
            let same = earlier.remove(&task.input).filter(|sighting| sighting.stamp == stamp);
            let fresh = Sighting { stamp, since: Instant::now(), is_tried: false };
            let sighting = seen.entry(task.input.clone()).or_insert(same.unwrap_or(fresh));
            if !sighting.is_tried && sighting.since.elapsed() >= QUIET {
                sighting.is_tried = true;
                ready.push(task);
            }
        }
        if !ready.is_empty() {
            run.many(&ready)?;
            worked = Instant::now();
        } else if worked.elapsed() > IDLE {
            run.unload();
        }
        thread::sleep(pause);
    }
}
