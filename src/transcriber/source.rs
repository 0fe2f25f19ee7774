//! Which speech model to run, and where its files are.

use std::path::PathBuf;
use std::sync::Arc;

use super::model_key::ModelKey;
use super::options::Options;
use crate::error::{ErrorKind, Result};
use crate::speech::model::Model;
use crate::speech::open_model;
use crate::store::{PARAKEET, Store, WAV2VEC2, hub_name};

/// A speech model whose files are on this machine. None of its weights have been loaded.
pub(crate) struct SpeechSource {
    /// As the user named it.
    pub name: String,
    /// The model that was wanted, if this one stands in for it.
    pub fallback_from: Option<String>,
    pub key: ModelKey,
    pub(super) model: Arc<dyn Model>,
}

impl SpeechSource {
    pub fn needs_cudnn(&self) -> bool {
        !self.model.profile().is_built_for_gpu
    }

    /// Fetches the model if it is not on disk.
    pub(super) fn fetch(store: &Store, options: &Options) -> Result<Self> {
        let open = |name: &str, path: PathBuf| {
            let model = open_model(&path)?;
            let key = ModelKey::of(&*model, &path, options.precision)?;
            Ok(Self { name: name.to_owned(), fallback_from: None, key, model })
        };
        if let Some(named) = &options.model {
            let path = hub_name(named)?.map_or_else(|| Ok(named.clone()), |name| store.model(name))?;
            return open(&named.to_string_lossy(), path);
        }
        match store.model(PARAKEET) {
            Ok(path) => open(PARAKEET, path),
            Err(error) if error.kind() == ErrorKind::Refused && options.fall_back => {
                store.report().warning(&format!(
                    "{error}. Using {WAV2VEC2} instead: English only, less accurate, in capitals without punctuation"
                ));
                Ok(Self { fallback_from: Some(PARAKEET.into()), ..open(WAV2VEC2, store.model(WAV2VEC2)?)? })
            }
            // Only a refusal falls back. A hub that is out of reach may well have the better model.
            Err(error) if error.kind() == ErrorKind::Network && store.cached_model(WAV2VEC2).is_some() => {
                Err(error.advising(format_args!("--model {WAV2VEC2} is cached and works offline")))
            }
            Err(error) => Err(error),
        }
    }
}
