//! Where each transcript goes. Every mistake here is caught before an hour of work depends on it.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, Result, cannot_write};
use crate::transcript::Format;

/// One recording.
pub(super) struct Job {
    pub input: PathBuf,
    /// `None` is standard output.
    pub output: Option<PathBuf>,
}

/// The format, and a job for each input.
pub(super) fn plan(
    inputs: &[PathBuf],
    format: Option<Format>,
    output: Option<&Path>,
    overwrite: bool,
) -> Result<(Format, Vec<Job>)> {
    let is_folder = |path: &Path| path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    let (file, folder) = (output.filter(|path| !is_folder(path)), output.filter(|path| is_folder(path)));
    if let Some(file) = file.filter(|_| inputs.len() > 1) {
        if file == Path::new("-") {
            return refuse("only one file's transcript can go to standard output".into());
        }
        return refuse(format!("with several files, -o must be a folder, such as {}/", file.display()));
    }
    let format = match (format, file) {
        (Some(format), _) => format,
        (None, Some(file)) if file.extension().is_some() => match Format::from_path(file) {
            Some(format) => format,
            None => {
                return refuse(format!(
                    "{} does not end in a known format; name one with -f",
                    file.display()
                ));
            }
        },
        (None, _) => Format::Txt,
    };
    let named_after = |input: &Path| {
        let beside = if input == Path::new("-") { Path::new("stdin") } else { input }
            .with_extension(format.extension());
        folder.map(|folder| folder.join(beside.file_name().unwrap_or_default())).unwrap_or(beside)
    };
    let job = |input: &PathBuf| {
        let output = match file {
            Some(file) => Some(file.to_owned()).filter(|file| file != Path::new("-")),
            None => (folder.is_some() || inputs.len() > 1).then(|| named_after(input)),
        };
        Job { input: input.clone(), output }
    };
    let jobs: Vec<_> = inputs.iter().map(job).collect();
    if let Some(folder) = folder {
        std::fs::create_dir_all(folder).map_err(cannot_write(folder))?;
    }
    check(&jobs)?;
    // A name that we made up may be that of someone's notes, or of the recording's reference.
    let mut made_up =
        jobs.iter().filter_map(|job| job.output.as_deref()).filter(|_| file.is_none() && !overwrite);
    match made_up.find(|output| output.exists()) {
        Some(output) => refuse(format!("{} exists; add --overwrite to replace it", output.display())),
        None => Ok((format, jobs)),
    }
}

/// Each output must be writable, and be neither an input nor another output.
fn check(jobs: &[Job]) -> Result<()> {
    let mut taken: HashMap<_, _> = jobs.iter().map(|job| (identity(&job.input), None)).collect();
    for Job { input, output } in jobs {
        let Some(output) = output else { continue };
        match taken.insert(identity(output), Some(input)) {
            Some(None) => {
                return refuse(format!("{} is an input; it will not be overwritten", output.display()));
            }
            Some(Some(other)) => {
                let [other, input, output] = [other, input, output].map(|path| path.display());
                return refuse(format!("{other} and {input} would both be written to {output}"));
            }
            // A recording in a folder that is not there is reported as missing, in its turn.
            None if !parent(input).exists() => {}
            None => check_writable(output)?,
        }
    }
    Ok(())
}

fn refuse<T>(line: String) -> Result<T> {
    Err(ErrorKind::Setting.error(line))
}

/// One spelling for each file, whether or not it exists yet.
fn identity(path: &Path) -> PathBuf {
    let within = || Some(parent(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(within).unwrap_or_else(|| path.to_owned())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Links are followed. Devices and pipes are written directly, and opening one can block or end it.
fn check_writable(path: &Path) -> Result<()> {
    if path.is_file() {
        OpenOptions::new().append(true).open(path).map_err(cannot_write(path))?;
    }
    if path.exists() && (path.is_symlink() || !path.is_file()) {
        return Ok(());
    }
    if let Ok(target) = path.read_link() {
        let target = parent(path).join(target);
        return if target.is_symlink() { Ok(()) } else { check_writable(&target) };
    }
    if !parent(path).is_dir() {
        return Err(cannot_write(path)(std::io::Error::other("there is no such folder")));
    }
    tempfile::tempfile_in(parent(path)).map(drop).map_err(|cause| cannot_write(path)(cause.kind().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The format and outputs for these arguments in a fresh folder, or the error.
    fn planned(inputs: &[&str], format: Option<Format>, output: Option<&str>) -> String {
        let folder = tempfile::tempdir().unwrap();
        let inputs: Vec<_> = inputs.iter().map(|name| folder.path().join(name)).collect();
        let text = match plan(&inputs, format, output.map(|name| folder.path().join(name)).as_deref(), false)
        {
            Ok((format, jobs)) => {
                let outputs =
                    jobs.iter().map(|job| job.output.as_deref().unwrap_or(Path::new("-")).display());
                outputs.fold(format.name().to_owned(), |text, output| format!("{text} {output}"))
            }
            Err(error) => error.to_string(),
        };
        text.replace(&format!("{}{}", folder.path().display(), std::path::MAIN_SEPARATOR), "")
    }

    #[test]
    fn outputs_are_placed_or_refused() {
        for (inputs, format, output, expected) in [
            (&["a.mp3"][..], None, None, "txt -"),
            (&["a.mp3"], None, Some("b.SRT"), "srt b.SRT"),
            (&["a.mp3"], Some(Format::Scriberr), Some("b.json"), "scriberr b.json"),
            (&["a.mp3"], None, Some("notes"), "txt notes"),
            (&["a.mp3"], None, Some("out/"), "txt out/a.txt"),
            (&["a.mp3", "b.c.wav"], Some(Format::Vtt), None, "vtt a.vtt b.c.vtt"),
            (&["a.mp3"], None, Some("b.docx"), "b.docx does not end in a known format; name one with -f"),
            (
                &["a.mp3", "b.mp3"],
                None,
                Some("c.txt"),
                "with several files, -o must be a folder, such as c.txt/",
            ),
            (&["a.mp3", "a.wav"], None, None, "a.mp3 and a.wav would both be written to a.txt"),
            (
                &["a.mp3"],
                Some(Format::Txt),
                Some("./a.mp3"),
                "./a.mp3 is an input; it will not be overwritten",
            ),
            (&["a.mp3"], None, Some("no/b.txt"), "cannot write no/b.txt: there is no such folder"),
        ] {
            assert_eq!(planned(inputs, format, output), expected);
        }
    }
}
