//! One model's dealings with the ledger.

use std::sync::Weak;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::policy::{Claim, Step};
use super::{Ledger, MIB, Need, Permit, Shed};
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt::{self, Interrupt};
use crate::lock::waited;

/// How often a waiter looks at what no lease announces: the clock, other processes and its own interrupt.
const PATIENCE: Duration = Duration::from_millis(100);

/// A model's account. It has one turn at a time, in order of arrival. Clones share the account.
#[derive(Clone)]
pub(crate) struct Tenant {
    pub(super) ledger: Ledger,
    pub(super) index: usize,
}

/// How a wait for a turn ended.
enum Admission {
    /// With this much working memory.
    Granted(u64),
    Refused,
    Interrupted(Error),
}

impl Tenant {
    /// Names who to ask when this tenant's memory is wanted. Every lease must be in its hands by the end of the
    /// turn that took it.
    pub fn owned_by(&self, owner: Weak<dyn Shed>) {
        self.ledger.accounts()[self.index].owner = Some(owner);
    }

    /// The most bytes that it could hold now, with every other tenant evicted.
    pub fn room(&self) -> u64 {
        let accounts = self.ledger.accounts();
        self.ledger.cap_now(&accounts).saturating_sub(self.overhead()).min(accounts[self.index].cap)
    }

    /// The most bytes that it can ever hold, whatever other processes do.
    pub fn cap(&self) -> u64 {
        self.ledger_cap().min(self.ledger.accounts()[self.index].cap)
    }

    /// The most bytes that all of its ledger's tenants can hold between them.
    pub fn ledger_cap(&self) -> u64 {
        self.ledger.0.cap.saturating_sub(self.overhead())
    }

    /// A number that no other ledger of this process has.
    pub fn ledger_id(&self) -> u64 {
        self.ledger.0.id
    }

    /// Whether other processes, and not the budget, are what limits it now.
    pub fn is_crowded(&self) -> bool {
        self.room() < self.cap()
    }

    /// The bytes that the process takes whatever is loaded.
    pub fn overhead(&self) -> u64 {
        self.ledger.overhead()
    }

    /// Whether another tenant may be lent what this one gives back, which must then really be freed.
    pub fn has_company(&self) -> bool {
        self.ledger.accounts().len() > 1
    }

    pub fn is_loaded(&self) -> bool {
        self.ledger.accounts()[self.index].model > 0
    }

    /// Unloads its model, unless that is in use.
    pub fn evict(&self) {
        self.ledger.evict(self.index, Duration::ZERO);
    }

    /// Waits for a turn. `what` is a noun phrase, for the refusal of a need that would not fit even alone.
    pub fn admit(&self, what: &str, need: Need) -> Result<Permit> {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let Self { ledger, index } = self;
        let mut accounts = ledger.accounts();
        let ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
        accounts[*index].waiting.push_back(ticket);
        let admission = loop {
            if let Err(error) = interrupt::check() {
                break Admission::Interrupted(error);
            }
            let cap = ledger.cap_now(&accounts).saturating_sub(self.overhead());
            match (Claim { accounts: &accounts, index: *index, ticket, need, cap }).next_step() {
                Step::Grant(working) => break Admission::Granted(working),
                Step::Refuse => break Admission::Refused,
                Step::Shed(other, part) => {
                    let before = accounts[other].held();
                    accounts[*index].blocked = true;
                    accounts = ledger.shed(accounts, other, part);
                    if accounts[other].held() < before {
                        continue;
                    }
                }
                Step::Block => {
                    accounts[*index].blocked = true;
                    if accounts[*index].interactive {
                        accounts.iter().flat_map(|other| &other.interrupt).for_each(Interrupt::raise);
                    }
                }
                Step::Wait => {}
            }
            accounts = waited(&ledger.0.changed, accounts, PATIENCE);
        };
        let account = &mut accounts[*index];
        account.blocked &= account.waiting.front() != Some(&ticket);
        account.waiting.retain(|&other| other != ticket);
        ledger.0.changed.notify_all();
        match admission {
            Admission::Granted(working) => Ok(Permit::begin(ledger.clone(), *index, account, need, working)),
            Admission::Interrupted(error) => Err(error),
            Admission::Refused => {
                drop(accounts);
                Err(self.refusal(what, need.model + need.least))
            }
        }
    }

    /// Why `what` cannot have `bytes`, with both figures.
    pub fn refusal(&self, what: &str, bytes: u64) -> Error {
        let accounts = self.ledger.accounts();
        let (own_cap, cap) = (accounts[self.index].cap, self.ledger.0.cap);
        // The need rounds up and the supply down, so the two figures are never equal.
        let all = bytes.saturating_add(self.overhead());
        let (need, supply) = if bytes > own_cap {
            (bytes, format!("the cap on {} is {} MiB", accounts[self.index].name, own_cap / MIB))
        } else if all > cap {
            (all, format!("the memory budget is {} MiB: raise --memory-budget", cap / MIB))
        } else {
            (all, format!("only {} MiB is free: free some memory", self.ledger.cap_now(&accounts) / MIB))
        };
        ErrorKind::Memory.error(format_args!("{what} needs {} MiB but {supply}", need.div_ceil(MIB)))
    }
}
