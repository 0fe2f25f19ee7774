//! A transcriber for a process that must be up before its model is: the server, and a worker.

use std::sync::{Arc, OnceLock};

use super::placement::{Placement, Tenancy};
use super::source::SpeechSource;
use super::{Options, RunBy, Transcriber};
use crate::error::Result;
use crate::fifo_lock::FifoLock;
use crate::ort::library;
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

    /// Loads cuDNN if the model needs it, which must be done before any other model runs on a GPU. A model that was
    /// named is fetched to find out.
    pub fn make_way_for_another_model(&self) -> Result<()> {
        let (store, runtime) = (&self.placement.store, &self.placement.slots[0].runtime);
        let may_need = self.run_by == RunBy::ThisProcess && self.options.model.is_some();
        if may_need
            && library::may_lack_cudnn(runtime)
            && SpeechSource::fetch(store, &self.options)?.needs_cudnn()
        {
            library::load_cudnn(store, runtime)?;
        }
        Ok(())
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
