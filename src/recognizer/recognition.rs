//! What a recognizer makes of one window: the only form in which words are stored in a checkpoint or sent by a worker.

use serde::{Deserialize, Serialize};

use crate::transcript::Word;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recognition {
    /// Timed from the window's start.
    #[serde(with = "unrounded")]
    pub words: Vec<Word>,
    pub origin: Origin,
    /// Whether memory was so short that the window was heard in parts.
    pub was_halved: bool,
}

/// Where words were made, as a transcript names it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub device: String,
    pub precision: String,
}

/// Each word as its text, start, end and confidence, to the last bit. A [`Word`]'s own JSON rounds its times, and
/// a transcript would then show that it had been resumed or made by a worker.
mod unrounded {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::transcript::Word;

    pub fn serialize<S: Serializer>(words: &[Word], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(
            words.iter().map(|Word { word, start, end, confidence, .. }| (word, start, end, confidence)),
        )
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Word>, D::Error> {
        let words = Vec::<(String, _, _, _)>::deserialize(deserializer)?.into_iter();
        Ok(words.map(|(word, start, end, confidence)| Word::new(word, start, end, confidence)).collect())
    }
}
