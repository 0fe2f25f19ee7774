//! Slices on NATS JetStream: a server's sender and a worker, the two ends of one protocol. The broker does the
//! scheduling, with a work queue, acknowledgements and redelivery.

mod broker;
mod census;
mod connection;
mod protocol;
mod sender;
pub(crate) mod worker;

pub(crate) use self::broker::Broker;
pub(crate) use self::connection::BrokerAddress;
pub(crate) use self::sender::SliceSender;
