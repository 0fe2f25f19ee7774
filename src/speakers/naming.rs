//! What the speakers are called.

use super::census::{self, sureness};
use super::cluster::Cluster;
use super::count::SpeakerCount;
use super::embedding::is_narrowband;
use super::piece::Piece;
use super::voice::Voice;

/// The cosine from which a speaker is taken for a known voice, if both have long speech. It is below that which joins
/// two speakers of one recording, since a sample comes from another day and another microphone.
const KNOWN: f32 = 0.72;
/// The same for a sample from a telephone, since the line alone makes strangers alike.
const KNOWN_BY_TELEPHONE: f32 = 0.85;

/// What is known of people's names.
#[derive(Default)]
pub(crate) struct Roll {
    /// In the order of first speech.
    pub names: Vec<String>,
    pub voices: Vec<Known>,
}

/// Someone whose voice has been heard.
pub(crate) struct Known {
    pub(super) name: String,
    pub(super) print: Cluster,
    pub(super) is_narrowband: bool,
}

impl Known {
    pub fn new(voice: &Voice, print: Cluster) -> Self {
        Self { name: voice.name.clone(), print, is_narrowband: is_narrowband(&voice.samples) }
    }
}

/// The voice print of whoever speaks most in these pieces, if anyone does.
pub(crate) fn voice_print(pieces: &[Piece]) -> Option<Cluster> {
    census::speakers(pieces.iter(), SpeakerCount::ANY)
        .into_iter()
        .max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

impl Roll {
    /// The name, if any, of each of the speakers with these prints, who are in the order of their first speech.
    /// No two get the same voice's.
    pub(super) fn call(&self, prints: &[&Cluster]) -> Vec<Option<String>> {
        let mut matches = Vec::new();
        for (speaker, print) in prints.iter().enumerate() {
            for Known { name, print: voice, is_narrowband } in &self.voices {
                let least = if *is_narrowband { KNOWN_BY_TELEPHONE } else { KNOWN };
                let (cosine, seconds) = (print.sum.cosine(&voice.sum), print.seconds.min(voice.seconds));
                if seconds > 0.0 && cosine >= least * sureness(seconds).sqrt() {
                    matches.push((cosine, speaker, name));
                }
            }
        }
        matches.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut called = vec![None; prints.len()];
        for (_, speaker, name) in matches {
            if called[speaker].is_none() && !called.iter().flatten().any(|taken| taken == name) {
                called[speaker] = Some(name.clone());
            }
        }
        let unused: Vec<_> =
            self.names.iter().filter(|&name| !called.iter().flatten().any(|it| it == name)).collect();
        called
            .iter_mut()
            .filter(|name| name.is_none())
            .zip(unused)
            .for_each(|(slot, name)| *slot = Some(name.clone()));
        called
    }
}
