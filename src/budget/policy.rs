//! Who gets what when memory is short: smaller batches, then an idle model's room, then shorter slices, then a wait.
//!
//! The policy is a pure function of the ledger's accounts. It names one [`Step`] at a time; the tenant takes that
//! step and asks again, until it is granted a permit or refused.

use std::collections::VecDeque;
use std::sync::Weak;
use std::time::{Duration, Instant};

use super::{Need, Part, Shed};
use crate::interrupt::Interrupt;

/// A model that was used within this time is expected to be used again. It is evicted only if nothing else will do.
pub(super) const ACTIVE: Duration = Duration::from_secs(15);

/// One tenant's page of the ledger. Sizes are bytes.
pub(super) struct Account {
    pub name: &'static str,
    pub cap: u64,
    pub interactive: bool,
    pub model: u64,
    pub cache: u64,
    pub work: u64,
    /// The largest [`Need::least`] of any turn since the model was loaded: what its next call is likely to need.
    pub floor: u64,
    /// During a turn, and while it sheds.
    pub busy: bool,
    /// Ends the present turn early, if that is allowed.
    pub interrupt: Option<Interrupt>,
    /// The tickets of those who wait for a turn, in order of arrival.
    pub waiting: VecDeque<u64>,
    /// Whether the first of them needs what another tenant holds. Later arrivals then stand behind it.
    pub blocked: bool,
    pub last_used: Option<Instant>,
    pub evictions: u64,
    pub owner: Option<Weak<dyn Shed>>,
}

/// What the holder of a ticket does next.
#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Takes its turn, with this much working memory.
    Grant(u64),
    /// Has this tenant shed a part, and asks again.
    Shed(usize, Part),
    Wait,
    /// Waits, and lets no later arrival pass.
    Block,
    /// It would not fit even alone.
    Refuse,
}

impl Account {
    pub fn new(name: &'static str, cap: u64, interactive: bool) -> Self {
        Self {
            name,
            cap,
            interactive,
            model: 0,
            cache: 0,
            work: 0,
            floor: 0,
            busy: false,
            interrupt: None,
            waiting: VecDeque::new(),
            blocked: false,
            last_used: None,
            evictions: 0,
            owner: None,
        }
    }

    pub fn held(&self) -> u64 {
        self.model + self.cache + self.work
    }

    pub fn is_idle(&self, time: Duration) -> bool {
        !self.busy && self.waiting.is_empty() && self.last_used.is_none_or(|used| used.elapsed() >= time)
    }

    /// The working memory that others leave free for it, so that its next call need not wait.
    fn kept_clear(&self) -> u64 {
        if self.interactive && self.model > 0 && !self.is_idle(ACTIVE) { self.floor } else { 0 }
    }

    /// Whether it has a waiter that arrived earlier than the holder of `ticket`.
    fn came_before(&self, ticket: u64) -> bool {
        self.waiting.front().is_some_and(|&first| first < ticket)
    }
}

/// One waiter's claim on the ledger as it stands.
pub(super) struct Claim<'a> {
    pub accounts: &'a [Account],
    /// The waiter's own account.
    pub index: usize,
    /// Its place in the order of arrival, among the waiters of all tenants.
    pub ticket: u64,
    pub need: Need,
    /// The bytes that all tenants may hold between them.
    pub cap: u64,
}

