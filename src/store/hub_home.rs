//! What Hugging Face's own tools keep on this machine: a token, and models. Their folders are only ever read.
//!
//! A repository's folder holds `refs/REVISION`, a text that names a commit, and `snapshots/COMMIT/FILE`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};

use super::download::{beside, sha256_of};
use super::manifest::SMALL;
use crate::error::{Result, cannot_write};

/// Where those tools keep things, by the variables that they read.
#[derive(Debug, PartialEq)]
pub(super) struct HubHome {
    pub token_file: PathBuf,
    pub models: PathBuf,
}

/// The files that were fetched of one repository.
pub(super) struct Held(PathBuf);

impl HubHome {
    /// `variable` gives the value of one that is set, and `user` is the user's home folder.
    pub fn locate(variable: impl Fn(&str) -> Option<String>, user: &Path) -> Self {
        // Service files and `.env` files expand neither `~` nor `$NAME`, so those tools do.
        let path = |name: &str| {
            let value = variable(name)?;
            Some(PathBuf::from(&*shellexpand::full_with_context_no_errors(
                &value,
                || user.to_str(),
                &variable,
            )))
        };
        let caches = || path("XDG_CACHE_HOME").unwrap_or_else(|| user.join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches().join("huggingface"));
        let models = path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE"));
        Self {
            token_file: path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token")),
            models: models.unwrap_or_else(|| home.join("hub")),
        }
    }

    /// The token that logging in saved.
    pub fn token(&self) -> Option<String> {
        let token = fs::read_to_string(&self.token_file).ok()?.trim().to_owned();
        (!token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())).then_some(token)
    }
}

impl Held {
    /// `None` if `models` holds nothing of `repository`, in whatever case it is spelled.
    pub fn find(models: &Path, repository: &str) -> Option<Self> {
        let name = format!("models--{}", repository.replace('/', "--"));
        children(models)
            .find(|path| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(&name)))
            .map(Self)
    }

    /// The commit that `revision` last meant here, and the names of its files that are held.
    pub fn snapshot(&self, revision: &str) -> (String, Vec<String>) {
        let named = fs::read_to_string(self.0.join("refs").join(revision));
        let commit = named.as_deref().unwrap_or(revision).trim().to_owned();
        let files = children(&self.0.join("snapshots").join(&commit)).filter(|file| file.is_file());
        (commit, files.filter_map(|file| Some(file.file_name()?.to_str()?.to_owned())).collect())
    }

    /// Gives `dest` the contents of `file` of `commit` for good, and says whether a sound one was held. With a
    /// `sha256`, any commit's that has it will do.
    pub fn adopt(&self, commit: &str, file: &str, sha256: Option<&str>, dest: &Path) -> Result<bool> {
        let real = |snapshot: PathBuf| snapshot.join(file).canonicalize().ok().filter(|path| path.is_file());
        let snapshots = self.0.join("snapshots");
        let versions: BTreeSet<_> = match sha256 {
            Some(_) => children(&snapshots).filter_map(real).collect(),
            None => real(snapshots.join(commit)).into_iter().collect(),
        };
        for source in versions {
            // Where there are symbolic links, a file is stored under its digest.
            let name = source.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            let is_sound = has_digest(&source, sha256.unwrap_or(name));
            if is_sound.unwrap_or(sha256.is_none()) {
                // A link shares our damage with the original, so a repair must be able to tell.
                let may_link = is_sound.is_some() && source.metadata().is_ok_and(|it| it.len() > SMALL);
                return take(&source, dest, may_link).map(|()| true).map_err(cannot_write(dest));
            }
        }
        Ok(false)
    }
}

/// The hub knows a large file by its sha256, and any other by git's name for it. `None` if `digest` is neither.
fn has_digest(path: &Path, digest: &str) -> Option<bool> {
    let found = match hex::decode(digest).ok()?.len() {
        32 => sha256_of(path),
        20 => git_name_of(path),
        _ => return None,
    };
    Some(found.is_ok_and(|found| found.eq_ignore_ascii_case(digest)))
}

/// The SHA-1 of a file as a blob of git's, in hex.
fn git_name_of(path: &Path) -> io::Result<String> {
    let (content, mut sha1) = (fs::read(path)?, Context::new(&SHA1_FOR_LEGACY_USE_ONLY));
    sha1.update(format!("blob {}\0", content.len()).as_bytes());
    sha1.update(&content);
    Ok(hex::encode(sha1.finish()))
}

/// Makes `dest` a hard link to `source` if it may and can, else a copy.
fn take(source: &Path, dest: &Path, may_link: bool) -> io::Result<()> {
    let part = beside(dest, "part");
    let _ = fs::remove_file(&part);
    let _ = fs::remove_file(dest);
    if may_link && fs::hard_link(source, dest).is_ok() {
        return Ok(());
    }
    io::copy(&mut File::open(source)?, &mut File::create(&part)?)?;
    fs::rename(&part, dest)
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variable_overrules_the_more_general_ones() {
        type Case = (&'static [(&'static str, &'static str)], &'static str, &'static str);
        let cases: [Case; 6] = [
            (&[], "/me/.cache/huggingface/token", "/me/.cache/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/x")], "/x/huggingface/token", "/x/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/x"), ("HF_HOME", "~/hf")], "/me/hf/token", "/me/hf/hub"),
            (&[("HF_HOME", "${DISK}/hf"), ("DISK", "/d"), ("HF_TOKEN_PATH", "/t")], "/t", "/d/hf/hub"),
            (&[("HF_HOME", "/hf"), ("HUGGINGFACE_HUB_CACHE", "/old")], "/hf/token", "/old"),
            (
                &[("HF_HOME", "/hf"), ("HUGGINGFACE_HUB_CACHE", "/old"), ("HF_HUB_CACHE", "/new")],
                "/hf/token",
                "/new",
            ),
        ];
        for (variables, token_file, models) in cases {
            let variable = |name: &str| Some(variables.iter().find(|(own, _)| *own == name)?.1.to_owned());
            let expected = HubHome { token_file: token_file.into(), models: models.into() };
            assert_eq!(HubHome::locate(variable, Path::new("/me")), expected);
        }
    }
}
