//! A publisher's weights, read by name and one tensor at a time, so that a model is never resident whole.

mod archive;
mod file;
mod folder;
mod layout;
mod pickle;
#[cfg(test)]
mod tests;
mod torch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;

pub(crate) use self::archive::Archive;
use self::layout::{Stored, TensorFault};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::text;

/// Row-major values.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tensor {
    pub shape: Vec<usize>,
    pub data: Vec<f32>,
}

/// Where each tensor lies, by name.
type Index = HashMap<String, Stored>;

/// Named tensors on disk. Opening one reads only its table of contents.
pub(crate) struct Weights {
    /// What to blame for a missing tensor.
    path: PathBuf,
    fingerprint: String,
    contents: Contents,
}

/// A table of contents.
enum Contents {
    Listed(Index),
    /// Of a compressed archive, which is unpacked when it is first asked about a tensor. If that fails, every
    /// question gets the same error.
    Packed(LazyLock<Unpacked, Box<dyn FnOnce() -> Unpacked + Send>>),
}

type Unpacked = std::result::Result<Index, Arc<Error>>;

impl Weights {
    /// Opens `model.safetensors` in `dir`, or the shards that `model.safetensors.index.json` lists.
    pub fn open_folder(dir: &Path) -> Result<Weights> {
        folder::open(dir)
    }

    /// Whether `dir` holds what [`Weights::open_folder`] looks for.
    pub fn is_folder(dir: &Path) -> bool {
        dir.join(folder::WHOLE).exists() || dir.join(folder::SHARDS).exists()
    }

    /// Whether there is such a tensor. False if the weights cannot be read; [`Weights::tensor`] says why.
    pub fn has(&self, name: &str) -> bool {
        self.stored(name).is_ok()
    }

    /// The shape that `name` is stored in.
    #[cfg(test)]
    pub fn shape(&self, name: &str) -> Result<Vec<usize>> {
        Ok(self.stored(name)?.shape.clone())
    }

    /// Reads `name`, which must have this shape and only finite values.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor { shape: shape.to_vec(), data: self.read(name, shape, Stored::read)? })
    }

    /// Some rows of the matrix `name`, one after another. The rest of it is not read.
    pub fn rows(&self, name: &str, shape: [usize; 2], rows: &[u32]) -> Result<Vec<f32>> {
        self.read(name, &shape, |stored| stored.read_rows(rows))
    }

    fn read(
        &self,
        name: &str,
        shape: &[usize],
        read: impl FnOnce(&Stored) -> std::result::Result<Vec<f32>, TensorFault>,
    ) -> Result<Vec<f32>> {
        let stored = self.stored(name)?;
        let fault = |why: &str| stored.file.fault(format_args!("tensor `{name}` {why}"));
        if stored.shape != shape {
            return Err(fault(&format!(
                "has shape {:?} where the configuration implies {shape:?}; they are not of the same model",
                stored.shape
            )));
        }
        let data = read(stored).map_err(|why| fault(&why.to_string()).caused_by(why))?;
        if !data.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Err(fault("holds NaN or infinity; fetch the model again"));
        }
        Ok(data)
    }

    /// 32 hex digits that change when a file is replaced or rewritten, or moved if it is outside the cache.
    /// No tensor is read for them.
    pub fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    fn stored(&self, name: &str) -> Result<&Stored> {
        let index = match &self.contents {
            Contents::Listed(index) => index,
            Contents::Packed(unpacked) => {
                unpacked.as_ref().map_err(|error| error.kind().error(error).caused_by(Arc::clone(error)))?
            }
        };
        index.get(name).ok_or_else(|| {
            ErrorKind::Model.error(format_args!("{}: tensor `{name}` is missing", self.path.display()))
        })
    }
}

impl std::fmt::Debug for Weights {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Weights").field("path", &self.path).finish_non_exhaustive()
    }
}

/// The length of one of a model's files. Fails if it is unreadable, or a Git LFS pointer.
pub(crate) fn file_size(path: &Path) -> Result<u64> {
    Ok(file::ModelFile::open(path)?.len)
}

/// One of the text files beside a model's weights.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    const LIMIT: u64 = 256 << 20;
    let file = file::ModelFile::open(path)?;
    if file.len > LIMIT {
        return Err(file.fault(format_args!("it is over the limit of {} MiB for text", LIMIT >> 20)));
    }
    let mut bytes = vec![0; file.len as usize];
    file.read_at(0, &mut bytes).map_err(|cause| file.fault(cause))?;
    text::decode(&bytes).context(ErrorKind::Model, path.display())
}

/// One of the JSON files beside a model's weights.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?)
        .context(ErrorKind::Model, format_args!("{} is not the JSON it should be", path.display()))
}
