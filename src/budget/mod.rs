//! The one ledger of a device's memory. Each model is a [`Tenant`], which takes a [`Permit`] before it allocates.
//!
//! A tenant waits only between turns, when all that it holds can be taken from it, so waiting cannot deadlock.
//! `policy` decides who gets what; `docs/memory.md` gives the rules.

mod lease;
mod policy;
mod tenant;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::time::Duration;

use serde::Serialize;

pub(crate) use self::lease::{Lease, Permit, trim_heap};
use self::policy::Account;
pub(crate) use self::tenant::Tenant;
use crate::lock::locked;

/// Bytes in a mebibyte, the unit of every message and setting.
pub(crate) const MIB: u64 = 1 << 20;

/// Given the bytes that the ledger has lent, the most that this process could hold now, beside other processes.
pub(crate) type Probe = Box<dyn Fn(u64) -> Option<u64> + Send + Sync>;

/// What the process takes beside all that is lent. It is asked only while no tenant is in a turn.
pub(crate) type Meter = Box<dyn Fn() -> u64 + Send + Sync>;

/// The memory of one device. Clones share one book.
#[derive(Clone)]
pub(crate) struct Ledger(Arc<Book>);

struct Book {
    id: u64,
    cap: u64,
    /// What the process takes whatever is loaded, as the meter last gave it.
    overhead: AtomicU64,
    meter: Meter,
    probe: Probe,
    accounts: Mutex<Vec<Account>>,
    changed: Condvar,
}

/// What a tenant holds between turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// Its weights.
    Model,
    /// What only saves time.
    Cache,
}

/// The owner of a tenant's leases.
pub(crate) trait Shed: Send + Sync {
    /// Frees `part` and drops its lease; with the model goes the cache. Never called during the tenant's turn.
    fn shed(&self, part: Part);
}

/// The bytes that one turn asks for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Need {
    /// For the weights, unless they are leased already.
    pub model: u64,
    /// The working memory below which nothing can be done.
    pub least: u64,
    /// The working memory below which results change. An idle model is evicted to get it.
    pub enough: u64,
    /// The working memory above which nothing is gained.
    pub most: u64,
    /// Whether an interactive tenant may cut the turn short.
    pub interruptible: bool,
}

impl Need {
    pub fn exactly(model: u64, working: u64) -> Self {
        Self { model, least: working, enough: working, most: working, interruptible: false }
    }
}

/// Who holds what, in bytes.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Statement {
    /// The budget, or what other processes leave if that is less.
    pub cap_bytes: u64,
    pub overhead_bytes: u64,
    pub tenants: Vec<Holding>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Holding {
    pub name: &'static str,
    pub cap_bytes: u64,
    pub model_bytes: u64,
    pub cache_bytes: u64,
    pub working_bytes: u64,
    pub waiting: usize,
    pub evictions: u64,
}

impl Ledger {
    /// A ledger that lends at most `cap` bytes at a time, `overhead` included.
    pub fn new(cap: u64, overhead: u64, probe: Probe) -> Self {
        Self::metered(cap, overhead, Box::new(move || overhead), probe)
    }

    /// The same, with an overhead that is measured anew between turns.
    pub fn metered(cap: u64, overhead: u64, meter: Meter, probe: Probe) -> Self {
        let (overhead, accounts, changed) = (overhead.into(), Mutex::default(), Condvar::new());
        static LEDGERS: AtomicU64 = AtomicU64::new(0);
        let id = LEDGERS.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Book { id, cap, overhead, meter, probe, accounts, changed }))
    }

    /// A ledger with no overhead, which ignores other processes.
    #[cfg(test)]
    pub fn fixed(cap: u64) -> Self {
        Self::new(cap, 0, Box::new(|_| None))
    }

    /// A tenant that works through a queue. It never holds more than `cap` bytes.
    pub fn tenant(&self, name: &'static str, cap: u64) -> Tenant {
        self.open(Account::new(name, cap, false))
    }

    /// A tenant for whose answers someone is waiting.
    pub fn interactive_tenant(&self, name: &'static str, cap: u64) -> Tenant {
        self.open(Account::new(name, cap, true))
    }

    pub fn statement(&self) -> Statement {
        let accounts = self.accounts();
        let cap = self.cap_now(&accounts);
        let holding = |account: &Account| Holding {
            name: account.name,
            cap_bytes: account.cap.min(cap),
            model_bytes: account.model,
            cache_bytes: account.cache,
            working_bytes: account.work,
            waiting: account.waiting.len(),
            evictions: account.evictions,
        };
        let tenants = accounts.iter().map(holding).collect();
        Statement { cap_bytes: cap, overhead_bytes: self.overhead(), tenants }
    }

    /// Unloads each model that has been neither used nor waited for in the last `idle`. Returns their names.
    pub fn evict_idle(&self, idle: Duration) -> Vec<&'static str> {
        let count = self.accounts().len();
        (0..count).filter_map(|index| self.evict(index, idle)).collect()
    }

    /// Whether other processes have taken memory that is lent.
    pub fn is_overdrawn(&self) -> bool {
        let accounts = self.accounts();
        self.cap_now(&accounts) < self.overhead() + accounts.iter().map(Account::held).sum::<u64>()
    }

    fn evict(&self, index: usize, idle: Duration) -> Option<&'static str> {
        let accounts = self.accounts();
        let account = &accounts[index];
        let name = (account.model > 0 && account.is_idle(idle)).then_some(account.name)?;
        drop(self.shed(accounts, index, Part::Model));
        Some(name)
    }

    fn open(&self, account: Account) -> Tenant {
        let mut accounts = self.accounts();
        accounts.push(account);
        Tenant { ledger: self.clone(), index: accounts.len() - 1 }
    }

    fn accounts(&self) -> MutexGuard<'_, Vec<Account>> {
        locked(&self.0.accounts)
    }

    fn overhead(&self) -> u64 {
        self.0.overhead.load(Ordering::Relaxed)
    }

    /// The cap, or what other processes leave if that is less. It also brings the overhead up to date.
    fn cap_now(&self, accounts: &[Account]) -> u64 {
        let lent = accounts.iter().map(Account::held).sum();
        if !accounts.iter().any(|account| account.busy) {
            self.0.overhead.store((self.0.meter)(), Ordering::Relaxed);
        }
        (self.0.probe)(lent).map_or(self.0.cap, |room| room.min(self.0.cap))
    }

    /// Has a tenant that is between turns free `part`. The accounts are unlocked meanwhile, since dropping a lease
    /// locks them.
    fn shed<'a>(
        &'a self,
        mut accounts: MutexGuard<'a, Vec<Account>>,
        index: usize,
        part: Part,
    ) -> MutexGuard<'a, Vec<Account>> {
        let owner = accounts[index].owner.as_ref().and_then(Weak::upgrade);
        accounts[index].busy = true;
        accounts[index].evictions += u64::from(part == Part::Model);
        drop(accounts);
        owner.into_iter().for_each(|owner| owner.shed(part));
        let mut accounts = self.accounts();
        accounts[index].busy = false;
        self.0.changed.notify_all();
        accounts
    }
}
