//! When to leave a device to a neighbour, and when to come back.

use std::time::{Duration, Instant};

/// A stay that ends within this many waits was too short to be worth the reload.
const SHORT_STAY: u32 = 10;
/// The wait grows to this many times the first.
const LONGEST: u32 = 64;

/// Leaves at the first sign of a shortage. Comes back once there has been room for a whole wait, which doubles
/// with each short stay, so that it soon outlasts a bursty neighbour's pauses.
#[derive(Debug)]
pub(super) struct Backoff {
    first_wait: Duration,
    wait: Duration,
    /// When there was last no room. `None` while we are on the device.
    crowded: Option<Instant>,
    returned: Option<Instant>,
}

impl Backoff {
    pub fn new(wait: Duration) -> Self {
        Self { first_wait: wait, wait, crowded: None, returned: None }
    }

    pub fn is_away(&self) -> bool {
        self.crowded.is_some()
    }

    pub fn observe(&mut self, now: Instant, has_room: bool) {
        match (self.crowded, has_room) {
            (None, false) => {
                let was_short = self.returned.is_some_and(|returned| now - returned < self.wait * SHORT_STAY);
                self.wait =
                    if was_short { (self.wait * 2).min(self.first_wait * LONGEST) } else { self.first_wait };
                self.crowded = Some(now);
            }
            (Some(_), false) => self.crowded = Some(now),
            (Some(crowded), true) if now - crowded >= self.wait => {
                (self.crowded, self.returned) = (None, Some(now))
            }
            (_, true) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of a day at which it leaves or returns, with a wait of 30 s.
    fn moves(is_crowded: impl Fn(u64) -> bool) -> Vec<u64> {
        let (start, mut backoff) = (Instant::now(), Backoff::new(Duration::from_secs(30)));
        let moved = |&second: &u64| {
            let before = backoff.is_away();
            backoff.observe(start + Duration::from_secs(second), !is_crowded(second));
            backoff.is_away() != before
        };
        (0..86_400).filter(moved).collect()
    }

    #[test]
    fn it_leaves_at_once_and_returns_after_the_wait() {
        assert_eq!(moves(|second| (100..=200).contains(&second)), [100, 230]);
        assert_eq!(moves(|second| [100, 140, 5000].contains(&second)), [100, 130, 140, 200, 5000, 5030]);
    }

    #[test]
    fn a_bursty_neighbour_causes_few_reloads() {
        for (period, departures) in [(10, 1), (45, 2), (100, 3), (300, 5)] {
            assert_eq!(moves(|second| second % period < 5).len().div_ceil(2), departures, "{period}");
        }
    }
}
