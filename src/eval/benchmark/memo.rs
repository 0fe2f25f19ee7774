//! Ways of cutting share many windows, and each window needs the model only once.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::recognizer::{Limits, Recognizer};
use crate::transcript::Word;

/// Remembers a recognizer's answers.
pub(super) struct Memo<'a> {
    inner: &'a dyn Recognizer,
    answers: Mutex<HashMap<u64, Vec<Word>>>,
}

impl<'a> Memo<'a> {
    pub fn new(inner: &'a dyn Recognizer) -> Self {
        Self { inner, answers: Mutex::default() }
    }
}

impl Recognizer for Memo<'_> {
    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let keys: Vec<_> = windows.iter().map(|window| digest(window)).collect();
        let (new_keys, new): (Vec<u64>, Vec<&[f32]>) =
            keys.iter().zip(windows).filter(|(key, _)| !answers.contains_key(key)).unzip();
        answers.extend(new_keys.into_iter().zip(self.inner.recognize(&new)?));
        Ok(keys.iter().map(|key| answers.get(key).cloned().unwrap_or_default()).collect())
    }
}

/// A number that depends on every sample of the window, and is the same in every run.
pub(super) fn digest(window: &[f32]) -> u64 {
    let mix = |hash: u64, sample: &f32| {
        (hash.rotate_left(23) ^ u64::from(sample.to_bits())).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    window.iter().fold(window.len() as u64, mix)
}
