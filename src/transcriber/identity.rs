//! What stored words depend on, beside the audio.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::{Context, ErrorKind, Result};
use crate::pipeline::Plan;
use crate::recognizer::digest;
use crate::speech::engine::Precision;
use crate::speech::model;

/// Places at which a weights file is read: every 10 MB of Parakeet v3, so a tuned layer cannot lie between two.
const PROBES: u64 = 256;
const PROBE_BYTES: u64 = 256;

/// A name for a model's weights that is the same on every machine, and takes no time to work out.
pub(super) fn weights_key(model: &Path) -> Result<String> {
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

/// Changes with anything on this machine that could change a window's words.
pub(crate) fn settings_key(model: &Path, precision: Precision, plan: &Plan) -> Result<String> {
    let (weights, files) = (weights_key(model)?, model::open(model)?.fingerprint());
    Ok(digest(format!("{} {weights} {files:?} {precision:?} {plan:?}", env!("CARGO_PKG_VERSION"))))
}
