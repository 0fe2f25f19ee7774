//! This process's CUDA context on each card: making it, and telling its memory from a neighbour's.
//!
//! NVML lists processes by the host's ids, which a container does not know, and one of which may equal ours. So the
//! card is read just before and just after the context is made, and we are the process that appeared in between.

use std::collections::BTreeMap;
use std::sync::{Mutex, Weak};

use super::gpu::{self, Gpu, Reading};
use crate::budget::MIB;
use crate::error::Result;
use crate::lock::locked;

/// The least that is allowed for a context, with the kernels and the handles of cuBLAS and cuDNN. None of it passes
/// through the arena that enforces the budget.
pub(super) const ALLOWANCE: u64 = 700 * MIB;
/// A larger fall in free memory is taken for a neighbour's doing.
const MOST_PLAUSIBLE: u64 = 2048 * MIB;

/// Each with the driver's handle, by CUDA's ordinal. A context lasts as long as the process.
static CONTEXTS: Mutex<BTreeMap<usize, (usize, Context)>> = Mutex::new(BTreeMap::new());
/// The arenas, each with its card's ordinal.
static POOLS: Mutex<Vec<(usize, Weak<dyn Pool>)>> = Mutex::new(Vec::new());

/// Memory on a card that is the models' and not the context's.
pub(crate) trait Pool: Send + Sync {
    /// What it has taken from the card, in use or not. `None` while it cannot tell.
    fn bytes(&self) -> Option<u64>;
}

/// Calls [`turn_to`] on whichever thread drops it.
pub(crate) struct TurnOnDrop(pub usize);

/// What is known of one context.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Context {
    /// The id under which NVML lists this process, if it does.
    pid: Option<u32>,
    /// The most that it was seen to take.
    bytes: Option<u64>,
}

/// Turns the calling thread to the card numbered `ordinal`, whose context must have been made.
///
/// A new thread's card is the first. ONNX Runtime calls CUDA on the thread's card when a provider is registered or a
/// session is dropped, which would leave a context there, or an error for the next kernel if that card is full.
pub(crate) fn turn_to(ordinal: usize) {
    let handle = locked(&CONTEXTS).get(&ordinal).map(|&(handle, _)| handle);
    handle.into_iter().for_each(gpu::set_current);
}

impl Drop for TurnOnDrop {
    fn drop(&mut self) {
        turn_to(self.0);
    }
}

/// Counts `pool` against the card numbered `ordinal` for as long as it lives.
pub(crate) fn watch_pool(ordinal: usize, pool: Weak<dyn Pool>) {
    let mut pools = locked(&POOLS);
    pools.retain(|(_, pool)| pool.strong_count() > 0);
    pools.push((ordinal, pool));
}

impl Gpu {
    /// Makes the context, unless that was done. It fails for want of memory on a card that is full.
    pub fn make_context(&self) -> Result<()> {
        // Reading the ledger must not wait for the driver, which can take seconds.
        static MAKING: Mutex<()> = Mutex::new(());
        let _making = locked(&MAKING);
        if !self.has_context() {
            let before = self.read();
            let handle = self.retain_primary_context()?;
            let context = Context::between(&before, &self.read(), std::process::id());
            locked(&CONTEXTS).insert(self.ordinal, (handle, context));
        }
        Ok(())
    }

    pub fn has_context(&self) -> bool {
        self.context().is_some()
    }

    /// The bytes that this process holds, its context included, where NVML tells.
    pub fn used_by_this_process(&self) -> Option<u64> {
        self.context()?.listed(&self.read())
    }

    /// The most that this process could hold beside the others, when its ledger has `lent` so many bytes.
    pub(super) fn room(&self, lent: u64) -> Option<u64> {
        let Some(context) = self.context() else { return self.free_memory() };
        // A model may take or give back memory meanwhile, which must not look like a neighbour's coming.
        let held = || context.held(&self.read(), self.in_arenas().unwrap_or(lent));
        let (before, free) = (held(), self.free_memory()?);
        Some(free + before.max(held()))
    }

    /// The bytes to allow for the context.
    pub(super) fn overhead(&self) -> u64 {
        if !self.has_context() {
            return ALLOWANCE;
        }
        let (before, reading) = (self.in_arenas(), self.read());
        let in_arenas = self.in_arenas().filter(|&after| Some(after) == before);
        let revised = locked(&CONTEXTS).get_mut(&self.ordinal).and_then(|(_, context)| {
            context.revise(&reading, self.memory, in_arenas);
            context.bytes
        });
        revised.unwrap_or(0).max(ALLOWANCE)
    }

    fn in_arenas(&self) -> Option<u64> {
        let pools = locked(&POOLS).clone();
        let here = pools.iter().filter(|(ordinal, _)| *ordinal == self.ordinal);
        here.filter_map(|(_, pool)| pool.upgrade()).map(|pool| pool.bytes()).sum()
    }

    fn context(&self) -> Option<Context> {
        locked(&CONTEXTS).get(&self.ordinal).map(|&(_, context)| context)
    }
}

