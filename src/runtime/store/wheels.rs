//! Files out of Python wheels, through the machine's own pip or uv, which know its mirror and credentials.
//!
//! No package's code is run and no Python environment is touched: pinned wheels are unpacked into a scratch
//! folder, which systems that forbid global installs (PEP 668) allow.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::entry::{remove, sizes};
use crate::error::{ErrorKind, Result, cannot_write};

/// The wheels are asked for as if for this Python. The files wanted from them do not use Python at all, and the
/// machine's own may be too old or too new to have wheels.
const PYTHON: &str = "3.12";

/// The commands that may be installed, in the order they are tried.
const INSTALLERS: [&[&str]; 6] =
    [&["uv"], &["pip3"], &["pip"], &["python3", "-m", "pip"], &["python", "-m", "pip"], &["py", "-m", "pip"]];

/// Puts into `folder` the files of `packages` (each `name==version`) whose names `keep` accepts.
///
/// Where no installer is present, or none succeeds, `otherwise` must do the same by other means.
pub(crate) fn fetch(
    packages: &[&str],
    folder: &Path,
    keep: impl Fn(&str) -> bool,
    otherwise: impl FnOnce() -> Result<()>,
) -> Result<()> {
    fetch_with(&INSTALLERS, packages, folder, keep, otherwise)
}

pub(super) fn fetch_with(
    installers: &[&[&str]],
    packages: &[&str],
    folder: &Path,
    keep: impl Fn(&str) -> bool,
    otherwise: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let scratch = folder.join("wheels");
    let (target, temporary) = (scratch.join("target"), scratch.join("temporary"));
    let mut failures = Vec::new();
    // The several ways to call pip would all fail alike, so only the first that exists is tried.
    for uv in [true, false] {
        let mut family = installers.iter().filter(|words| is_uv(words) == uv);
        let present =
            |words: &[&str]| command(words).arg("--version").output().is_ok_and(|out| out.status.success());
        let Some(installer) = family.find(|words| present(words)) else { continue };
        fs::create_dir_all(&temporary).map_err(cannot_write(&temporary))?;
        match install(installer, packages, &target, &temporary) {
            Ok(()) => {
                for file in sizes(&target).map_err(cannot_write(&target))?.into_keys() {
                    if let Some(name) =
                        file.file_name().and_then(|name| name.to_str()).filter(|name| keep(name))
                    {
                        fs::rename(target.join(&file), folder.join(name)).map_err(cannot_write(folder))?;
                    }
                }
                return remove(&scratch);
            }
            Err(log)
                if log.contains("No space left on device")
                    || log.contains("not enough space on the disk") =>
            {
                return Err(cannot_write(folder)(std::io::ErrorKind::StorageFull.into()));
            }
            Err(log) => failures.push(format!("{} said \"{}\"", installer.join(" "), complaint(&log))),
        }
        remove(&scratch)?;
    }
    if failures.is_empty() {
        failures.push("neither pip nor uv is installed (install one)".to_owned());
    }
    otherwise().map_err(|error| {
        // Never `Refused`: to callers that means the hub would not give a model.
        let kind = if error.kind() == ErrorKind::Refused { ErrorKind::Network } else { error.kind() };
        let package = packages.first().unwrap_or(&"");
        kind.error(format_args!("cannot get {package}: {}; and {error}", failures.join("; ")))
    })
}

fn is_uv(words: &[&str]) -> bool {
    Path::new(words[0]).file_stem().is_some_and(|stem| stem == "uv")
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    // Standard input may be the recording. `python -m` would import a `pip.py` from the working folder.
    command.args(&words[1..]).stdin(Stdio::null()).current_dir(std::path::MAIN_SEPARATOR_STR);
    command
}

/// On failure, what the installer wrote to standard error.
fn install(
    installer: &[&str],
    packages: &[&str],
    target: &Path,
    temporary: &Path,
) -> std::result::Result<(), String> {
    let mut command = command(installer);
    if is_uv(installer) {
        // Like pip and the rest of this program, trust the system's certificates.
        command.args(["pip", "install"]).env("UV_NATIVE_TLS", "1");
    } else {
        command.args(["install", "--no-user", "--no-compile", "--no-input", "--ignore-requires-python"]);
        command
            .args(["--implementation", "cp", "--disable-pip-version-check"])
            .env("PIP_REQUIRE_VIRTUALENV", "0");
    }
    command.args([
        "--quiet",
        "--no-deps",
        "--no-cache-dir",
        "--only-binary",
        ":all:",
        "--python-version",
        PYTHON,
    ]);
    // The system's temporary folder is often too small for the CUDA libraries.
    command.arg("--target").arg(target).args(packages).env("TMPDIR", temporary).env("NO_COLOR", "1");
    let output = command.output().map_err(|cause| cause.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

/// The line of an installer's log that says most about why it failed.
fn complaint(log: &str) -> String {
    // When the index is out of reach, pip's last word is that the package does not exist.
    if log.contains("Retrying (Retry(") {
        let cause =
            if log.contains("CERTIFICATE_VERIFY_FAILED") { "is not trusted" } else { "cannot be reached" };
        return format!("the package index {cause}");
    }
    let last = log.lines().map(str::trim).rfind(|line| !line.is_empty() && !line.starts_with("[notice]"));
    last.unwrap_or("nothing").chars().take(200).collect()
}
