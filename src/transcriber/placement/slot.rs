//! One device that the speech model may run on, and whether it may do so now.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::backoff::Aside;
use crate::budget::{Ledger, Tenant};
use crate::lock::locked;
use crate::ort::library::Runtime;
use crate::speech::engine::Engine;

pub(crate) struct Place {
    pub runtime: Runtime,
    pub ledger: Ledger,
    pub(super) tenant: Tenant,
    /// Made at the first use. Its weights come and go.
    pub(super) engine: Mutex<Option<Arc<Engine>>>,
    /// The bytes that it needs at the least, as far as is known before it is made.
    need: AtomicU64,
    aside: Mutex<Aside>,
    /// When an operator asked for the device, and for how long.
    asked: Mutex<Option<(Instant, Duration)>>,
}

impl Place {
    pub(super) fn new(runtime: Runtime, ledger: Ledger, wait: Duration) -> Self {
        let (tenant, aside) = (ledger.tenant("speech", u64::MAX), Mutex::new(Aside::new(wait)));
        let (engine, need, asked) = Default::default();
        Self { runtime, ledger, tenant, engine, need, aside, asked }
    }

    pub fn name(&self) -> String {
        self.runtime.device.to_string()
    }

    /// Keeps every model off the device for `time`, from the end of the present slice. Zero lets them back.
    pub fn give_up(&self, time: Duration) {
        *locked(&self.asked) = Some((Instant::now(), time));
    }

    pub fn is_given_up(&self) -> bool {
        locked(&self.asked).is_some_and(|(since, time)| since.elapsed() < time)
    }

    pub fn is_empty(&self) -> bool {
        self.ledger.statement().tenants.iter().all(|tenant| tenant.model_bytes == 0)
    }

    /// Whether the speech model is on it.
    pub fn is_loaded(&self) -> bool {
        self.tenant.is_loaded()
    }

    /// Whether the speech model may run here.
    pub fn is_open(&self) -> bool {
        !self.is_given_up() && !locked(&self.aside).is_away()
    }

    /// A need that no neighbour's leaving would meet is an error at the next use, and nothing to wait for.
    pub(super) fn needs(&self, bytes: u64) {
        self.need.store(bytes.min(self.tenant.cap()), Ordering::Relaxed);
    }

    /// Notes whether other processes leave room for the shortest slice, which is so until the model is known.
    pub(super) fn look(&self) {
        let need = locked(&self.engine).as_ref().map(|engine| engine.least_memory());
        self.observe(self.tenant.room() >= need.unwrap_or(self.need.load(Ordering::Relaxed)));
    }

    pub(super) fn observe(&self, has_room: bool) {
        let mut aside = locked(&self.aside);
        let was_away = aside.is_away();
        aside.observe(Instant::now(), has_room);
        match (was_away, aside.is_away()) {
            (false, true) => tracing::warn!("stepping aside: there is no room on {}", self.name()),
            (true, false) => tracing::info!("there is room on {} again", self.name()),
            _ => {}
        }
    }

    /// Unloads what has been idle for `idle`, or is in someone's way and not in use.
    pub(super) fn tidy(&self, idle: Option<Duration>) {
        if !self.is_open() {
            self.tenant.evict();
        }
        let is_wanted = self.is_given_up() || self.ledger.is_overdrawn();
        let idle = if is_wanted { Some(Duration::ZERO) } else { idle };
        for name in idle.map(|idle| self.ledger.evict_idle(idle)).unwrap_or_default() {
            tracing::info!("unloaded {name} from {}", self.name());
        }
    }
}
