//! The speech detector's weights: Silero VAD (MIT licence), as its makers publish it.

use std::path::PathBuf;

use super::download::sha256_of;
use super::pins::detector::{self, FILE, SHA256, VERSION};
use super::{Downloader, Shelf, Store, wheels};
use crate::error::{Context, ErrorKind, Result};

impl Store {
    /// The path of `silero_vad.onnx`, fetched if it is not cached.
    pub fn speech_detector(&self) -> Result<PathBuf> {
        let name = detector::entry();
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
