//! A window's words as checkpoints and workers pass them on: to the last bit, so that no transcript shows the detour.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::transcript::Word;

/// Each word's text, start, end and confidence. A [`Word`]'s own JSON rounds its times.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Recognition(Vec<(String, f64, f64, f32)>);

/// Where words were made, as a transcript names it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub device: String,
    pub precision: String,
}

impl From<&[Word]> for Recognition {
    fn from(words: &[Word]) -> Self {
        Self(words.iter().map(|word| (word.word.clone(), word.start, word.end, word.confidence)).collect())
    }
}

impl From<Recognition> for Vec<Word> {
    fn from(heard: Recognition) -> Self {
        heard
            .0
            .into_iter()
            .map(|(word, start, end, confidence)| Word { word, start, end, confidence })
            .collect()
    }
}

/// 128 bits of SHA-256, in hexadecimal.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The name of a window, from its samples alone.
pub(crate) fn window_digest(window: &[f32]) -> String {
    digest(bytemuck::cast_slice(window))
}
