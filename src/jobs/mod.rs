//! The server's durable queue of recordings: its database, its data folder, its runners and its webhooks.

mod database;
mod delivery;
mod event;
mod folder;
mod job;
mod job_report;
mod queue;
mod recovery;
mod runner;
#[cfg(test)]
mod tests;
mod webhook;

pub(crate) use self::database::{Filter, SortKey};
pub(crate) use self::event::Event;
pub(crate) use self::folder::Incoming;
pub(crate) use self::job::{Blame, Job, Kind, Micros, Status, now};
pub(crate) use self::queue::{Queue, QueueSettings, Refusal};
pub(crate) use self::webhook::Webhook;
