//! Models by name, from the Hugging Face hub or a mirror of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::download::{Downloader, STALL};
use super::{Shelf, Store, entry};
use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::report::Report;

/// The default model.
pub(crate) const PARAKEET: &str = "nvidia/parakeet-tdt-0.6b-v3";
/// A small English model, which stands in where the hub refuses the default.
pub(crate) const WAV2VEC2: &str = "facebook/wav2vec2-base-960h";
/// The default language model, with which SemIf's published figures were made.
pub(crate) const QWEN: &str = "Qwen/Qwen3.5-4B";

/// The commit that a name means when it has no `@revision`.
struct Pin {
    repository: &'static str,
    commit: &'static str,
    /// The files that are fetched, each with its sha256.
    files: &'static [(&'static str, &'static str)],
}

const PINS: [Pin; 3] = [
    // These hashes are second-hand: several other projects' manifests of this commit agree on them.
    Pin {
        repository: QWEN,
        commit: "851bf6e806efd8d0a36b00ddf55e13ccb7b8cd0a",
        files: &[
            ("config.json", "ddc63e1c717afa86c865bb5e01313d89d72bb53b97ad4a8a03ba8510c0621670"),
            ("chat_template.jinja", "a4aee8afcf2e0711942cf848899be66016f8d14a889ff9ede07bca099c28f715"),
            ("tokenizer.json", "5f9e4d4901a92b997e463c1f46055088b6cca5ca61a6522d1b9f64c4bb81cb42"),
            ("tokenizer_config.json", "316230d6a809701f4db5ea8f8fc862bc3a6f3229c937c174e674ff3ca0a64ac8"),
            (SHARD_INDEX, "cf3f798ee02ba45f9622aa8892a47369ab667d0afbf154ee7c2212de42e6302d"),
            (
                "model.safetensors-00001-of-00002.safetensors",
                "26a93f066e1916adb13453dae5a0c707c0fbc71299ed98779571a907b8e74c61",
            ),
            (
                "model.safetensors-00002-of-00002.safetensors",
                "cb544bd9bfae93dc59b0f22b292f5933573854a7f9b97835c67060d7d910e188",
            ),
        ],
    },
    Pin {
        repository: PARAKEET,
        commit: "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
        files: &[
            ("config.json", "e747b85e1bdfd300c8b8ac63bac8dd5221f8fe9bc275b48d06c735fcd6971b6e"),
            ("generation_config.json", "b141de6ec6d7f982ece13f98f604e3fe1807ea9c0e839185d0ab7064604209d0"),
            ("processor_config.json", "8346a93a3b987fa1dec57a78f045cd0817d21786589a5a096b41a57a446fd1d7"),
            ("tokenizer.json", "bd321b096832a3f270bd3b2a88823957920f1a5c5ada71114a26ea729d0cbe91"),
            ("tokenizer_config.json", "0b2fe0037599ee335f0b972fa682bf0ece74e4ccfec755cb7daa3405d3d3e874"),
            ("model.safetensors", "3a2026366188c8c68598edbbff92f8d11590a08e0ae2e6775544e7b07d6a5e11"),
        ],
    },
    Pin {
        repository: WAV2VEC2,
        commit: "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
        files: &[
            ("config.json", "d3ec255c063d9f95057b553b19c20135b259875834a4fe9deb218a6be25b4cf3"),
            ("preprocessor_config.json", "b225d617c025463b9e157e06afea8b90dc7078fc70b013c533328423e0486b4a"),
            ("tokenizer_config.json", "dc790594f5bc351a4311c6624f40acd95850d4aaf2a5cb3c656c9b610720b608"),
            ("vocab.json", "19727f8944fe6459fc3f240ae2c198395b740f6a029bd23e06656266b83bcf64"),
            ("model.safetensors", "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a"),
        ],
    },
];

/// What accompanies safetensors weights, where the repository has it.
const BESIDE_SAFETENSORS: [&str; 9] = [
    "config.json",
    "added_tokens.json",
    "chat_template.jinja",
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
];
/// A model that was fetched by the hub's list records its commit in the name of an empty file, after this prefix.
const COMMIT: &str = ".commit-";
const SHARD_INDEX: &str = "model.safetensors.index.json";
/// The stock ONNX layout: a transducer's two graphs or a CTC model's one, each perhaps with external weights.
const STOCK_ONNX: [&str; 8] = [
    "config.json",
    "vocab.txt",
    "decoder_joint-model.onnx",
    "decoder_joint-model.onnx.data",
    "encoder-model.onnx",
    "encoder-model.onnx.data",
    "model.onnx",
    "model.onnx.data",
];

