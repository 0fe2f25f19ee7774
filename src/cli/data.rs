//! The commands that work on a server's data folder: `transcribe backup` and `transcribe import-scriberr`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use super::decide::path;
use crate::error::{ErrorKind, Result};
use crate::jobs::{self, BackedUp, Imported};

#[derive(Args)]
pub(super) struct DataDir {
    /// Where jobs and their audio are kept [default: transcribe in the user's data folder]
    #[arg(long, env = "TRANSCRIBE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<OsString>,
}

impl DataDir {
    pub fn path(&self) -> Result<PathBuf> {
        let default = || dirs::data_local_dir().map(|folder| folder.join("transcribe"));
        path(&self.data_dir).or_else(default).ok_or_else(|| ErrorKind::Setting.error("name a --data-dir"))
    }
}

#[derive(Args)]
pub(super) struct Backup {
    /// A new or empty folder, or an earlier backup to bring up to date
    #[arg(value_name = "DEST")]
    destination: PathBuf,
    #[command(flatten)]
    data: DataDir,
}

impl Backup {
    pub fn run(&self, console: &Console) -> Result<()> {
        let BackedUp { jobs, silent, copied, removed } =
            jobs::backup(&self.data.path()?, &self.destination, console)?;
        let destination = self.destination.display();
        console.line(&format!(
            "backed up to {destination}. Jobs: {jobs}, {silent} without audio. Recordings: {copied} copied, {removed} removed"
        ));
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct ImportScriberr {
    /// Scriberr's data folder, which holds scriberr.db and uploads, or the database itself. It is only read
    #[arg(value_name = "DIR")]
    scriberr: PathBuf,
    #[command(flatten)]
    data: DataDir,
}

impl ImportScriberr {
    pub fn run(&self, console: &Console) -> Result<()> {
        let data = self.data.path()?;
        let Imported { new, updated, known, failed, left } = jobs::import(&self.scriberr, &data, console)?;
        let data = data.display();
        console.line(&format!(
            "imported into {data}. Jobs: {new} new, {updated} updated, {known} imported before"
        ));
        if !left.is_empty() {
            let left: Vec<_> = left.iter().map(|(count, what)| format!("{what} ({count})")).collect();
            console.line(&format!("only Scriberr has its {}", left.join(", ")));
        }
        match failed {
            0 => Ok(()),
            _ => {
                Err(ErrorKind::Input.error(format_args!("{failed} of Scriberr's jobs could not be imported")))
            }
        }
    }
}
