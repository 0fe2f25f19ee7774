//! `transcribe ground-truth`

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::console::Console;
use super::print;
use crate::error::Result;
use crate::eval::corpus::{self, Folder, Manifest, State};

#[derive(Args)]
pub(super) struct GroundTruth {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Download every file of the manifest that has an address
    Fetch(CorpusArgs),
    /// Say which recordings a folder holds, and what the others lack
    List(CorpusArgs),
}

#[derive(Args)]
struct CorpusArgs {
    /// The folder of recordings and references
    #[arg(default_value = "ground-truth/data")]
    dir: PathBuf,
    /// A manifest to use in place of the built-in one
    #[arg(long, value_name = "PATH")]
    manifest: Option<PathBuf>,
}

impl GroundTruth {
    pub fn run(&self, console: &Console) -> Result<()> {
        let (Action::Fetch(place) | Action::List(place)) = &self.action;
        let manifest = Manifest::load(place.manifest.as_deref())?;
        let mut folder = Folder::open(&place.dir, &manifest)?;
        let fetched = match self.action {
            Action::Fetch(_) => folder.fetch(console),
            Action::List(_) => Ok(()),
        };
        console.clear();
        print(&place.listing(&manifest, &folder)?).and(fetched)
    }
}

impl CorpusArgs {
    /// A line for each recording, and under it one for each file that is not ready.
    fn listing(&self, manifest: &Manifest, folder: &Folder) -> Result<String> {
        let mut lines = Vec::new();
        for recording in &manifest.recordings {
            let states: Vec<_> = recording.paths().map(|path| (path, folder.state(path))).collect();
            let worst = states.iter().map(|file| file.1).max().unwrap_or(State::Ready);
            let licence = &manifest.files[&recording.audio].licence;
            lines.push(format!("{:<13}{}: {} [{licence}]", label(worst), recording.name, recording.title));
            let lacking = states.iter().filter(|file| file.1 != State::Ready);
            lines.extend(lacking.map(|(path, state)| format!("{:<15}{path}: {}", "", label(*state))));
        }
        if self.dir.exists() {
            for pair in corpus::pairs_by(&self.dir, manifest)? {
                if manifest.recordings.iter().all(|recording| recording.name != pair.name) {
                    lines.push(format!("{:<13}{}: not in the manifest", label(State::Ready), pair.name));
                }
            }
        }
        // File names may hold control characters, which a terminal would obey.
        Ok(lines.iter().map(|line| line.replace(char::is_control, "?") + "\n").collect())
    }
}

fn label(state: State) -> &'static str {
    match state {
        State::Ready => "ready",
        State::NotFetched => "not fetched",
        State::NoAddress => "no address",
        State::Differs => "bad checksum",
    }
}
