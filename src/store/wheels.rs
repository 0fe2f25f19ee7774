//! Files out of Python wheels, through the machine's own pip or uv, which know its mirror and credentials.
//!
//! No package's code is run and no Python environment is touched: pinned wheels are unpacked into a scratch
//! folder, which systems that forbid global installs (PEP 668) allow.

use std::env::consts::ARCH;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::entry::remove;
use super::manifest::sizes;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::report::Report;

/// The wheels are asked for as if for this Python. The files wanted from them do not use Python at all, and the
/// machine's own may be too old or too new to have wheels.
const PYTHON: &str = "3.12";

/// The commands that may lie beside this program, in the order they are tried. Our own wheel brings a pip into its
/// environment, of which pipx and uv put only this program on the path.
const NEIGHBOURS: [&[&str]; 3] = [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"]];

/// Those that may be on the path, which come next.
const INSTALLERS: [&[&str]; 6] =
    [&["uv"], &["pip3"], &["pip"], &["python3", "-m", "pip"], &["python", "-m", "pip"], &["py", "-m", "pip"]];

/// How an installer ended.
enum Outcome {
    Installed,
    Failed { log: String },
}

/// Puts into `folder` the files of `packages` (each `name==version`) whose names `keep` accepts.
///
/// Where no installer is present, or none succeeds, `otherwise` must do the same by other means.
pub(crate) fn fetch(
    packages: &[&str],
    folder: &Path,
    report: &dyn Report,
    keep: impl Fn(&str) -> bool,
    otherwise: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let neighbours = neighbours().unwrap_or_default();
    let neighbours: Vec<Vec<_>> =
        neighbours.iter().map(|words| words.iter().map(String::as_str).collect()).collect();
    let installers: Vec<_> = neighbours.iter().map(Vec::as_slice).chain(INSTALLERS).collect();
    fetch_with(&installers, packages, folder, report, keep, otherwise)
}

/// [`NEIGHBOURS`], each with its whole path. This program may have been started through a link.
fn neighbours() -> Option<Vec<Vec<String>>> {
    let program = std::env::current_exe().ok()?.canonicalize().ok()?;
    // Windows' canonical paths have a prefix that Python does not expect.
    let program = program.to_str().map(|path| Path::new(path.strip_prefix(r"\\?\").unwrap_or(path)))?;
    let placed = |words: &[&str]| {
        let command = program.with_file_name(words[0]).display().to_string();
        [command].into_iter().chain(words[1..].iter().map(|&word| word.to_owned())).collect()
    };
    Some(NEIGHBOURS.map(placed).into())
}

pub(super) fn fetch_with(
    installers: &[&[&str]],
    packages: &[&str],
    folder: &Path,
    report: &dyn Report,
    keep: impl Fn(&str) -> bool,
    otherwise: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let scratch = folder.join("wheels");
    let target = scratch.join("target");
    let package = packages.first().unwrap_or(&"");
    let mut failures = Vec::new();
    // uv is tried, then pip. The several ways to call pip would all fail alike, so only the first that exists is used.
    for uv in [true, false] {
        let mut family = installers.iter().filter(|words| is_uv(words) == uv);
        let present =
            |words: &[&str]| command(words).arg("--version").output().is_ok_and(|out| out.status.success());
        let Some(installer) = family.find(|words| present(words)) else { continue };
        match watch(install(installer, packages, &target), &scratch, package, report)
            .map_err(cannot_write(folder))?
        {
            Outcome::Installed => {
                for file in sizes(&target).map_err(cannot_write(&target))?.into_keys() {
                    if let Some(name) =
                        file.file_name().and_then(|name| name.to_str()).filter(|name| keep(name))
                    {
                        fs::rename(target.join(&file), folder.join(name)).map_err(cannot_write(folder))?;
                    }
                }
                return remove(&scratch);
            }
            Outcome::Failed { log }
                if log.contains("No space left on device")
                    || log.contains("not enough space on the disk") =>
            {
                return Err(cannot_write(folder)(io::ErrorKind::StorageFull.into()));
            }
            Outcome::Failed { log } => {
                failures.push(format!("{} said \"{}\"", installer.join(" "), complaint(&log)))
            }
        }
        remove(&scratch)?;
    }
    if failures.is_empty() {
        failures.push("neither pip nor uv is installed (install one)".to_owned());
    }
    otherwise().map_err(|error| {
        // Never `Refused`: to callers that means the hub would not give a model.
        let kind = if error.kind() == ErrorKind::Refused { ErrorKind::Network } else { error.kind() };
        kind.error(format_args!("cannot get {package}: {}; and {error}", failures.join("; ")))
            .caused_by(error)
    })
}

fn is_uv(words: &[&str]) -> bool {
    Path::new(words[0]).file_stem().is_some_and(|stem| stem == "uv")
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    // Standard input may be the recording. `python -m` would import a `pip.py` from the working folder.
    command.args(&words[1..]).stdin(Stdio::null()).current_dir(std::path::MAIN_SEPARATOR_STR);
    // Scriberr cancels a job by killing us, and gigabytes must not go on being fetched.
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    command
}

fn install(installer: &[&str], packages: &[&str], target: &Path) -> Command {
    let mut command = command(installer);
    if is_uv(installer) {
        // Like the rest of this program, trust the system's certificates. Older uv reads the first variable, and
        // newer uv the second.
        command.args(["pip", "install"]).env("UV_NATIVE_TLS", "1").env("UV_SYSTEM_CERTS", "1");
    } else {
        command.args(["install", "--no-user", "--no-compile", "--no-input", "--ignore-requires-python"]);
        command.args(["--implementation", "cp", "--abi", "cp312", "--disable-pip-version-check"]);
        command.env("PIP_REQUIRE_VIRTUALENV", "0");
        // Before 20.3, pip does not know these wheels' tags unless told, and heeds only the last one.
        if cfg!(all(target_os = "linux", target_env = "gnu")) {
            for tag in ["2010", "2014", "_2_12", "_2_17", "_2_25", "_2_27", "_2_28"] {
                command.arg(format!("--platform=manylinux{tag}_{ARCH}"));
            }
        }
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
    command.arg("--target").arg(target).args(packages).env("NO_COLOR", "1");
    command
}

/// Runs an installer, reporting the bytes that have reached `scratch` as its progress.
fn watch(mut command: Command, scratch: &Path, name: &str, report: &dyn Report) -> io::Result<Outcome> {
    // The system's temporary folder is often too small for the CUDA libraries.
    let (temporary, log) = (scratch.join("temporary"), scratch.join("log"));
    fs::create_dir_all(&temporary)?;
    let mut child =
        command.env("TMPDIR", temporary).stdout(Stdio::null()).stderr(File::create(&log)?).spawn()?;
    let mut done = 0;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        // Files come and go while they are counted.
        done = sizes(scratch).map_or(0, |files| files.values().sum()).max(done);
        report.download(name, done, None);
        std::thread::sleep(Duration::from_millis(200));
    };
    report.download(name, done, Some(done));
    if status.success() {
        return Ok(Outcome::Installed);
    }
    Ok(Outcome::Failed { log: String::from_utf8_lossy(&fs::read(log)?).into_owned() })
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
