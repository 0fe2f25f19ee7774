//! Running the largest shape at the start, so that a GPU that loads the model but cannot run it fails then.

use super::fit::{self, Fit};
use super::start::{EngineSetup, Started};
use crate::digest::Key;
use crate::error::{ErrorKind, Result};
use crate::speech::model::Wanted;

impl EngineSetup {
    /// Where the cost model was too hopeful, the fit shrinks by a quarter at a time until the allocator agrees.
    ///
    /// A fit that has once run at the first try is noted in the cache and not tried again, so that a short file does not
    /// wait for a batch of full slices. One that shrank is not noted: that may have been a neighbour's doing.
    pub(super) fn warm_up(&self, started: &mut Started) -> Result<()> {
        let Fit { samples, batch, .. } = started.fit;
        let sizes = [samples as u64, batch as u64, self.loader.tenant.cap()];
        let key = Key::default().with(started.recipe.key()).with(bytemuck::cast_slice(&sizes));
        let (store, entry) = (&self.loader.store, self.entry("warm-up", key));
        if store.cached_derived(&entry).is_some() {
            return Ok(());
        }
        self.shrink_until_it_runs(started)?;
        if (started.fit.samples, started.fit.batch) == (samples, batch) {
            // A cache that is read-only costs only the time of the next warm-up.
            let _ = store.derived(&entry, |_| Ok(()));
        }
        Ok(())
    }

    fn shrink_until_it_runs(&self, started: &mut Started) -> Result<()> {
        loop {
            let (Fit { samples, batch, cost }, recipe) = (started.fit, started.recipe);
            let silence = vec![0.0; samples];
            let windows = vec![&silence[..]; batch];
            let error = match self.with_network(started, |network| network.encode(&windows, Wanted::Head)) {
                Err(error) if error.kind() == ErrorKind::Memory => error,
                other => return other.map(drop),
            };
            let bytes = cost.resident + cost.working / 4 * 3;
            started.fit =
                fit::largest(|samples, batch| self.cost(recipe, samples, batch), samples, batch, bytes);
            if (started.fit.samples, started.fit.batch) == (samples, batch) {
                return Err(error);
            }
        }
    }
}
