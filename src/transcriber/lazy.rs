//! A transcriber for a process that must be up before its model is: the server, and a worker.

use std::sync::{Arc, OnceLock};

use super::placement::{Placement, Tenancy};
use super::{Options, RunBy, Transcriber};
use crate::error::Result;
use crate::fifo_lock::FifoLock;
use crate::report::Report;
use crate::store::{PARAKEET, Store};

/// Its devices and their ledgers are there from the start. The rest is assembled by the first to need it.
pub(crate) struct LazyTranscriber {
    pub placement: Arc<Placement>,
    options: Options,
    run_by: RunBy,
    ready: OnceLock<Transcriber>,
    assembling: FifoLock,
}

impl LazyTranscriber {
    /// Loads the runtime library and no model.
    pub fn new(
        options: Options,
        tenancy: Tenancy,
        run_by: RunBy,
        report: Arc<dyn Report>,
    ) -> Result<Arc<Self>> {
        let placement = Placement::on_demand(&options, tenancy, Store::open(report)?)?;
        Ok(Self::on(placement, options, run_by))
    }

    pub(super) fn on(placement: Arc<Placement>, options: Options, run_by: RunBy) -> Arc<Self> {
        Arc::new(Self { placement, options, run_by, ready: OnceLock::new(), assembling: FifoLock::default() })
    }

    /// The model that was asked for.
    pub fn model_name(&self) -> String {
        self.options.model.as_ref().map_or(PARAKEET.into(), |name| name.to_string_lossy().into_owned())
    }

    /// The first call may fetch, convert and check the model, and so take minutes. After a failure, the next tries again.
    pub fn get(&self) -> Result<&Transcriber> {
        if let Some(ready) = self.ready.get() {
            return Ok(ready);
        }
        let _guard = self.assembling.lock()?;
        if let Some(ready) = self.ready.get() {
            return Ok(ready);
        }
        let assembled = Transcriber::assemble(self.placement.clone(), &self.options, self.run_by)?;
        Ok(self.ready.get_or_init(|| assembled))
    }

    /// Finds now whatever is wrong with the model, and then leaves the device until there is work.
    pub fn prepare(&self) -> Result<&Transcriber> {
        self.get().inspect(|_| self.placement.unload())
    }
}
