//! The one way that a model gets into memory and out again: lease, convert once, load, shed.
//!
//! A [`Loader`] turns a publisher's weights into graphs in the cache and opens them. A [`Resident`] holds what was
//! opened under a lease, gives it up when the ledger asks, and has it loaded again at the next use. The speech
//! detector alone does without: it needs no conversion, and its 2 MB are part of the process's overhead.
//!
//! When the ledger asks is decided in `budget/policy.rs`, and for an idle server in `transcriber/placement/idle.rs`.

mod loader;

use std::sync::{Arc, Mutex};

pub(crate) use self::loader::{Conversion, FORMAT, Loader};
use crate::budget::{Lease, Part, Permit, Shed, Tenant, trim_heap};
use crate::error::Result;
use crate::lock::locked;

/// The place of a model `M` in memory, which is empty until its first use and after each eviction. `C` is what the
/// model keeps between calls only to save time.
pub(crate) struct Resident<M, C = ()>(Arc<Mutex<Option<Held<M, C>>>>);

/// A model in memory. Each lease comes after what it pays for, so that it is dropped last.
pub(crate) struct Held<M, C> {
    pub model: M,
    pub cache: Option<(C, Lease)>,
    _lease: Lease,
}

impl<M: Send, C: Send> Shed for Mutex<Option<Held<M, C>>> {
    fn shed(&self, part: Part) {
        match (part, &mut *locked(self)) {
            (Part::Cache, Some(held)) => held.cache = None,
            (_, place) => *place = None,
        }
    }
}

impl<M: Send + 'static, C: Send + 'static> Resident<M, C> {
    /// From now on, this is what the ledger empties when it wants the tenant's memory.
    pub fn new(tenant: &Tenant) -> Self {
        let place = Arc::new(Mutex::new(None::<Held<M, C>>));
        tenant.owned_by(Arc::downgrade(&place) as _);
        Self(place)
    }

    /// Does `work` with the model, which `load` first makes if it is not in memory. `permit` has set room aside for that.
    pub fn with<T>(
        &self,
        permit: &mut Permit,
        load: impl FnOnce() -> Result<M>,
        work: impl FnOnce(&mut Held<M, C>, &mut Permit) -> Result<T>,
    ) -> Result<T> {
        let mut place = locked(&self.0);
        let held = match &mut *place {
            Some(held) => held,
            empty => {
                let model = load()?;
                trim_heap();
                empty.insert(Held { model, cache: None, _lease: permit.keep_model() })
            }
        };
        work(held, permit)
    }

    /// Drops the model, in the tenant's own turn.
    pub fn unload(&self, _permit: &Permit) {
        self.0.shed(Part::Model);
    }
}
