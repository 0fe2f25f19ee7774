//! A Parakeet as its publisher saved it: a `transformers` folder or a `.nemo` archive.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use super::config::Config;
use super::config_file::ConfigFile;
use super::nemo;
use super::vocabulary::Vocabulary;
use crate::digest::Key;
use crate::error::{ErrorKind, Result};
use crate::weights::{Archive, Weights};

/// What is read from a `transformers` folder beside the weights.
const TEXT_FILES: [&str; 4] =
    ["config.json", "processor_config.json", "preprocessor_config.json", "tokenizer.json"];

/// A model of a kind that the graph supports. No weights have been read yet.
#[derive(Debug)]
pub(crate) struct ParakeetFiles {
    pub config: Config,
    pub vocabulary: Vocabulary,
    /// Under the names that `transformers` uses, whatever the file calls them.
    pub weights: Weights,
    /// Changes when any of the files does.
    pub fingerprint: String,
}

impl ParakeetFiles {
    /// Opens a `transformers` folder, a `.nemo` file of any name, or a folder with one `.nemo` file.
    pub fn open(path: &Path) -> Result<ParakeetFiles> {
        if !path.is_dir() {
            return ParakeetFiles::from_archive(path);
        }
        match archives(path).as_slice() {
            // The hub's folder holds both forms.
            _ if Weights::is_folder(path) && path.join("config.json").exists() => {
                ParakeetFiles::from_folder(path)
            }
            [] => ParakeetFiles::from_folder(path),
            [archive] => ParakeetFiles::from_archive(archive),
            several => Err(ErrorKind::Model.error(format_args!(
                "{} holds {} .nemo files; name the one to use",
                path.display(),
                several.len()
            ))),
        }
    }

    fn from_folder(dir: &Path) -> Result<ParakeetFiles> {
        let config = Config::from_folder(dir)?;
        let tokenizer = dir.join("tokenizer.json");
        let vocabulary = Vocabulary::from_tokenizer_json(&tokenizer)?;
        if !vocabulary.fits(config.vocab, config.blank) {
            return Err(ErrorKind::Model.error(format_args!(
                "{}: its {} pieces are not those of a model with {} outputs; use the model's own tokenizer",
                tokenizer.display(),
                vocabulary.len(),
                config.vocab
            )));
        }
        let weights = Weights::open_folder(dir)?;
        let fingerprint = Key::default().with(weights.fingerprint()).with_files(dir, &TEXT_FILES).finish();
        Ok(ParakeetFiles { config, vocabulary, weights, fingerprint })
    }

    fn from_archive(path: &Path) -> Result<ParakeetFiles> {
        let archive = Archive::open(path)?;
        let (config, vocabulary) = nemo::read(&ConfigFile::from_yaml(path.display(), &archive.config)?)?;
        let weights = archive.into_weights(nemo::rename)?;
        Ok(ParakeetFiles { config, vocabulary, fingerprint: weights.fingerprint(), weights })
    }
}

/// The `.nemo` files in `dir`, but for hidden ones such as the `._NAME` that macOS leaves beside a copy.
fn archives(dir: &Path) -> Vec<PathBuf> {
    let entries = dir.read_dir().into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = visible.map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("nemo"))).collect()
}
