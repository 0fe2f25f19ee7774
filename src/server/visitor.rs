//! Room for connections. Each waits in the lobby until it has shown its right to the server, and only then takes one
//! of the places. The lobby never fills, since it turns out whoever has been there longest. So strangers cannot keep
//! anyone out, and the public routes answer even when every place is taken.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::failure::{Failure, Reply};

/// Connections in the lobby.
const LOBBY: usize = 128;
/// The time that each has, at the least, to send its first request.
const GRACE: Duration = Duration::from_millis(250);

/// One connection. Each of its requests carries it as an extension.
pub(super) struct Visitor {
    pub address: IpAddr,
    /// Whether the last key or token that it sent was right.
    pub is_proven: AtomicBool,
    /// Cancelled when it must close.
    pub turned_out: CancellationToken,
    arrival: Instant,
    places: Arc<Semaphore>,
    place: OnceLock<OwnedSemaphorePermit>,
}

impl Visitor {
    /// Takes a place for the rest of the connection's life, unless it has one.
    pub fn take_place(&self) -> Reply<()> {
        if self.place.get().is_none() {
            let busy = |_| Failure::new(StatusCode::TOO_MANY_REQUESTS, "Too many connections");
            let _ = self.place.set(self.places.clone().try_acquire_owned().map_err(busy)?);
        }
        Ok(())
    }
}

pub(super) struct Lobby {
    /// In order of arrival.
    waiting: VecDeque<Weak<Visitor>>,
    places: Arc<Semaphore>,
    place_count: usize,
}

impl Lobby {
    pub fn new(place_count: usize) -> Self {
        Self { waiting: VecDeque::new(), places: Arc::new(Semaphore::new(place_count)), place_count }
    }

    pub async fn enter(&mut self, address: IpAddr) -> Arc<Visitor> {
        let unplaced = |visitor: &Weak<Visitor>| visitor.upgrade().filter(|it| it.place.get().is_none());
        self.waiting.retain(|visitor| unplaced(visitor).is_some());
        if self.waiting.len() >= LOBBY
            && let Some(longest) = self.waiting.pop_front()
            && let Some(arrival) = unplaced(&longest).map(|visitor| visitor.arrival)
        {
            sleep_until(arrival + GRACE).await;
            unplaced(&longest).iter().for_each(|visitor| visitor.turned_out.cancel());
        }
        let (is_proven, turned_out, place) = Default::default();
        let (arrival, places) = (Instant::now(), self.places.clone());
        let visitor = Arc::new(Visitor { address, is_proven, turned_out, arrival, places, place });
        self.waiting.push_back(Arc::downgrade(&visitor));
        visitor
    }

    /// Waits until every connection that has a place has closed.
    pub async fn emptied(self) {
        let _ = self.places.acquire_many(self.place_count as u32).await;
    }
}
