//! A folder that holds, or is to hold, a manifest's files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::manifest::Manifest;
use crate::atomic;
use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::report::Report;
use crate::store::{download, sha256_of};
use crate::text;

/// Where the checksums that the manifest lacks are kept once known.
const RECORD: &str = "checksums.json";
const RECORD_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    sha256: BTreeMap<String, String>,
}

/// How one of the manifest's files stands, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    /// It is there, and has its checksum if one is known.
    Ready,
    /// It is absent, and has an address.
    NotFetched,
    /// It is absent, and has no address.
    NoAddress,
    /// It is there with another checksum.
    Differs,
}

pub(crate) struct Folder<'a> {
    root: &'a Path,
    manifest: &'a Manifest,
    record: Record,
}

impl<'a> Folder<'a> {
    /// `root` need not exist.
    pub fn open(root: &'a Path, manifest: &'a Manifest) -> Result<Self> {
        if root.is_file() {
            return Err(ErrorKind::Input.error(format!("{} is a file; name a folder", root.display())));
        }
        let path = root.join(RECORD);
        let mut record = Record { version: RECORD_VERSION, sha256: BTreeMap::new() };
        if path.exists() {
            let read = serde_json::from_str::<Record>(&text::read(&path, 64)?).ok();
            record = read.filter(|read| read.version == RECORD_VERSION).ok_or_else(|| {
                ErrorKind::Input
                    .error(format!("{} is damaged or of another version; delete it", path.display()))
            })?;
        }
        Ok(Self { root, manifest, record })
    }

    fn expected(&self, name: &str) -> Option<&str> {
        self.manifest.files[name].sha256.as_ref().or(self.record.sha256.get(name)).map(String::as_str)
    }

    /// `name` is a key of the manifest's files.
    pub fn state(&self, name: &str) -> State {
        let path = self.root.join(name);
        let intact = |expected: &str| sha256_of(&path).is_ok_and(|sum| sum.eq_ignore_ascii_case(expected));
        match (path.is_file(), &self.manifest.files[name].url) {
            (true, _) if self.expected(name).is_none_or(intact) => State::Ready,
            (true, _) => State::Differs,
            (false, Some(_)) => State::NotFetched,
            (false, None) => State::NoAddress,
        }
    }

    /// Downloads every absent file that has an address, and records the checksums that were unknown. A file
    /// that fails does not stop the others, and one that is there is never replaced.
    pub fn fetch(&mut self, report: &dyn Report) -> Result<()> {
        let mut failures = Vec::new();
        for (name, file) in &self.manifest.files {
            if let Some(Err(error)) = file.url.as_ref().map(|url| self.fetch_one(name, url, report)) {
                report.warning(&format!("{name}: {error}"));
                failures.push(error);
            }
        }
        let summary = format!("{} of the files could not be fetched", failures.len());
        match failures.into_iter().next() {
            None => Ok(()),
            Some(first) => Err(first.kind().error(summary).caused_by(first)),
        }
    }

    fn fetch_one(&mut self, name: &str, url: &str, report: &dyn Report) -> Result<()> {
        let path = self.root.join(name);
        let state = self.state(name);
        if state == State::Differs {
            return Err(
                ErrorKind::Input.error("the file there has another checksum; delete it to fetch it again")
            );
        }
        if state == State::NotFetched {
            let parent = path.parent().unwrap_or(self.root);
            fs::create_dir_all(parent).map_err(cannot_write(parent))?;
            download(url, &path, self.expected(name), report)?;
        }
        if self.expected(name).is_some() {
            return Ok(());
        }
        // With no checksum to go by, a site's error or sign-in page would otherwise pass for the file.
        let start = text::head(&path, 64)?.trim_ascii_start().to_ascii_lowercase();
        if state == State::NotFetched && (start.starts_with(b"<!doctype html") || start.starts_with(b"<html"))
        {
            fs::remove_file(&path).map_err(cannot_write(&path))?;
            return Err(
                ErrorKind::Refused.error(format!("{url} gave a web page; save the file from a browser"))
            );
        }
        let sum = sha256_of(&path).context(ErrorKind::Storage, path.display())?;
        self.record.sha256.insert(name.into(), sum);
        self.save_record().map_err(cannot_write(&self.root.join(RECORD)))
    }

    fn save_record(&self) -> std::io::Result<()> {
        let text = serde_json::to_string_pretty(&self.record)?;
        atomic::replace(&self.root.join(RECORD), |file| writeln!(file, "{text}"))
    }
}
