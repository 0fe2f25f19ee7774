//! Sending the webhooks that are due: each at least once, through restarts.

use std::time::Duration;

use super::job::now;
use super::queue::Queue;
use super::webhook::Delivery;
use crate::error::Result;
use crate::lock::waited;

/// Seconds before each further try. The first two are Scriberr's.
const PAUSES: [i64; 7] = [1, 2, 60, 300, 1800, 7200, 43_200];

impl Queue {
    /// Makes one try at a webhook that is due, or waits a little for one.
    pub(super) fn send_webhook(&self) -> Result<()> {
        let state = self.state();
        let due = state.reserve.lend(|| state.database.take_webhook())?;
        let Some(Delivery { id, failures, webhook }) = due else {
            drop(waited(&self.changed, state, Duration::from_millis(500)));
            return Ok(());
        };
        drop(state);
        let pause = self.webhook_sender.post(&webhook).err().and_then(|why| {
            let pause = PAUSES.get(failures as usize);
            let next = pause.map_or("giving up".to_owned(), |pause| format!("trying again in {pause} s"));
            tracing::warn!("a webhook failed: {why}; {next}");
            pause
        });
        let due_at = pause.map(|seconds| now() + seconds * 1_000_000);
        self.contention.outwait(|| {
            let state = self.state();
            state.reserve.lend(|| state.database.settle_webhook(id, due_at))
        })
    }
}
