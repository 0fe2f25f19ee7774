//! A `.nemo` file: a tar of a configuration, PyTorch weights and tokenizer files. Older ones are gzipped.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use flate2::read::MultiGzDecoder;

use super::file::{Fingerprint, ModelFile, TRUNCATED};
use super::{Contents, Index, Weights, torch};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::text;

const CONFIG: &str = "model_config.yaml";
const WEIGHTS: &str = "model_weights.ckpt";

const MAX_CONFIG: u64 = 16 << 20;
const MAX_UNPACKED: u64 = 32 << 30;
const MAX_MEMBERS: usize = 1000;

/// An archive whose configuration has been read and whose weights have not.
pub(crate) struct Archive {
    /// The text of `model_config.yaml`.
    pub config: String,
    file: Arc<ModelFile>,
    packing: Packing,
}

enum Packing {
    /// The weights can be read in place, from these bytes of the file.
    Plain {
        start: u64,
        len: u64,
    },
    Gzipped,
}

impl Archive {
    /// Recognises the archive by its content.
    pub fn open(path: &Path) -> Result<Archive> {
        let file = Arc::new(ModelFile::open(path)?);
        if file.has_at(0, b"\x1f\x8b") {
            let config = read_config(&file, find(&file, gunzip(&file).entries(), CONFIG)?)?;
            return Ok(Archive { config, file, packing: Packing::Gzipped });
        }
        if !file.has_at(257, b"ustar") {
            return Err(file.fault("it is not a .nemo archive; name one, or a model's folder"));
        }
        let tar = || tar::Archive::new(file.section(0, file.len));
        let config = read_config(&file, find(&file, tar().entries_with_seek(), CONFIG)?)?;
        let (start, len) = find(&file, tar().entries_with_seek(), WEIGHTS)
            .map(|weights| (weights.raw_file_position(), weights.size()))?;
        if start.saturating_add(len) > file.len {
            return Err(file.fault(format_args!("{WEIGHTS} lies past the end: {TRUNCATED}")));
        }
        Ok(Archive { config, file, packing: Packing::Plain { start, len } })
    }

    /// The weights, each under the name that `rename` gives it.
    ///
    /// A gzipped archive is unpacked to a temporary file when it is first asked about a tensor.
    pub fn into_weights(self, rename: fn(&str) -> String) -> Result<Weights> {
        let Archive { config, file, packing } = self;
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(&file, config.as_bytes());
        let (path, fingerprint) = (file.path.clone(), fingerprint.finish());
        let contents = match packing {
            Packing::Plain { start, len } => Contents::Listed(torch::list(&file, start, len, rename)?),
            Packing::Gzipped => {
                Contents::Packed(LazyLock::new(Box::new(move || unpack(&file, rename).map_err(Arc::new))))
            }
        };
        Ok(Weights { path, fingerprint, contents })
    }
}

fn gunzip(file: &ModelFile) -> tar::Archive<impl Read> {
    let packed = BufReader::with_capacity(1 << 16, file.section(0, file.len));
    tar::Archive::new(MultiGzDecoder::new(packed).take(MAX_UNPACKED))
}

/// The member called `name`, in whichever folder: NeMo writes `./name`, and people repack archives.
fn find<'a, R: Read>(
    file: &ModelFile,
    members: io::Result<tar::Entries<'a, R>>,
    name: &str,
) -> Result<tar::Entry<'a, R>> {
    for member in members.map_err(|cause| damaged(file, cause))?.take(MAX_MEMBERS) {
        let member = member.map_err(|cause| damaged(file, cause))?;
        if member.path_bytes().rsplit(|&byte| byte == b'/').next() == Some(name.as_bytes()) {
            return Ok(member);
        }
    }
    Err(file.fault(format_args!("it holds no {name}, so it is truncated or not a .nemo; fetch it again")))
}

fn damaged(file: &ModelFile, cause: io::Error) -> Error {
    // The tar reader quotes the bytes that it could not understand.
    let said: String = cause.to_string().chars().filter(|c| !c.is_control()).take(100).collect();
    file.fault(format_args!("the archive is damaged or truncated ({said}); fetch it again")).caused_by(cause)
}

fn read_config(file: &ModelFile, mut member: tar::Entry<impl Read>) -> Result<String> {
    if member.size() > MAX_CONFIG {
        return Err(file.fault(format_args!("{CONFIG} is over the limit of {} MiB", MAX_CONFIG >> 20)));
    }
    let mut bytes = vec![0; member.size() as usize];
    member.read_exact(&mut bytes).map_err(|cause| damaged(file, cause))?;
    text::decode(&bytes).context(ErrorKind::Model, format_args!("{}: {CONFIG}", file.path.display()))
}

/// Copies the weights to a file with no name, which is gone once it is closed.
fn unpack(file: &ModelFile, rename: fn(&str) -> String) -> Result<Index> {
    let unwritable = format!(
        "cannot unpack {} in {} (TMPDIR chooses the folder)",
        file.path.display(),
        std::env::temp_dir().display()
    );
    let mut tar = gunzip(file);
    let mut member = find(file, tar.entries(), WEIGHTS)?;
    let len = member.size();
    if len > MAX_UNPACKED {
        return Err(file.fault(format_args!("{WEIGHTS} is over the limit of {} GiB", MAX_UNPACKED >> 30)));
    }
    let mut unpacked = tempfile::tempfile().context(ErrorKind::Storage, &unwritable)?;
    let mut buffer = vec![0; 1 << 20];
    for done in (0..len).step_by(buffer.len()) {
        let chunk = &mut buffer[..(len - done).min(1 << 20) as usize];
        member.read_exact(chunk).map_err(|cause| damaged(file, cause))?;
        unpacked.write_all(chunk).context(ErrorKind::Storage, &unwritable)?;
    }
    // gzip's checksum comes last, and is checked only if it is reached.
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(|cause| damaged(file, cause))?;
    torch::list(&Arc::new(ModelFile { path: file.path.clone(), file: unpacked, len }), 0, len, rename)
}