/// Where models come from.
#[derive(Clone)]
pub(super) struct Hub {
    pub endpoint: String,
    pub client: Downloader,
    pub offline: bool,
}

/// The hub's description of one commit.
#[derive(Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
    /// Only large files have a sha256.
    lfs: Option<Lfs>,
}

#[derive(Deserialize)]
struct Lfs {
    sha256: Option<String>,
}

/// `owner/name[@revision]`, checked.
#[derive(Debug, PartialEq)]
struct Name<'a> {
    repository: &'a str,
    revision: Option<&'a str>,
}

impl Store {
    /// The folder, or the `.nemo` file, of the model `owner/name[@revision]`, fetched if it is not cached.
    ///
    /// A cached branch is never looked up again: name a commit to get a newer one.
    pub fn model(&self, name: &str) -> Result<PathBuf> {
        let name = Name::parse(name)?;
        let entry = self.entry(Shelf::Model, &name.key());
        Ok(archive_or(
            entry.get_or_make(self.report(), |folder| self.hub.fetch(&name, folder, self.report()))?,
        ))
    }

    /// What [`Store::model`] would give, if it would need no request.
    pub fn cached_model(&self, name: &str) -> Option<PathBuf> {
        self.entry(Shelf::Model, &Name::parse(name).ok()?.key()).get().map(archive_or)
    }

    /// The commit of the cached model `name`.
    pub fn commit(&self, name: &str) -> Option<String> {
        if let Some(pin) = Name::parse(name).ok()?.pin() {
            return Some(pin.commit.to_owned());
        }
        let mut files = fs::read_dir(self.cached_model(name)?).ok()?.flatten();
        files.find_map(|file| Some(file.file_name().to_str()?.strip_prefix(COMMIT)?.to_owned()))
    }
}

impl Hub {
    /// Reads the variables that the hub's own clients read.
    pub fn from_environment() -> Self {
        let var =
            |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|v| !v.is_empty());
        let stall = var("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
        let stall = stall.map_or(STALL, |seconds| Duration::from_secs(seconds.max(1).into()));
        let endpoint = var("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        Self {
            client: Downloader::new(var("HF_TOKEN"), stall),
            offline: var("HF_HUB_OFFLINE")
                .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "true" | "yes")),
            ..Self::at(&endpoint)
        }
    }

    pub fn at(endpoint: &str) -> Self {
        Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            client: Downloader::default(),
            offline: false,
        }
    }

    fn fetch(&self, name: &Name, folder: &Path, report: &dyn Report) -> Result<()> {
        let repository = name.repository;
        if self.offline {
            return Err(ErrorKind::Network.error(format_args!(
                "{repository} is not in the cache and HF_HUB_OFFLINE is set: unset it and run `transcribe pull`"
            )));
        }
        let fetched = match name.pin() {
            Some(Pin { commit, files, .. }) => files.iter().try_for_each(|&(file, sha256)| {
                let url = self.url(repository, commit, file);
                self.client.download(&url, &folder.join(file), Some(sha256), report)
            }),
            None => self.fetch_listed(name, folder, report),
        };
        fetched.map_err(|error| match error.kind() {
            ErrorKind::Refused => ErrorKind::Refused.error(format_args!(
                "the hub refused {repository} ({error}): check the name, and set HF_TOKEN if it is private or gated"
            )).caused_by(error),
            _ => error,
        })
    }

    fn fetch_listed(&self, name: &Name, folder: &Path, report: &dyn Report) -> Result<()> {
        let (repository, revision) = (name.repository, name.revision.unwrap_or("main").replace('/', "%2F"));
        let url = format!("{}/api/models/{repository}/revision/{revision}?blobs=true", self.endpoint);
        let garbled =
            format!("the hub's answer about {repository} is not a list of files (check HF_ENDPOINT)");
        let listing: Listing =
            serde_json::from_slice(&self.client.bytes(&url)?).context(ErrorKind::Network, &garbled)?;
        if !is_plain(&listing.sha) {
            return Err(ErrorKind::Network.error(garbled));
        }
        // The branch may have moved since an earlier try, and files of two commits must not mix.
        let marker = folder.join(format!("{COMMIT}{}", listing.sha));
        if !marker.exists() {
            entry::remove(folder)?;
            fs::create_dir(folder).and_then(|()| fs::write(&marker, "")).map_err(cannot_write(&marker))?;
        }
        let fetch = |file: &str| {
            let sibling = listing.siblings.iter().find(|sibling| sibling.rfilename == file);
            let sha256 = sibling.and_then(|sibling| sibling.lfs.as_ref()?.sha256.as_deref());
            self.client.download(
                &self.url(repository, &listing.sha, file),
                &folder.join(file),
                sha256,
                report,
            )
        };
        let files: Vec<_> = listing.siblings.iter().map(|sibling| &*sibling.rfilename).collect();
        let wanted = choose(repository, &files)?;
        wanted.iter().try_for_each(|file| fetch(file))?;
        if wanted.contains(&SHARD_INDEX) {
            shards(repository, &folder.join(SHARD_INDEX))?.iter().try_for_each(|shard| fetch(shard))?;
        }
        Ok(())
    }

    fn url(&self, repository: &str, commit: &str, file: &str) -> String {
        format!("{}/{repository}/resolve/{commit}/{file}", self.endpoint)
    }
}

