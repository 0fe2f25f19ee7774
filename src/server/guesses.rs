//! Slowing down whoever guesses at a key.
//!
//! An address that has been wrong too often waits for every verdict, a right one too. Were only wrong ones held back,
//! a guesser would take any delay for a no, and not wait.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use super::failure::{Failure, Reply};
use super::visitor::Visitor;
use crate::lock::locked;

/// Each wrong key puts its address this far in debt, which time pays off.
const COST: Duration = Duration::from_secs(1);
/// The debt that is not waited for: that of ten slips.
const FORGIVEN: Duration = Duration::from_secs(10);
/// In place of a longer wait, the request is refused unjudged.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// Past this many addresses in debt, all further ones share an account.
const MOST_DEBTORS: usize = 4096;
const SHARED: IpAddr = IpAddr::V6(Ipv6Addr::UNSPECIFIED);

/// When each address's debt will be paid off.
#[derive(Default)]
pub(super) struct Guesses(Mutex<HashMap<IpAddr, Instant>>);

impl Guesses {
    /// Gives the verdict of `check` on a key or a token that `visitor` sent, in its turn. A 401 is a wrong guess.
    ///
    /// A connection whose last one was right has one without a wait, so that a guesser at the same address does not
    /// hold up those who are at work.
    pub async fn judge<T>(&self, visitor: &Visitor, check: impl FnOnce() -> Reply<T>) -> Reply<T> {
        let is_proven = visitor.is_proven.load(Ordering::Relaxed);
        let (verdict, wait) = self.judge_at(Instant::now(), visitor.address, is_proven, check);
        visitor.is_proven.store(verdict.is_ok(), Ordering::Relaxed);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        verdict
    }

    /// Waits as for a verdict, on a token that the key did sign but that has ended. It is no guess, and proves nothing.
    pub async fn excuse(&self, visitor: &Visitor) -> Reply<()> {
        let is_proven = visitor.is_proven.swap(false, Ordering::Relaxed);
        let (verdict, wait) = self.judge_at(Instant::now(), visitor.address, is_proven, || Ok(()));
        tokio::time::sleep(wait).await;
        verdict
    }

    fn judge_at<T>(
        &self,
        now: Instant,
        address: IpAddr,
        is_proven: bool,
        check: impl FnOnce() -> Reply<T>,
    ) -> (Reply<T>, Duration) {
        let mut debts = locked(&self.0);
        debts.retain(|_, paid| *paid > now);
        let account =
            Some(network(address)).filter(|own| debts.len() < MOST_DEBTORS || debts.contains_key(own));
        let account = account.unwrap_or(SHARED);
        let debt = debts.get(&account).map_or(Duration::ZERO, |&paid| paid - now);
        let wait = if is_proven { Duration::ZERO } else { debt.saturating_sub(FORGIVEN) };
        if wait > LONGEST_WAIT {
            let why = "Too many wrong keys have come from this address; try again in a few seconds";
            return (Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, why)), Duration::ZERO);
        }
        let verdict = check();
        if verdict.as_ref().is_err_and(|failure| failure.status == StatusCode::UNAUTHORIZED) {
            if !wait.is_zero() {
                tracing::warn!("wrong keys keep coming from {address}");
            }
            // Connections that did not wait could otherwise run up any debt.
            debts.insert(account, now + debt.min(FORGIVEN + LONGEST_WAIT) + COST);
        }
        (verdict, wait)
    }
}

/// One IPv6 host may use a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrong() -> Reply<()> {
        Err(Failure::new(StatusCode::UNAUTHORIZED, "wrong"))
    }

    #[test]
    fn a_flood_has_one_guess_a_second_judged_and_other_networks_do_not_wait() {
        let (guesses, start) = (Guesses::default(), Instant::now());
        let mut judged = 0;
        for step in 0..10_000_u16 {
            let address = Ipv6Addr::new(0x2001, 0xdb8, 0, 1, 0, 0, 0, step).into();
            let now = start + Duration::from_millis(10) * step.into();
            let _ = guesses.judge_at(now, address, false, || wrong().inspect_err(|_| judged += 1));
        }
        assert_eq!(judged, 100 + 13);
        let end = start + Duration::from_secs(100);
        let wait = |address: &str, is_proven| {
            let (verdict, wait) = guesses.judge_at(end, address.parse().unwrap(), is_proven, || Ok(()));
            verdict.map(|()| wait.as_secs()).unwrap()
        };
        assert_eq!(wait("2001:db8:0:1::1", false), 3);
        assert_eq!([wait("2001:db8:0:1::1", true), wait("2001:db8:0:2::1", false)], [0, 0]);
    }

    #[test]
    fn many_addresses_take_bounded_room_and_share_one_rate() {
        let (guesses, now) = (Guesses::default(), Instant::now());
        let refused = (0..MOST_DEBTORS as u32 + 100)
            .map(|number| guesses.judge_at(now, IpAddr::V4(number.into()), false, wrong).0)
            .filter(|verdict| verdict.as_ref().is_err_and(|failure| failure.status == 429));
        assert_eq!(refused.count(), 100 - 14);
        assert_eq!(locked(&guesses.0).len(), MOST_DEBTORS + 1);
    }
}
