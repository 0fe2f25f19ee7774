//! Who gets what when memory is short: smaller batches, then an idle model's room, then shorter slices, then a wait.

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
    /// The most that any turn has needed at least since the model was loaded.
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

    fn came_before(&self, ticket: u64) -> bool {
        self.waiting.front().is_some_and(|&first| first < ticket)
    }
}

/// The next step for `ticket` of tenant `index`, when tenants may hold `cap` bytes between them.
pub(super) fn step(accounts: &[Account], index: usize, ticket: u64, need: Need, cap: u64) -> Step {
    let me = &accounts[index];
    if me.busy || me.came_before(ticket) {
        return Step::Wait;
    }
    let others = || accounts.iter().enumerate().filter(|&(other, _)| other != index);
    let own = me.cache + if me.model > 0 { me.model } else { need.model };
    // The working memory that is left beside what `taken` counts of each other tenant, if it is of any use.
    let beside = |taken: fn(&Account) -> u64| {
        let left = cap.checked_sub(others().map(|(_, other)| taken(other)).sum())?;
        left.min(me.cap).checked_sub(own).filter(|&left| left >= need.least)
    };
    let own_cache = (me.cache > 0).then_some(Step::Shed(index, Part::Cache));
    let shed = |part: Part, may: fn(&Account) -> bool| {
        others().find(|(_, other)| !other.busy && may(other)).map(|(other, _)| Step::Shed(other, part))
    };

    let Some(alone) = beside(|_| 0) else { return own_cache.unwrap_or(Step::Refuse) };
    if others().any(|(_, other)| other.blocked && other.came_before(ticket)) {
        return Step::Wait;
    }
    let enough = need.enough.min(alone);
    let steady = beside(|other| other.model + other.cache + other.kept_clear());
    if steady.is_none_or(|steady| steady < enough) {
        let spare = shed(Part::Model, |other| other.model > 0 && other.is_idle(ACTIVE));
        if let Some(step) = shed(Part::Cache, |other| other.cache > 0).or(spare) {
            return step;
        }
    }
    match (beside(Account::held), steady) {
        // A tenant that works through a queue lets a large call pass before it settles for shorter slices.
        (now, Some(steady)) if !me.interactive && now.is_none_or(|now| now < enough.min(steady)) => {
            Step::Wait
        }
        (Some(now), steady) => {
            let is_waited_for = others().any(|(_, other)| !other.waiting.is_empty());
            let share = if me.interactive && is_waited_for { enough } else { need.most };
            Step::Grant(share.min(now).min(steady.unwrap_or(need.least)))
        }
        (None, _) if others().any(|(_, other)| other.came_before(ticket) && !other.busy) => Step::Wait,
        (None, Some(_)) => own_cache.unwrap_or(Step::Block),
        (None, None) => {
            own_cache.or_else(|| shed(Part::Model, |other| other.model > 0)).unwrap_or(Step::Block)
        }
    }
}
