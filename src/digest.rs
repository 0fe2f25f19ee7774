//! The names that things are stored under.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

/// Bytes of SHA-256 that a name keeps.
const KEPT: usize = 16;

/// 128 bits of the SHA-256 of `bytes`, as 32 hex digits.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..KEPT])
}

/// The BLAKE3 of `bytes`, for audio: several times as fast as SHA-256, which would hold up a GPU.
pub(crate) fn bulk_digest(bytes: &[u8]) -> [u8; 32] {
    blake3::hash(bytes).into()
}

/// A name for something that depends on several values.
///
/// Each value is spelled out by the caller, and never by `{:?}`, so renaming a field or a variant changes no name.
/// Each goes in with its length, so no two lists of values run together into one.
#[derive(Default)]
pub(crate) struct Key(Sha256);

impl Key {
    pub fn with(mut self, value: impl AsRef<[u8]>) -> Self {
        let value = value.as_ref();
        self.0.update((value.len() as u64).to_le_bytes());
        self.0.update(value);
        self
    }

    /// Adds the contents of these files in `folder`. One that cannot be read counts as empty.
    pub fn with_files(self, folder: &Path, names: &[&str]) -> Self {
        names.iter().fold(self, |key, name| key.with(fs::read(folder.join(name)).unwrap_or_default()))
    }

    /// 32 hex digits.
    pub fn finish(self) -> String {
        hex::encode(&self.0.finalize()[..KEPT])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_the_start_of_sha_256_and_a_keys_values_stay_apart() {
        assert_eq!(digest("abc"), "ba7816bf8f01cfea414140de5dae2223");
        let key = |values: [&str; 2]| values.into_iter().fold(Key::default(), Key::with).finish();
        assert_ne!(key(["ab", "c"]), key(["a", "bc"]));
    }
}
