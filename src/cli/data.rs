//! The commands that work on a server's data folder: `transcribe backup` and `transcribe import-scriberr`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use super::console::{Console, ConsoleArgs};
use super::decide::path;
use crate::error::{ErrorKind, Result};
use crate::jobs::{self, BackedUp, Imported};
use crate::report::Report;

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
    #[command(flatten)]
    console: ConsoleArgs,
}

impl Backup {
    pub fn run(&self, console: &Console) -> Result<()> {
        self.console.apply(console);
        let BackedUp { jobs, recordings, removed } =
            jobs::backup(&self.data.path()?, &self.destination, console)?;
        let (destination, absent, copied) =
            (self.destination.display(), recordings.absent, recordings.copied);
        console.notice(&format!(
            "backed up to {destination}. Jobs: {jobs}, {absent} without audio. Recordings: {copied} copied, {removed} removed"
        ));
        match recordings.faulty {
            0 => Ok(()),
            faulty => Err(ErrorKind::Input.error(format_args!(
                "the backup is finished but for recordings that are missing or damaged ({faulty}). Every backup \
                 will say so until a good copy of each is put in its place, or its job is deleted"
            ))),
        }
    }
}

#[derive(Args)]
pub(super) struct ImportScriberr {
    /// Scriberr's data folder, which holds scriberr.db and uploads, or the database itself. It is only read
    #[arg(value_name = "DIR")]
    scriberr: PathBuf,
    #[command(flatten)]
    data: DataDir,
    #[command(flatten)]
    console: ConsoleArgs,
}

impl ImportScriberr {
    pub fn run(&self, console: &Console) -> Result<()> {
        self.console.apply(console);
        let data = self.data.path()?;
        let Imported { new, updated, known, failed, left } = jobs::import(&self.scriberr, &data, console)?;
        let data = data.display();
        console.notice(&format!(
            "imported into {data}. Jobs: {new} new, {updated} updated, {known} imported before"
        ));
        if !left.is_empty() {
            let left: Vec<_> = left.iter().map(|(count, what)| format!("{what} ({count})")).collect();
            console.notice(&format!("only Scriberr has its {}", left.join(", ")));
        }
        match failed {
            0 => Ok(()),
            _ => {
                Err(ErrorKind::Input.error(format_args!("{failed} of Scriberr's jobs could not be imported")))
            }
        }
    }
}
