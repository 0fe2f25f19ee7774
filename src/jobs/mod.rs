//! Work that outlasts a process: the durable queue, checkpoints, and the places where slices are run.

mod address;
mod aside;
mod batch;
mod checkpoint;
mod database;
mod event;
mod folder;
mod heard;
mod identity;
mod job;
mod line;
pub(crate) mod nats;
mod place;
mod queue;
mod runner;
mod seat;
#[cfg(test)]
mod tests;
mod webhook;

pub(crate) use self::batch::Pool;
pub(crate) use self::checkpoint::Journal;
pub(crate) use self::database::{Filter, SortKey};
pub(crate) use self::event::Event;
pub(crate) use self::folder::Incoming;
pub(crate) use self::heard::{Heard, Origin, digest};
pub(crate) use self::identity::settings_key;
pub(crate) use self::job::{Blame, Job, Kind, Micros, Status, now};
pub(crate) use self::queue::{Queue, Refusal, Settings};
pub(crate) use self::seat::{Seat, Tenancy};
pub(crate) use self::webhook::Webhook;
