//! Whether one model should keep off one device for now.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use crate::lock::locked;

/// A model keeps off a device where it found no room, and off one where it failed. Neither is for life: a neighbour
/// may leave, and a failure may have been the input's. A device that stays broken is tried ever more seldom.
pub(in crate::transcriber) struct Standing {
    room: Mutex<Backoff>,
    faults: Mutex<Backoff>,
}

impl Standing {
    pub fn new(wait: Duration) -> Self {
        Self { room: Mutex::new(Backoff::new(wait)), faults: Mutex::new(Backoff::new(wait)) }
    }

    /// Whether it has stepped aside, and there has not been room for a whole wait since.
    pub fn is_away(&self) -> bool {
        locked(&self.room).is_away()
    }

    /// Returns whether that made it leave or come back.
    pub fn observe(&self, has_room: bool) -> bool {
        let mut room = locked(&self.room);
        let was_away = room.is_away();
        room.observe(Instant::now(), has_room);
        room.is_away() != was_away
    }

    pub fn note_fault(&self) {
        locked(&self.faults).observe(Instant::now(), false);
    }

    /// Whether it failed there within the last wait.
    pub fn is_failing(&self) -> bool {
        let mut faults = locked(&self.faults);
        faults.observe(Instant::now(), true);
        faults.is_away()
    }
}
