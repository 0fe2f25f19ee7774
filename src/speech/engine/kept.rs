//! Encoder outputs on disk, so that a benchmark can try another decoder in seconds.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::atomic;
use crate::digest::Key;
use crate::error::{Result, cannot_write};
use crate::resident;
use crate::speech::model::{Encoded, Network, Wanted};

/// A folder with a file for each window: its number of frames, then what the decoder reads, all as `f32`.
pub(super) struct KeptEncodings {
    folder: PathBuf,
    /// Names the weights.
    model: String,
}

impl KeptEncodings {
    pub fn new(folder: &Path, model: &str) -> Self {
        Self { folder: folder.to_owned(), model: model.to_owned() }
    }

    /// As [`Network::encode`], which it calls for each window that is new. `precision` names the network's.
    pub fn encode(&self, network: &dyn Network, precision: &str, windows: &[&[f32]]) -> Result<Vec<Encoded>> {
        let mut encoded = Vec::with_capacity(windows.len());
        for &window in windows {
            let key = Key::default().with(resident::FORMAT.to_string()).with(&self.model).with(precision);
            let path = self.folder.join(key.with(bytemuck::cast_slice(window)).finish());
            match read(&path) {
                Some(kept) => encoded.push(kept),
                None => {
                    let new = network.encode(&[window], Wanted::Head)?;
                    new.iter().try_for_each(|new| write(&path, new))?;
                    encoded.extend(new);
                }
            }
        }
        Ok(encoded)
    }
}

fn read(path: &Path) -> Option<Encoded> {
    let bytes = fs::read(path).ok()?;
    let mut values = bytes.as_chunks().0.iter().map(|&value| f32::from_ne_bytes(value));
    Some(Encoded { frames: values.next()? as usize, hidden: Vec::new(), head: values.collect() })
}

fn write(path: &Path, encoded: &Encoded) -> Result<()> {
    let values = [&[encoded.frames as f32], &encoded.head[..]].concat();
    atomic::replace(path, |file| file.write_all(bytemuck::cast_slice(&values))).map_err(cannot_write(path))
}
