//! The speech detector's weights: Silero VAD (MIT licence), as its makers publish it.

use std::path::{Path, PathBuf};

use super::download::sha256_of;
use super::{Downloader, Shelf, Store, wheels};
use crate::error::{Context, ErrorKind, Result};

const VERSION: &str = "6.3";
const FILE: &str = "silero_vad.onnx";
const SHA256: &str = "f6f4407b41e05e277e7f5cfd9b9ae957b1dfe763c6076a934734c0b448e09b31";

/// The name of its entry in the cache.
fn entry() -> String {
    format!("Silero VAD {VERSION}")
}

/// The sha256 that `file` of the cache's entry `name` is held to, if it is the detector.
pub(super) fn sha256(name: &str, file: &Path) -> Option<&'static str> {
    (name == entry() && file == Path::new(FILE)).then_some(SHA256)
}

impl Store {
    /// The path of `silero_vad.onnx`, fetched if it is not cached.
    pub fn speech_detector(&self) -> Result<PathBuf> {
        let name = entry();
        let folder = self.entry(Shelf::Detector, &name).get_or_make(self.report(), |folder| {
            let (file, package) = (folder.join(FILE), format!("silero-vad=={VERSION}"));
            self.report().notice(&format!("fetching the speech detector, {name}"));
            wheels::fetch(
                &[&package],
                folder,
                self.report(),
                |name| name == FILE || name == "LICENSE",
                || {
                    self.report().notice(&format!("no installer gave {name}; trying github.com"));
                    let url = format!(
                        "https://github.com/snakers4/silero-vad/raw/v{VERSION}/src/silero_vad/data/{FILE}"
                    );
                    Downloader::default().download(&url, &file, Some(SHA256), self.report())
                },
            )?;
            let wrong = format!("the package {package} is not the one that its makers published");
            if sha256_of(&file).context(ErrorKind::Network, &wrong)? != SHA256 {
                return Err(ErrorKind::Network.error(format_args!("{wrong}: {FILE} has another sha256")));
            }
            Ok(())
        })?;
        Ok(folder.join(FILE))
    }
}
