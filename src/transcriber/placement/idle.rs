//! When a server or a worker unloads its models: once they are idle, or in another process's way.

use std::sync::Weak;
use std::thread;
use std::time::Duration;

use super::slot::DeviceSlot;
use super::{POLL, Placement};

/// Starts the thread that looks at each device for as long as the placement lives. With no `timeout`, idleness
/// alone unloads nothing.
pub(super) fn watch(placement: Weak<Placement>, timeout: Option<Duration>) {
    thread::spawn(move || {
        while let Some(placement) = placement.upgrade() {
            for slot in placement.all() {
                slot.poll_memory();
                evict_idle(slot, timeout);
            }
            drop(placement);
            thread::sleep(POLL);
        }
    });
}

/// A model that is running is never unloaded. One whose memory is wanted goes as soon as its run ends.
fn evict_idle(slot: &DeviceSlot, timeout: Option<Duration>) {
    if !slot.is_open() {
        slot.tenant().evict();
    }
    let is_wanted = slot.is_given_up() || slot.ledger.is_overdrawn();
    let timeout = if is_wanted { Some(Duration::ZERO) } else { timeout };
    for name in timeout.map(|timeout| slot.ledger.evict_idle(timeout)).unwrap_or_default() {
        tracing::info!("unloaded {name} from {}", slot.name());
    }
}

impl Placement {
    /// Unloads the speech model now, as if its idle timeout had passed. Without such a timeout it does nothing.
    pub fn unload(&self) {
        if self.tenancy.is_some_and(|tenancy| tenancy.idle.is_some()) {
            self.all().for_each(|slot| slot.tenant().evict());
        }
    }

    /// Unloads the speech model from every device but that of `slot`, to which it has moved or come back.
    pub(in crate::transcriber) fn settle_in(&self, slot: &DeviceSlot) {
        self.all().filter(|&other| !std::ptr::eq(other, slot)).for_each(|other| other.tenant().evict());
    }
}
