//! Memory that is spoken for until a value is dropped.

use std::time::Instant;

use super::policy::Account;
use super::{Ledger, Need, Part};
use crate::interrupt::Interrupt;

/// The right to one turn: to load the tenant's model and to run it. Nothing of the tenant's is shed meanwhile.
#[must_use = "the turn ends when this is dropped"]
pub(crate) struct Permit {
    ledger: Ledger,
    /// The tenant's account.
    index: usize,
    working: u64,
    /// Bytes that are set aside for a model that is not loaded yet.
    model: u64,
    interrupt: Interrupt,
}

/// A part that outlasts its turn. Declare it after what it pays for, so that it is dropped last.
#[must_use = "the memory is given back when the lease is dropped"]
pub(crate) struct Lease {
    ledger: Ledger,
    /// The tenant's account.
    index: usize,
    part: Part,
    bytes: u64,
}

impl Permit {
    pub(super) fn begin(
        ledger: Ledger,
        index: usize,
        account: &mut Account,
        need: Need,
        working: u64,
    ) -> Self {
        let (model, floor) = if account.model > 0 { (0, account.floor) } else { (need.model, 0) };
        let interrupt = Interrupt::default();
        account.model += model;
        account.work = working;
        account.floor = floor.max(need.least);
        account.busy = true;
        account.interrupt = need.interruptible.then(|| interrupt.clone());
        Self { ledger, index, working, model, interrupt }
    }

    /// The bytes that a run may take: from the need's least to its most.
    pub fn working(&self) -> u64 {
        self.working
    }

    /// Gives back all of the working memory but `bytes`.
    pub fn trim(&mut self, bytes: u64) {
        let spare = self.working.saturating_sub(bytes);
        self.working -= spare;
        give_back(&self.ledger, self.index, |account| account.work -= spare);
    }

    /// Raised when an interactive tenant wants this turn's memory. Work that runs in its scope then stops.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// The lease for the model that this turn loads.
    pub fn keep_model(&mut self) -> Lease {
        Lease {
            ledger: self.ledger.clone(),
            index: self.index,
            part: Part::Model,
            bytes: std::mem::take(&mut self.model),
        }
    }

    /// Turns `bytes` of the working memory into a lease for a cache, if there are that many.
    pub fn keep_cache(&mut self, bytes: u64) -> Option<Lease> {
        self.working = self.working.checked_sub(bytes)?;
        let account = &mut self.ledger.accounts()[self.index];
        account.work -= bytes;
        account.cache += bytes;
        Some(Lease { ledger: self.ledger.clone(), index: self.index, part: Part::Cache, bytes })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        give_back(&self.ledger, self.index, |account| {
            account.model -= self.model;
            account.work = 0;
            account.busy = false;
            account.interrupt = None;
            account.last_used = Some(Instant::now());
        });
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        give_back(&self.ledger, self.index, |account| match self.part {
            Part::Model => account.model -= self.bytes,
            Part::Cache => account.cache -= self.bytes,
        });
    }
}

fn give_back(ledger: &Ledger, index: usize, change: impl FnOnce(&mut Account)) {
    trim_heap();
    change(&mut ledger.accounts()[index]);
    ledger.0.changed.notify_all();
}

/// Hands freed memory back to the system. glibc would keep it, apart for each thread.
pub(crate) fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: malloc_trim takes the allocator's own locks and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
