//! What a model is given: a window of audio, and what is known about its recording.

use serde::{Deserialize, Serialize};

use super::terms::Terms;
use crate::digest::{Key, bulk_digest};
use crate::language::Language;

/// A stretch of 16 kHz mono audio that is recognized by itself.
///
/// Windows of different recordings share batches and workers, so each carries its own hints. Nothing else about
/// its recording, or about the windows before it, may reach the model.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub samples: &'a [f32],
    pub hints: &'a Hints,
}

/// The part of a request that can change a window's words. Its JSON goes to workers. Clones are cheap.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hints {
    pub terms: Terms,
    /// The language that the recording is said to be in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<Language>,
}

/// A [`Window`] that outlasts the call that it came in.
pub(crate) struct OwnedWindow {
    pub samples: Vec<f32>,
    pub hints: Hints,
}

impl Window<'_> {
    /// The one name that a window's words are ever stored or sent under.
    pub fn digest(&self) -> String {
        let Self { samples, hints } = *self;
        Key::default().with(bulk_digest(bytemuck::cast_slice(samples))).with(hints.digest()).finish()
    }
}

#[cfg(test)]
impl<'a> Window<'a> {
    /// With no hints.
    pub fn plain(samples: &'a [f32]) -> Self {
        static NONE: std::sync::LazyLock<Hints> = std::sync::LazyLock::new(Hints::default);
        Self { samples, hints: &NONE }
    }
}

impl Hints {
    pub fn digest(&self) -> String {
        // Taken apart, so that a new hint does not compile until it is in the digest.
        let Self { terms, language } = self;
        // A hint that is not given adds nothing, so that receipts from before it existed still hold.
        language.map(Language::code).into_iter().fold(Key::default().with(terms.digest()), Key::with).finish()
    }
}

impl From<Window<'_>> for OwnedWindow {
    fn from(Window { samples, hints }: Window) -> Self {
        Self { samples: samples.to_vec(), hints: hints.clone() }
    }
}

impl OwnedWindow {
    pub fn as_window(&self) -> Window<'_> {
        Window { samples: &self.samples, hints: &self.hints }
    }
}
