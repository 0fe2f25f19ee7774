//! Where a language model's files are.

use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, Result};
use crate::store::{QWEN, Store, hub_name};

#[derive(Debug, Clone)]
pub(crate) struct Source {
    /// A hub name without its revision, or a path.
    pub name: String,
    /// The hub's commit, or a folder's label.
    pub revision: String,
    pub folder: PathBuf,
}

impl Source {
    /// A folder, or a hub name that is cached. This makes no request.
    pub fn local(model: &Path, store: &Store) -> Result<Self> {
        Self::locate(model, store, |name| {
            store.cached_model(name).ok_or_else(|| {
                ErrorKind::Model
                    .error(format_args!("{name} is not in the cache: run `transcribe pull {name}`"))
            })
        })
    }

    /// A folder, or a hub name, which is fetched if it is not cached.
    pub fn fetch(model: &Path, revision: Option<&str>, store: &Store) -> Result<Self> {
        let fetch = |model: &Path| Self::locate(model, store, |name| store.model(name));
        let Some(revision) = revision else { return fetch(model) };
        let is_commit = revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let refuse = |why: &str| Err(ErrorKind::Setting.error(format_args!("--revision {why}")));
        match Self::hub_name(model)? {
            None if revision.is_empty() => refuse("is empty"),
            None => Ok(Self { revision: revision.into(), ..fetch(model)? }),
            Some(name) if name.contains('@') => refuse("cannot be added to a name that has an @revision"),
            Some(_) if !is_commit => refuse("must be a commit of 40 hex digits for a model on the hub"),
            Some(name) => {
                let revision = revision.to_ascii_lowercase();
                match Self::local(model, store) {
                    Ok(cached) if cached.revision == revision => Ok(cached),
                    _ => fetch(format!("{name}@{revision}").as_ref()),
                }
            }
        }
    }

    fn locate(model: &Path, store: &Store, folder: impl Fn(&str) -> Result<PathBuf>) -> Result<Self> {
        let Some(name) = Self::hub_name(model)? else {
            return Ok(Self {
                name: model.display().to_string(),
                revision: "local".into(),
                folder: model.into(),
            });
        };
        let (folder, revision) = (folder(name)?, store.commit(name).unwrap_or_else(|| "unknown".into()));
        Ok(Self { name: name.split('@').next().unwrap_or(name).into(), revision, folder })
    }

    fn hub_name(model: &Path) -> Result<Option<&str>> {
        hub_name(model).map_err(|error| {
            let model = model.display();
            error.kind().error(format_args!(
                "there is no model at {model}: give a folder or a hub name such as {QWEN}"
            ))
        })
    }
}
