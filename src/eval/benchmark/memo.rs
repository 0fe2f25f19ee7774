//! Ways of cutting share many windows, and each window needs the model only once.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::error::Result;
use crate::lock::locked;
use crate::recognizer::{Limits, Recognition, Recognizer, Window};

/// Remembers a recognizer's answers.
pub(super) struct Memo<'a> {
    inner: &'a dyn Recognizer,
    answers: Mutex<HashMap<String, Recognition>>,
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

    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let mut answers = locked(&self.answers);
        let keys: Vec<_> = windows.iter().map(Window::digest).collect();
        let (new_keys, new): (Vec<String>, Vec<Window>) = keys
            .iter()
            .cloned()
            .zip(windows.iter().copied())
            .filter(|(key, _)| !answers.contains_key(key))
            .unzip();
        answers.extend(new_keys.into_iter().zip(self.inner.recognize(&new)?));
        Ok(keys.iter().filter_map(|key| answers.get(key).cloned()).collect())
    }

    fn lookahead(&self) -> usize {
        self.inner.lookahead()
    }

    fn announce(&self, window: Window) -> Result<()> {
        self.inner.announce(window)
    }
}
