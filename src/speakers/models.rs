//! Where the two models' files are.

use std::fs;
use std::path::{Path, PathBuf};

use crate::budget::MIB;
use crate::digest::{Key, bulk_digest};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::store::{PinnedFile, SEGMENTATION, Store, WESPEAKER};

/// The largest file that is read. WeSpeaker's deepest ResNet has 110 MiB.
const LARGEST: u64 = 256 * MIB;

#[derive(Clone)]
pub(crate) struct SpeakerModels {
    /// What the user calls the embedding model.
    pub name: String,
    pub(super) segmentation: PathBuf,
    pub(super) embedding: PathBuf,
    /// A digest of both files.
    pub key: String,
}

impl SpeakerModels {
    /// Those in `folder`, or with none the hub's, which are fetched if they are not cached.
    pub fn find(store: &Store, folder: Option<&Path>) -> Result<Self> {
        let fetch = |PinnedFile { repository, file }| {
            let folder = store.model(repository).map_err(with_advice)?;
            store.check_model(repository).map(|()| folder.join(file))
        };
        let (name, segmentation, embedding) = match folder {
            Some(folder) => {
                let embedding = folder.join("embedding.onnx");
                (embedding.display().to_string(), folder.join("segmentation.onnx"), embedding)
            }
            None => (WESPEAKER.repository.to_owned(), fetch(SEGMENTATION)?, fetch(WESPEAKER)?),
        };
        let key = Key::default().with(digest_of(&segmentation)?).with(digest_of(&embedding)?).finish();
        Ok(Self { name, segmentation, embedding, key })
    }
}

fn with_advice(error: Error) -> Error {
    error.advising("--speaker-models takes a folder that holds segmentation.onnx and embedding.onnx instead")
}

fn digest_of(path: &Path) -> Result<[u8; 32]> {
    let what = format!("cannot read {}, which --speaker-models must hold", path.display());
    let file = fs::metadata(path).context(ErrorKind::Model, &what)?;
    if !file.is_file() || file.len() > LARGEST {
        return Err(
            ErrorKind::Model.error(format_args!("{what}: it is not a file of up to {} MiB", LARGEST / MIB))
        );
    }
    Ok(bulk_digest(&fs::read(path).context(ErrorKind::Model, &what)?))
}
