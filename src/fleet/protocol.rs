//! What a server and a worker leave on the broker, and under which names.
//!
//! A slice's window is an object, its task a message, and its outcome a key, all under one name: its work queue,
//! its job's id and its window's digest. Every step can therefore be repeated without harm, and whatever is lost is
//! offered again.
//!
//! Two things keep versions apart. The stores' names hold the protocol's version, so programs that would not
//! understand each other never meet. Each [`WorkQueue`] holds the program's version, so those that understand each
//! other but might hear other words do not share slices either.

use std::fmt;
use std::io::BufRead;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::recognizer::{OwnedWindow, Recognition, Window};
use crate::transcriber::model_key::{self, ModelKey};

pub(super) const TASKS: &str = "transcribe_v2_tasks";
pub(super) const AUDIO: &str = "transcribe_v2_audio";
pub(super) const ANSWERS: &str = "transcribe_v2_answers";
pub(super) const SUBJECT: &str = "transcribe.v2.slice";

/// A worker that is silent for this long has its slice given to another.
pub(super) const SILENCE: Duration = Duration::from_secs(12);

/// The slices that one kind of worker may take. It prints as its consumer's name, which is also a token of subjects.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct WorkQueue {
    /// The program's, with only the characters that such a name may have.
    pub version: String,
    pub weights: String,
}

/// What a worker made of one slice.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SliceOutcome {
    Recognized(Recognition),
    Failed(String),
}

impl WorkQueue {
    pub fn of(model: &ModelKey) -> Self {
        let version = model_key::version().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Self { version, weights: model.weights.clone() }
    }

    pub fn parse(name: &str) -> Option<Self> {
        name.split_once('-')
            .map(|(version, weights)| Self { version: version.into(), weights: weights.into() })
    }

    pub fn slice_name(&self, job: &str, window: Window) -> String {
        format!("{self}.{job}.{}", window.digest())
    }
}

impl fmt::Display for WorkQueue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.version, self.weights)
    }
}

/// The version of the protocol whose tasks a stream of this name holds, such as "v1".
pub(super) fn protocol_of(stream: &str) -> Option<&str> {
    stream.strip_prefix("transcribe_")?.strip_suffix("_tasks")
}

/// One line of JSON for the hints, and then the samples as little-endian floats.
pub(super) fn encode(window: Window) -> serde_json::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(window.hints)?;
    bytes.push(b'\n');
    bytes.extend(window.samples.iter().flat_map(|sample| sample.to_le_bytes()));
    Ok(bytes)
}

pub(super) fn decode(mut bytes: &[u8]) -> std::io::Result<OwnedWindow> {
    let mut line = Vec::new();
    bytes.read_until(b'\n', &mut line)?;
    let samples = bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect();
    Ok(OwnedWindow { samples, hints: serde_json::from_slice(&line)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recognizer::Hints;
    use crate::speech::terms::Terms;

    #[test]
    fn a_window_arrives_with_its_digest_and_an_unknown_hint_is_never_passed_over() {
        let hints = Hints {
            terms: Terms::new(&["Ada\nLovelace".into(), "Müller".into()]).unwrap(),
            ..Hints::default()
        };
        let sent = Window { samples: &[f32::from_le_bytes([b'\n'; 4]), -0.0, 0.1], hints: &hints };
        assert_eq!(decode(&encode(sent).unwrap()).unwrap().as_window().digest(), sent.digest());
        assert!(decode(b"{\"terms\": [], \"unknown\": 1}\n").is_err());
    }
}