impl Claim<'_> {
    /// Goes through the stages in order. The first that has something to say decides.
    pub fn next_step(&self) -> Step {
        self.wait_behind_own_calls()
            .or_else(|| self.refuse_what_never_fits())
            .or_else(|| self.wait_behind_a_blocked_tenant())
            .or_else(|| self.reclaim_what_is_spare())
            .or_else(|| self.let_running_work_pass())
            .or_else(|| self.grant_what_is_free())
            .unwrap_or_else(|| self.take_turns())
    }

    /// Stage 1. A tenant has one turn at a time, in order of arrival.
    fn wait_behind_own_calls(&self) -> Option<Step> {
        (self.own().busy || self.own().came_before(self.ticket)).then_some(Step::Wait)
    }

    /// Stage 2. No wait helps a need that would not fit with every other tenant gone.
    fn refuse_what_never_fits(&self) -> Option<Step> {
        self.room_alone().is_none().then(|| self.shed_own_cache().unwrap_or(Step::Refuse))
    }

    /// Stage 3. Memory that comes free belongs to whoever was blocked first, or small calls could starve a large one.
    fn wait_behind_a_blocked_tenant(&self) -> Option<Step> {
        self.others().any(|other| other.blocked && other.came_before(self.ticket)).then_some(Step::Wait)
    }

    /// Stage 4. Before results are allowed to change, others give up what costs them least: their caches, and
    /// then models that are idle.
    fn reclaim_what_is_spare(&self) -> Option<Step> {
        if self.room_at_rest().is_some_and(|room| room >= self.enough()) {
            return None;
        }
        self.shed_another(Part::Cache, |other| other.cache > 0)
            .or_else(|| self.shed_another(Part::Model, |other| other.model > 0 && other.is_idle(ACTIVE)))
    }

    /// Stage 5. A tenant that is not interactive waits for another's run to end, if that saves it shortening its slices.
    fn let_running_work_pass(&self) -> Option<Step> {
        let worth_waiting_for = self.room_at_rest()?.min(self.enough());
        let has_less = self.room_now().is_none_or(|room| room < worth_waiting_for);
        (has_less && !self.own().interactive).then_some(Step::Wait)
    }

    /// Stage 6. As much as is wanted and free, short of what is kept clear for others. Where even the least cuts
    /// into that, it gets the least. An interactive tenant forgoes its batches while another tenant waits.
    fn grant_what_is_free(&self) -> Option<Step> {
        let is_waited_for = self.others().any(|other| !other.waiting.is_empty());
        let wanted = if self.own().interactive && is_waited_for { self.enough() } else { self.need.most };
        let fair_share = self.room_at_rest().unwrap_or(self.need.least);
        Some(Step::Grant(wanted.min(self.room_now()?).min(fair_share)))
    }

    /// Stage 7. Not even the least is free. The earliest waiter goes first and drops its own cache. It evicts a
    /// model that is still in use only if the end of the running work would not make room.
    fn take_turns(&self) -> Step {
        if self.others().any(|other| other.came_before(self.ticket) && !other.busy) {
            return Step::Wait;
        }
        let must_evict = self.room_at_rest().is_none();
        self.shed_own_cache()
            .or_else(|| self.shed_another(Part::Model, |other| must_evict && other.model > 0))
            .unwrap_or(Step::Block)
    }

    /// The working memory that it would have with every other tenant evicted.
    fn room_alone(&self) -> Option<u64> {
        self.room_beside(|_| 0)
    }

    /// The working memory that it will have once the others' present runs have ended.
    fn room_at_rest(&self) -> Option<u64> {
        self.room_beside(|other| other.model + other.cache + other.kept_clear())
    }

    /// The working memory that it could take at this moment.
    fn room_now(&self) -> Option<u64> {
        self.room_beside(Account::held)
    }

    /// What is left for a run when each other tenant has `taken` its part. `None` if that is less than the least.
    fn room_beside(&self, taken: fn(&Account) -> u64) -> Option<u64> {
        let own = self.own();
        let model = if own.model > 0 { own.model } else { self.need.model };
        let left = self.cap.checked_sub(self.others().map(taken).sum())?;
        left.min(own.cap).checked_sub(model + own.cache).filter(|&room| room >= self.need.least)
    }

    /// [`Need::enough`], as far as the cap can ever give it.
    fn enough(&self) -> u64 {
        self.need.enough.min(self.room_alone().unwrap_or(0))
    }

    fn shed_own_cache(&self) -> Option<Step> {
        (self.own().cache > 0).then_some(Step::Shed(self.index, Part::Cache))
    }

    /// Picks the first other tenant that is between turns and `may` lose `part`.
    fn shed_another(&self, part: Part, may: impl Fn(&Account) -> bool) -> Option<Step> {
        let mut accounts = self.accounts.iter().enumerate();
        let (index, _) = accounts.find(|&(index, other)| index != self.index && !other.busy && may(other))?;
        Some(Step::Shed(index, part))
    }

    fn own(&self) -> &Account {
        &self.accounts[self.index]
    }

    fn others(&self) -> impl Iterator<Item = &Account> {
        self.accounts[..self.index].iter().chain(&self.accounts[self.index + 1..])
    }
}