impl<'a> Name<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let (repository, revision) = text.split_once('@').map_or((text, None), |(name, at)| (name, Some(at)));
        let good = repository.split_once('/').is_some_and(|(owner, name)| is_plain(owner) && is_plain(name))
            && revision.is_none_or(|revision| revision.split('/').all(is_plain));
        if !good {
            return Err(ErrorKind::Setting.error(format_args!(
                "the model `{text}` is neither an existing path nor a hub name such as {PARAKEET}"
            )));
        }
        Ok(Self { repository, revision })
    }

    fn pin(&self) -> Option<&'static Pin> {
        // The hub ignores the case of names.
        PINS.iter().find(|pin| {
            pin.repository.eq_ignore_ascii_case(self.repository)
                && self.revision.is_none_or(|at| at == pin.commit)
        })
    }

    fn key(&self) -> String {
        match self.pin() {
            Some(pin) => format!("{}@{}", pin.repository, pin.commit),
            None => format!("{}@{}", self.repository, self.revision.unwrap_or("main")),
        }
    }
}

/// Whether `part` is safe, as it stands, as one component of both a URL and a path.
fn is_plain(part: &str) -> bool {
    (1..=200).contains(&part.len())
        && !part.starts_with('.')
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
}

/// The files of the best layout that a repository offers: safetensors, then `.nemo`, then stock ONNX.
fn choose<'a>(repository: &str, files: &[&'a str]) -> Result<Vec<&'a str>> {
    let has = |file: &str| files.contains(&file);
    if let Some(weights) = ["model.safetensors", SHARD_INDEX].into_iter().find(|file| has(file))
        && has("config.json")
    {
        return Ok(BESIDE_SAFETENSORS.into_iter().filter(|file| has(file)).chain([weights]).collect());
    }
    let archives: Vec<_> =
        files.iter().copied().filter(|file| file.ends_with(".nemo") && is_plain(file)).collect();
    let namesake = format!("{}.nemo", repository.rsplit('/').next().unwrap_or(repository));
    match (archives.iter().find(|archive| archive.eq_ignore_ascii_case(&namesake)), &archives[..]) {
        (Some(&archive), _) | (None, &[archive]) => Ok(vec![archive]),
        (None, [_, _, ..]) => Err(ErrorKind::Model.error(format_args!(
            "{repository} holds several archives ({}): download one and give its path to --model",
            archives.join(", ")
        ))),
        _ if has("vocab.txt") && (has("encoder-model.onnx") || has("model.onnx")) => {
            Ok(STOCK_ONNX.into_iter().filter(|file| has(file)).collect())
        }
        _ => Err(ErrorKind::Model.error(format_args!(
            "{repository} holds no model in a form that can be loaded: safetensors with config.json, \
             a .nemo archive, or ONNX graphs with vocab.txt"
        ))),
    }
}

/// The weight files that a shard index names.
fn shards(repository: &str, index: &Path) -> Result<std::collections::BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: std::collections::BTreeMap<String, String>,
    }
    let what = format!("cannot read {SHARD_INDEX} of {repository}");
    let index = fs::read(index).context(ErrorKind::Storage, &what)?;
    let index: Index = serde_json::from_slice(&index).context(ErrorKind::Model, &what)?;
    match index.weight_map.values().find(|shard| !is_plain(shard)) {
        Some(shard) => Err(ErrorKind::Model.error(format_args!("{what}: `{shard}` is not a file name"))),
        None => Ok(index.weight_map.into_values().collect()),
    }
}

/// The `.nemo` archive in `folder` if it has one, else the folder.
fn archive_or(folder: PathBuf) -> PathBuf {
    let mut files = fs::read_dir(&folder).into_iter().flatten().flatten().map(|child| child.path());
    files.find(|file| file.extension().is_some_and(|extension| extension == "nemo")).unwrap_or(folder)
}
