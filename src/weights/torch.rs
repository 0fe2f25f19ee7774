//! What `torch.save` writes: a zip of `data.pkl`, which describes the tensors, and `data/KEY` for each storage.

use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::sync::Arc;

use zip::{CompressionMethod, ZipArchive};

use super::file::ModelFile;
use super::layout::{Start, Stored};
use super::{Index, pickle};
use crate::error::{Cause, Result};

/// A thousand tensors take about 150 kB.
const MAX_PICKLE: u64 = 16 << 20;

/// Lists the tensors of the zip that takes up `len` bytes of `file` from `start`.
pub(super) fn list(file: &Arc<ModelFile>, start: u64, len: u64, rename: fn(&str) -> String) -> Result<Index> {
    if !file.has_at(start, b"PK") {
        return Err(file.fault("its weights are damaged or older than PyTorch 1.6; fetch or save it again"));
    }
    let damaged = |cause: Cause| {
        file.fault(format_args!("its weights are damaged ({cause}); fetch it again")).caused_by(cause)
    };
    let mut zip =
        ZipArchive::new(BufReader::new(file.section(start, len))).map_err(|cause| damaged(cause.into()))?;

    // Every entry is in one folder, named after whatever the file was first called.
    let entries: HashMap<String, usize> = (zip.file_names_raw().enumerate())
        .filter_map(|(at, name)| Some((String::from_utf8_lossy(name).split_once('/')?.1.to_owned(), at)))
        .collect();
    let entry = |name: &str| entries.get(name).copied().ok_or_else(|| damaged(format!("no {name}").into()));
    let mut read = |at: usize| {
        let entry = zip.by_index(at).map_err(|cause| damaged(cause.into()))?;
        if entry.size() > MAX_PICKLE {
            return Err(file.fault(format_args!("its pickle is over the limit of {} MiB", MAX_PICKLE >> 20)));
        }
        let mut bytes = Vec::new();
        entry.take(MAX_PICKLE + 1).read_to_end(&mut bytes).map_err(|cause| damaged(cause.into()))?;
        Ok(bytes)
    };
    if entries.get("byteorder").map(|&at| read(at)).transpose()?.is_some_and(|order| order != b"little") {
        return Err(file.fault("its weights are big-endian; save it again on a little-endian machine"));
    }
    let pickle = read(entry("data.pkl")?)?;
    let views = pickle::tensors(&pickle).map_err(|why| file.fault(format_args!("its pickle {why}")))?;

    let mut index = Index::new();
    for (name, view) in views {
        let storage = entry(&format!("data/{}", view.storage))?;
        let storage = zip.by_index_data(storage).map_err(|cause| damaged(cause.into()))?;
        if storage.compression() != CompressionMethod::Stored {
            return Err(file.fault("its weights were zipped again with compression; use the original file"));
        }
        if storage.header_start().saturating_add(storage.size()) > len {
            return Err(damaged(format!("tensor `{name}` lies past their end").into()));
        }
        let stored = Stored {
            file: file.clone(),
            start: Start::AfterZipHeader(start + storage.header_start()),
            bytes: storage.size(),
            element: view.element,
            shape: view.shape,
            offset: view.offset,
            strides: Some(view.strides),
        };
        index.insert(rename(name), stored);
    }
    Ok(index)
}
