//! One device that the speech model may run on, and whether it may do so now.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::standing::Standing;
use crate::budget::{Ledger, Tenant};
use crate::error::{Error, ErrorKind, Result};
use crate::lock::locked;
use crate::ort::library::Runtime;
use crate::speech::engine::Engine;

pub(crate) struct DeviceSlot {
    pub runtime: Runtime,
    pub ledger: Ledger,
    tenant: Tenant,
    /// Made at the first use. Its weights come and go.
    engine: Mutex<Option<Arc<Engine>>>,
    /// The bytes that it needs at the least, as far as is known before it is made.
    need: AtomicU64,
    pub(super) standing: Standing,
    /// When an operator asked for the device, and for how long.
    asked: Mutex<Option<(Instant, Duration)>>,
}

impl DeviceSlot {
    pub(super) fn new(runtime: Runtime, ledger: Ledger, wait: Duration) -> Self {
        let (tenant, standing) = (ledger.tenant("speech", u64::MAX), Standing::new(wait));
        let (engine, need, asked) = Default::default();
        Self { runtime, ledger, tenant, engine, need, standing, asked }
    }

    pub fn name(&self) -> String {
        self.runtime.device.to_string()
    }

    /// Keeps every model off the device for `time`, from the end of the present slice. Zero lets them back.
    pub fn give_up(&self, time: Duration) {
        *locked(&self.asked) = Some((Instant::now(), time));
    }

    /// Closes it for good.
    pub fn abandon(&self) {
        self.give_up(Duration::MAX);
    }

    pub fn is_given_up(&self) -> bool {
        locked(&self.asked).is_some_and(|(since, time)| since.elapsed() < time)
    }

    /// Whether no model at all is on it.
    pub fn is_empty(&self) -> bool {
        self.ledger.statement().tenants.iter().all(|tenant| tenant.model_bytes == 0)
    }

    /// Whether the speech model is on it.
    pub fn is_loaded(&self) -> bool {
        self.tenant.is_loaded()
    }

    /// Whether the speech model may run here.
    pub fn is_open(&self) -> bool {
        !self.is_given_up() && !self.standing.is_away() && !self.standing.is_failing()
    }

    /// The speech model's account on this device.
    pub fn tenant(&self) -> Tenant {
        self.tenant.clone()
    }

    /// `None` until the model has started here.
    pub fn engine(&self) -> Option<Arc<Engine>> {
        locked(&self.engine).clone()
    }

    pub fn install(&self, engine: Engine) -> Arc<Engine> {
        locked(&self.engine).insert(Arc::new(engine)).clone()
    }

    /// Readies the device for `what`, the model of `tenant`, which needs `bytes` at the least.
    ///
    /// A CUDA context is never given back, so none is made on a card where the model would find no room.
    pub fn enter(&self, tenant: &Tenant, what: &str, bytes: u64) -> Result<()> {
        let device = &self.runtime.device;
        if !device.is_entered() && tenant.room() < bytes.min(tenant.cap()) {
            return Err(tenant.refusal(what, bytes));
        }
        device.enter()
    }

    /// Whether other processes explain a lack of memory that `tenant` met here. They may have left too little even
    /// for a context, without the ledger's knowing.
    pub fn is_crowded_for(&self, tenant: &Tenant) -> bool {
        !self.runtime.device.is_entered() || tenant.is_crowded()
    }

    /// Whether `error` is that other processes left the model no room to start here.
    pub fn is_crowded_out(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Memory && self.engine().is_none() && self.is_crowded_for(&self.tenant)
    }

    /// Says how many bytes to wait for until the model has started.
    ///
    /// They are held to the cap. No neighbour's leaving would meet a larger need, so it must not close the slot and
    /// keep jobs waiting: they are let in, and fail with both figures.
    pub fn expect_need(&self, bytes: u64) {
        self.need.store(bytes.min(self.tenant.cap()), Ordering::Relaxed);
    }

    /// Notes whether other processes leave room for the shortest slice. Until the model is known, any room is enough.
    pub fn poll_memory(&self) {
        let need = self.engine().map_or(self.need.load(Ordering::Relaxed), |engine| engine.least_memory());
        self.observe(self.tenant.room() >= need);
    }

    /// Closes it until there has been room for a whole wait.
    pub fn back_off(&self) {
        self.observe(false);
    }

    fn observe(&self, has_room: bool) {
        match (self.standing.observe(has_room), has_room) {
            (true, false) => tracing::warn!("stepping aside: there is no room on {}", self.name()),
            (true, true) => tracing::info!("there is room on {} again", self.name()),
            (false, _) => {}
        }
    }
}
