//! Who else uses the broker, so that a server or a worker can say why it has nobody to work with.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::TryStreamExt;

use super::broker::{Broker, NatsError};
use super::protocol::{TASKS, WorkQueue, protocol_of};

/// A broker's accounts may forbid these questions, and then it gives no answer at all.
const PATIENCE: Duration = Duration::from_secs(3);

/// What to look for in other queues.
#[derive(Clone, Copy)]
pub(super) enum Party {
    /// Those who are asking for slices or working on one.
    Workers,
    /// Servers, as far as their slices are waiting.
    Servers,
}

impl Broker {
    /// How each of `party` outside `own` differs from us, as one phrase: "of another version (protocol v1)".
    /// `None` if there is nobody, or if the broker will not tell.
    pub(super) async fn strangers(&self, own: &WorkQueue, party: Party) -> Option<String> {
        let differences = tokio::time::timeout(PATIENCE, self.differences(own, party)).await.ok()?.ok()?;
        (!differences.is_empty()).then(|| Vec::from_iter(differences).join(", and "))
    }

    async fn differences(&self, own: &WorkQueue, party: Party) -> Result<BTreeSet<String>, NatsError> {
        let mut differences = BTreeSet::new();
        for stream in self.context.stream_names().try_collect::<Vec<_>>().await? {
            let Some(protocol) = protocol_of(&stream) else { continue };
            for queue in self.queues_in_use(&stream, party).await? {
                differences.insert(match WorkQueue::parse(&queue).filter(|_| stream == TASKS) {
                    Some(other) if other == *own => continue,
                    Some(other) if other.version == own.version => {
                        format!("with other weights ({})", other.weights)
                    }
                    Some(other) => {
                        format!("of another version ({}, where this is {})", other.version, own.version)
                    }
                    None => format!("of another version (protocol {protocol})"),
                });
            }
        }
        Ok(differences)
    }

    /// In every version of the protocol, a task's subject is `transcribe.VERSION.slice.QUEUE.JOB.DIGEST`, and QUEUE is
    /// also the name of the consumer that takes it.
    async fn queues_in_use(&self, stream: &str, party: Party) -> Result<Vec<String>, NatsError> {
        let stream = self.context.get_stream(stream).await?;
        Ok(match party {
            Party::Workers => {
                let consumers: Vec<_> = stream.consumers().try_collect().await?;
                let in_use =
                    consumers.into_iter().filter(|queue| queue.num_waiting + queue.num_ack_pending > 0);
                in_use.map(|queue| queue.name).collect()
            }
            Party::Servers => {
                let subjects: Vec<_> = stream.info_with_subjects(">").await?.try_collect().await?;
                subjects
                    .iter()
                    .filter_map(|(subject, _)| subject.split('.').nth(3).map(str::to_owned))
                    .collect()
            }
        })
    }
}
