//! News of a job, for those who follow it.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::job::Job;
use crate::lock::locked;

#[derive(Debug, Clone)]
pub(crate) enum Event {
    Started,
    /// The share that is transcribed.
    Progress(f64),
    /// The text that a slice settled. Joined as they are, these make the transcript's.
    Text(String),
    /// Sent once the outcome is stored.
    Ended(Box<Job>),
}

/// No event is dropped. A slow reader holds a few for each slice.
#[derive(Default)]
pub(super) struct Followers(Mutex<HashMap<String, Vec<UnboundedSender<Event>>>>);

impl Followers {
    pub fn add(&self, id: &str) -> UnboundedReceiver<Event> {
        let (sender, receiver) = unbounded_channel();
        let mut all = locked(&self.0);
        all.retain(|_, senders| {
            senders.retain(|sender| !sender.is_closed());
            !senders.is_empty()
        });
        all.entry(id.to_owned()).or_default().push(sender);
        receiver
    }

    pub fn tell(&self, id: &str, event: &Event) {
        locked(&self.0).get(id).into_iter().flatten().for_each(|sender| drop(sender.send(event.clone())));
    }

    /// Ends every stream.
    pub fn dismiss(&self) {
        locked(&self.0).clear();
    }
}