impl Context {
    /// The context that was made between two readings.
    fn between(before: &Reading, after: &Reading, own_pid: u32) -> Self {
        let (known, new): (Vec<_>, Vec<_>) =
            after.processes.iter().partition(|(pid, _)| before.processes.contains_key(pid));
        // What the processes that were there already took or gave back meanwhile is not ours.
        let others =
            (before.processes.values().sum::<u64>(), known.iter().map(|(_, bytes)| **bytes).sum::<u64>());
        let fall =
            before.free.zip(after.free).and_then(|(was, is)| (was + others.0).checked_sub(is + others.1));
        // An id that is not ours must also account for the fall: it could be a server that makes contexts for us.
        let is_ours = |&&(&pid, &bytes): &&(&u32, &u64)| {
            pid == own_pid || new.len() == 1 && fall.is_some_and(|fall| bytes.abs_diff(fall) <= fall / 4)
        };
        match new.iter().find(is_ours) {
            Some(&(&pid, &bytes)) => Self { pid: Some(pid), bytes: Some(bytes) },
            None => Self { pid: None, bytes: fall.filter(|fall| (1..=MOST_PLAUSIBLE).contains(fall)) },
        }
    }

    fn listed(&self, reading: &Reading) -> Option<u64> {
        reading.processes.get(&self.pid?).copied()
    }

    /// What the process holds, by NVML's figure or else by our own.
    fn held(&self, reading: &Reading, in_arenas: u64) -> u64 {
        self.listed(reading).unwrap_or(self.bytes.unwrap_or(ALLOWANCE) + in_arenas)
    }

    /// A context grows as kernels are loaded and handles made, which only NVML's figure for the process can show.
    /// Without that figure it can only be found to be smaller: no more than is in use on the whole card.
    fn revise(&mut self, reading: &Reading, total: u64, in_arenas: Option<u64>) {
        if let Some((all, in_arenas)) = self.listed(reading).zip(in_arenas) {
            self.bytes = self.bytes.max(Some(all.saturating_sub(in_arenas)));
        } else if let (None, Some(free)) = (self.pid, reading.free) {
            self.bytes = self.bytes.map(|bytes| bytes.min(total.saturating_sub(free)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: u32 = 7;
    const TOTAL: u64 = 8000 * MIB;

    /// With this much free, and each listed process's id and MiB.
    fn reading(free: u64, processes: &[(u32, u64)]) -> Reading {
        let processes = processes.iter().map(|&(pid, mib)| (pid, mib * MIB)).collect();
        Reading { free: Some(free * MIB), processes }
    }

    fn context(pid: Option<u32>, mib: Option<u64>) -> Context {
        Context { pid, bytes: mib.map(|mib| mib * MIB) }
    }

    #[test]
    fn we_are_the_process_that_appears_with_the_context() {
        let (idle, beside) = (|| reading(8000, &[]), |pid| reading(5000, &[(pid, 3000)]));
        for (case, before, after, pid, mib) in [
            ("on the host", idle(), reading(7600, &[(OWN, 400)]), Some(OWN), Some(400)),
            ("with another newcomer", idle(), reading(6600, &[(3, 1000), (OWN, 400)]), Some(OWN), Some(400)),
            ("by the host's id", beside(3), reading(4590, &[(3, 3000), (90, 400)]), Some(90), Some(400)),
            ("beside our own id", beside(OWN), reading(4600, &[(OWN, 3000), (90, 400)]), Some(90), Some(400)),
            ("unlisted, beside our own id", beside(OWN), reading(4600, &[(OWN, 3000)]), None, Some(400)),
            ("as a neighbour grows", beside(3), reading(3600, &[(3, 4000), (90, 400)]), Some(90), Some(400)),
            ("as a neighbour leaves", beside(3), reading(7600, &[(90, 400)]), Some(90), Some(400)),
            ("one of two", idle(), reading(7200, &[(90, 400), (91, 400)]), None, Some(800)),
            ("behind a server", idle(), reading(7570, &[(90, 30)]), None, Some(430)),
            ("with no list", idle(), reading(7100, &[]), None, Some(900)),
            ("with no list, as a neighbour comes", idle(), reading(2000, &[]), None, None),
            ("with no list, as a neighbour leaves", reading(2000, &[]), reading(7600, &[]), None, None),
            ("with no NVML", Reading::default(), Reading::default(), None, None),
        ] {
            assert_eq!(Context::between(&before, &after, OWN), context(pid, mib), "{case}");
        }
    }

    #[test]
    fn the_context_is_counted_once_whether_or_not_we_are_listed() {
        // The context takes 400 MiB and a model 1,000, beside a neighbour whose id is the same as ours.
        let now = reading(3600, &[(OWN, 3000), (90, 1400)]);
        let held = |context: Context| context.held(&now, 1000 * MIB) / MIB;
        assert_eq!([context(Some(90), Some(400)), context(None, Some(400))].map(held), [1400, 1400]);
        assert_eq!(held(context(None, None)), 1000 + ALLOWANCE / MIB);
    }

    #[test]
    fn a_context_is_what_the_process_holds_outside_its_arenas() {
        let mut listed = context(Some(90), Some(400));
        let mut revise = |held, in_arenas: Option<u64>| {
            listed.revise(&reading(8000 - held, &[(90, held)]), TOTAL, in_arenas.map(|mib| mib * MIB));
            listed.bytes.unwrap() / MIB
        };
        assert_eq!([revise(2000, None), revise(2000, Some(1100)), revise(500, Some(0))], [400, 900, 900]);

        // A neighbour's 1,000 MiB came just as the context was made, and has gone since.
        let mut unlisted = context(None, Some(1400));
        unlisted.revise(&reading(7600, &[]), TOTAL, Some(0));
        assert_eq!(unlisted, context(None, Some(400)));
    }
}
