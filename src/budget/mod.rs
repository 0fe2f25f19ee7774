//! The one ledger of memory. Every model and every run holds a lease, taken before it allocates.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{ErrorKind, Result};

/// Bytes in a mebibyte, the unit of every message and setting.
pub(crate) const MIB: u64 = 1 << 20;

/// The memory of one device. Clones share one account.
#[derive(Debug, Clone)]
pub(crate) struct Ledger {
    cap: u64,
    leased: Arc<AtomicU64>,
}

/// Memory that is spoken for until this is dropped.
#[derive(Debug)]
#[must_use = "the memory is given back when the lease is dropped"]
pub(crate) struct Lease {
    ledger: Ledger,
    bytes: u64,
}

impl Ledger {
    /// A ledger that lends at most `cap` bytes at a time.
    pub fn new(cap: u64) -> Self {
        Self { cap, leased: Arc::default() }
    }

    /// The most bytes that can be leased at a time.
    #[cfg(test)]
    pub fn cap(&self) -> u64 {
        self.cap
    }

    /// The bytes that no lease holds.
    pub fn available(&self) -> u64 {
        self.cap - self.leased.load(Ordering::SeqCst)
    }

    /// Reserves `bytes` for `what`, a noun phrase such as "the model". Never waits.
    pub fn lease(&self, what: &str, bytes: u64) -> Result<Lease> {
        let mut leased = self.leased.load(Ordering::SeqCst);
        while bytes <= self.cap - leased {
            match self.leased.compare_exchange(leased, leased + bytes, Ordering::SeqCst, Ordering::SeqCst) {
                Ok(_) => return Ok(Lease { ledger: self.clone(), bytes }),
                Err(now) => leased = now,
            }
        }
        // The need rounds up and the supply down, so the two figures are never equal.
        let (need, cap, left) = (bytes.div_ceil(MIB), self.cap / MIB, (self.cap - leased) / MIB);
        let supply = if bytes > self.cap {
            format!("the memory budget is {cap} MiB")
        } else {
            format!("only {left} MiB of the {cap} MiB memory budget is left")
        };
        Err(ErrorKind::Memory.error(format_args!(
            "{what} needs {need} MiB but {supply}: free some memory or raise --memory-budget"
        )))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.ledger.leased.fetch_sub(self.bytes, Ordering::SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_holds_memory_until_it_is_dropped() {
        let ledger = Ledger::new(100 * MIB);
        let model = ledger.clone().lease("the model", 60 * MIB).unwrap();
        let run = ledger.lease("a run", 40 * MIB).unwrap();
        assert_eq!(ledger.available(), 0);
        drop(run);
        assert_eq!(ledger.available(), 40 * MIB);
        drop(model);
        assert_eq!(ledger.available(), ledger.cap());
    }

    #[test]
    fn a_refusal_gives_both_figures_and_takes_nothing() {
        let ledger = Ledger::new(100 * MIB);
        let _model = ledger.lease("the model", 60 * MIB).unwrap();
        for (bytes, expected) in [
            (100 * MIB + 1, "a run needs 101 MiB but the memory budget is 100 MiB"),
            (41 * MIB, "a run needs 41 MiB but only 40 MiB of the 100 MiB memory budget is left"),
            (u64::MAX, "but the memory budget is 100 MiB"),
        ] {
            let error = ledger.lease("a run", bytes).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Memory);
            assert!(error.to_string().contains(expected), "{error}");
            assert_eq!(ledger.available(), 40 * MIB);
        }
    }

    #[test]
    fn threads_together_get_exactly_the_cap() {
        let ledger = Ledger::new(1000);
        let held: Vec<_> = std::thread::scope(|scope| {
            let take_all = || std::iter::from_fn(|| ledger.lease("a byte", 1).ok()).collect::<Vec<_>>();
            let threads: Vec<_> = (0..4).map(|_| scope.spawn(take_all)).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(held.len(), 1000);
    }
}
