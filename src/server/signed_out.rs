//! The tokens that were ended before their time. They are kept in the data folder, to stay ended after a restart.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::atomic;
use crate::digest::digest;
use crate::error::{Result, cannot_write};
use crate::jobs::{Queue, now};
use crate::lock::locked;

pub(super) struct SignedOut {
    /// It holds a JSON object of each token's digest and when it would have expired.
    path: PathBuf,
    tokens: Mutex<BTreeMap<String, i64>>,
}

impl SignedOut {
    pub fn read(path: PathBuf) -> Self {
        let stored = std::fs::read(&path).ok().map(|json| serde_json::from_slice(&json));
        let tokens = stored.transpose().unwrap_or_else(|cause| {
            tracing::warn!(
                "{} is damaged, so tokens that were signed out work again: {cause}",
                path.display()
            );
            None
        });
        Self { path, tokens: Mutex::new(tokens.unwrap_or_default()) }
    }

    pub fn holds(&self, token: &str) -> bool {
        locked(&self.tokens).contains_key(&digest(token))
    }

    /// `expiry` is in seconds since 1970. The token is ended in this process even if it cannot be stored.
    pub fn add(&self, token: &str, expiry: i64, queue: &Queue) -> Result<()> {
        let mut tokens = locked(&self.tokens);
        tokens.retain(|_, expiry| *expiry > now() / 1_000_000);
        tokens.insert(digest(token), expiry);
        drop(tokens);
        // The queue's lock puts the writes in order. Ours is not held across one, since every request takes it.
        queue.even_when_full(|| {
            let json = serde_json::to_vec(&*locked(&self.tokens)).expect("every key is a string");
            atomic::replace(&self.path, |file| std::io::Write::write_all(file, &json))
                .map_err(cannot_write(&self.path))
        })
    }
}
