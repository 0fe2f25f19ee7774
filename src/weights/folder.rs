//! A folder of safetensors, as `transformers` saves it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::file::{Fingerprint, ModelFile, TRUNCATED};
use super::layout::{Element, Start, Stored};
use super::{Contents, Index, Weights, read_json};
use crate::error::{ErrorKind, Result};

pub(super) const WHOLE: &str = "model.safetensors";
pub(super) const SHARDS: &str = "model.safetensors.index.json";

/// The format's own limit on its header.
const MAX_HEADER: u64 = 100_000_000;

#[derive(Deserialize)]
struct Shards {
    /// The file that holds each tensor.
    weight_map: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

pub(super) fn open(dir: &Path) -> Result<Weights> {
    let (path, names) = if dir.join(WHOLE).exists() {
        (dir.join(WHOLE), BTreeSet::from([WHOLE.to_owned()]))
    } else if dir.join(SHARDS).exists() {
        (dir.join(SHARDS), read_json::<Shards>(&dir.join(SHARDS))?.weight_map.into_values().collect())
    } else {
        let cure = match dir.join("pytorch_model.bin").exists() {
            true => "convert its pytorch_model.bin to safetensors",
            false => "name the folder that holds the model's weights",
        };
        return Err(ErrorKind::Model.error(format_args!("{} has no {WHOLE}; {cure}", dir.display())));
    };
    let mut index = Index::new();
    let mut fingerprint = Fingerprint::default();
    for name in names {
        if Path::new(&name).file_name() != Some(name.as_ref()) {
            let why = format!("{}: the shard {name:?} is not a file in that folder", path.display());
            return Err(ErrorKind::Model.error(why));
        }
        let file = Arc::new(ModelFile::open(&dir.join(name))?);
        let header = header(&file)?;
        fingerprint.add(&file, &header);
        list(&file, &header, &mut index)?;
    }
    Ok(Weights { path, fingerprint: fingerprint.finish(), contents: Contents::Listed(index) })
}

/// A file is the header's length in 8 bytes, the header as a JSON object, then the tensors' bytes.
fn header(file: &ModelFile) -> Result<Vec<u8>> {
    let mut length = [0; 8];
    file.read_at(0, &mut length).map_err(|cause| file.unreadable(cause))?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER || !file.has_at(8, b"{") {
        return Err(file.fault("it is not a safetensors file; fetch it again"));
    }
    let mut header = vec![0; length as usize];
    file.read_at(8, &mut header).map_err(|cause| file.unreadable(cause))?;
    Ok(header)
}

fn list(file: &Arc<ModelFile>, header: &[u8], index: &mut Index) -> Result<()> {
    let damaged = |cause: serde_json::Error| {
        file.fault(format_args!("its header is damaged ({cause}); fetch it again")).caused_by(cause)
    };
    let mut entries: serde_json::Map<_, _> = serde_json::from_slice(header).map_err(damaged)?;
    entries.remove("__metadata__");
    let data = 8 + header.len() as u64;
    for (name, entry) in entries {
        let Entry { dtype, shape, data_offsets: [begin, end] } =
            Entry::deserialize(entry).map_err(damaged)?;
        if data.saturating_add(begin.max(end)) > file.len {
            return Err(file.fault(format_args!("tensor `{name}` lies past the end: {TRUNCATED}")));
        }
        let element = match dtype.as_str() {
            "F32" => Element::F32,
            "F16" => Element::F16,
            "BF16" => Element::Bf16,
            _ => Element::Other(dtype),
        };
        let (start, bytes) = (Start::At(data + begin), end.saturating_sub(begin));
        let stored = Stored { file: file.clone(), start, bytes, element, shape, offset: 0, strides: None };
        index.insert(name, stored);
    }
    Ok(())
}
