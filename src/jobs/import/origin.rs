//! Where Scriberr's files are, and which files are Scriberr's.

use std::io;
use std::path::{Path, PathBuf};

use crate::atomic::folder_of;
use crate::error::{ErrorKind, Result};
use crate::jobs::copy::{cannot_read, is_within};

const DATABASE: &str = "scriberr.db";
const UPLOADS: &str = "uploads";
/// The folders that Scriberr keeps beside its database. Without the first, the others are taken for someone else's.
const FOLDERS: [&str; 4] = [UPLOADS, "transcripts", "dropzone", "whisperx-env"];

pub(super) struct Origin {
    pub database: PathBuf,
    /// The database's folder.
    root: PathBuf,
    /// Whether all of that is Scriberr's. A database that is named by itself may lie anywhere, as in a home folder.
    owns_root: bool,
}

impl Origin {
    /// From the path of the database, of its folder, or of the folder that Scriberr runs in.
    pub fn find(path: &Path) -> Result<Self> {
        let owns_root = path.metadata().map_err(cannot_read(path))?.is_dir();
        let places = [path.to_owned(), path.join(DATABASE), path.join("data").join(DATABASE)];
        let database = places.into_iter().find(|place| place.is_file()).ok_or_else(|| {
            let path = path.display();
            ErrorKind::Input.error(format_args!(
                "no {DATABASE} can be read in {path}: name Scriberr's data folder or its database"
            ))
        })?;
        Ok(Self { root: folder_of(&database).to_owned(), database, owns_root })
    }

    /// Refuses a data folder of ours that is in one of Scriberr's.
    pub fn check_apart(&self, data: &Path) -> Result<()> {
        let refusal = |folder: &Path, otherwise| {
            let folder = folder.display();
            Err(ErrorKind::Setting
                .error(format_args!("{folder} is Scriberr's: name a --data-dir outside it{otherwise}")))
        };
        let names = if self.root.join(UPLOADS).is_dir() { &FOLDERS[..] } else { &[] };
        match names.iter().map(|name| self.root.join(name)).find(|folder| is_within(data, folder)) {
            Some(folder) => refusal(&folder, ""),
            None if self.owns_root && is_within(data, &self.root) => {
                refusal(&self.root, ", or if it is not, name the database in its place")
            }
            None => Ok(()),
        }
    }

    /// Where a file of the job `id` is that Scriberr knew as `stored`: a path in its container, or from the folder that
    /// it ran in, perhaps on another system. So ever shorter ends of that path are tried in its folders. A file
    /// elsewhere is taken only if its path names the job, so that a row cannot have just any file of ours served.
    pub fn locate(&self, id: &str, stored: &str) -> Result<Option<PathBuf>> {
        let is_name = |name: &&str| !matches!(*name, "" | "." | "..") && !name.contains([':', '\0']);
        let names: Vec<_> = stored.split(['/', '\\']).filter(is_name).collect();
        let ends = (0..names.len()).map(|from| names[from..].iter().collect::<PathBuf>());
        let inside = ends.flat_map(|end| {
            let is_scriberrs = self.owns_root || end.to_string_lossy().contains(id);
            [is_scriberrs.then(|| self.root.join(&end)), Some(self.root.join(UPLOADS).join(end))]
        });
        let as_stored = stored.contains(id).then(|| self.root.join("..").join(stored));
        for path in inside.flatten().chain(as_stored) {
            match path.metadata() {
                Ok(file) if file.is_file() => return Ok(Some(path)),
                // It may well be there, and another user can import it.
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(cannot_read(&path)(cause));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}
