//! What a window's words depend on beside the window: the model, its precision and this program's version.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::digest::{Key, digest};
use crate::error::{Context, ErrorKind, Result};
use crate::resident;
use crate::speech::engine::Precision;
use crate::speech::model::Model;

/// Places at which a weights file is read: every 10 MB of Parakeet v3, so a tuned layer cannot lie between two.
const PROBES: u64 = 256;
const PROBE_BYTES: u64 = 256;

/// Raise it with any change that gives the same window other words, other than a change to the graphs, which
/// raises [`resident::FORMAT`]. Checkpoints are then redone, and older workers get none of this server's slices.
const DECODING: u32 = 2;

pub(crate) struct ModelKey {
    /// The same on every machine that has these weights. Servers and workers meet by it.
    pub weights: String,
    /// Changes with the model's files, the precision that was asked for and [`version`]. Checkpoints are filed under
    /// it. The device is left out, so that a job that moves keeps its finished slices.
    pub local: String,
}

impl ModelKey {
    pub(super) fn of(model: &dyn Model, path: &Path, precision: Precision) -> Result<Self> {
        let weights = weights_key(path)?;
        let local =
            Key::default().with(version()).with(&weights).with(model.fingerprint().unwrap_or_default());
        Ok(Self { local: local.with(precision.key()).finish(), weights })
    }
}

/// Programs that agree in this give the same words for the same window and weights.
pub(crate) fn version() -> String {
    format!("{}+{}.{DECODING}", env!("CARGO_PKG_VERSION"), resident::FORMAT)
}

/// A name for a model's weights that is the same on every machine, and takes no time to work out.
fn weights_key(model: &Path) -> Result<String> {
    let probe = || -> io::Result<String> {
        let mut digests = Vec::new();
        for path in weight_files(model)? {
            let mut file = File::open(path)?;
            let size = file.metadata()?.len();
            let mut bytes = size.to_le_bytes().to_vec();
            for index in 0..PROBES {
                file.seek(SeekFrom::Start(size / PROBES * index))?;
                (&file).take(PROBE_BYTES).read_to_end(&mut bytes)?;
            }
            digests.push(digest(bytes));
        }
        digests.sort();
        Ok(digest(digests.concat()))
    };
    probe().context(ErrorKind::Model, format_args!("cannot read {}", model.display()))
}

/// The files that are loaded. A folder may hold the same model in other forms too, which another copy lacks.
fn weight_files(model: &Path) -> io::Result<Vec<PathBuf>> {
    if !model.is_dir() {
        return Ok(vec![model.to_owned()]);
    }
    let files = fs::read_dir(model)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let with = |endings: &[&str]| {
        let is_one =
            |path: &&PathBuf| endings.iter().any(|&ending| path.extension() == Some(ending.as_ref()));
        Some(files.iter().filter(is_one).cloned().collect()).filter(|found: &Vec<_>| !found.is_empty())
    };
    Ok(with(&["safetensors"])
        .or_else(|| with(&["onnx", "data"]))
        .or_else(|| with(&["nemo"]))
        .unwrap_or_default())
}
