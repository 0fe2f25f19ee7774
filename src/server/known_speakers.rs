//! The people whom a form asks to be found: OpenAI's two lists, of names and of samples of their voices.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode;
use tokio::sync::Semaphore;

use super::App;
use super::failure::{Failure, Reply};
use super::upload::{REFERENCES, Reference, Upload, unsaved};
use crate::error::ErrorKind;
use crate::interrupt::InterruptOnDrop;
use crate::speakers::Voice;
use crate::transcript::checked_name;

const NAMES: &str = "known_speaker_names";

/// This decoding is not a job's, so nothing else limits how many do it at once.
static DECODING: Semaphore = Semaphore::const_new(1);

/// Decodes the form's samples, and removes their files.
pub(super) async fn voices(app: &App, form: &mut Upload) -> Reply<Vec<Voice>> {
    let names: Result<Vec<_>, _> = form.list(NAMES).map(checked_name).collect();
    let names = names.map_err(|error| Failure::bad(error).about(NAMES))?;
    let references = std::mem::take(&mut form.references);
    if names.len() != references.len() {
        let (names, references) = (names.len(), references.len());
        let why = format!(
            "Each known speaker needs a name and a sample, but {NAMES} has {names} and {REFERENCES} {references}"
        );
        return Err(Failure::bad(why).about(REFERENCES));
    }
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let permit = DECODING.acquire().await.map_err(Failure::internal)?;
    let client = InterruptOnDrop::default();
    let hung_up = client.0.clone();
    app.queue(move |_| {
        let _permit = permit;
        hung_up
            .scope(|| names.iter().zip(references).map(|(name, it)| voice(name, &it)).collect::<Reply<_>>())
    })
    .await
}

fn voice(name: &str, Reference { incoming, is_file }: &Reference) -> Reply<Voice> {
    let (path, what) = (&incoming.path, format!("the sample of {name}"));
    let bad = |why: String| Failure::bad(why).about(REFERENCES);
    if !is_file {
        let audio = from_data_url(&fs::read(path).map_err(Failure::internal)?).ok_or_else(|| {
            bad(format!("{what} must be a file, or a data URL such as data:audio/wav;base64,UklGR..."))
        })?;
        fs::write(path, audio).map_err(unsaved)?;
    }
    Voice::open(name, path).map_err(|error| match error.kind() {
        ErrorKind::Input | ErrorKind::Setting => {
            bad(error.to_string().replace(&*path.to_string_lossy(), &what))
        }
        _ => error.into(),
    })
}

/// The bytes that a data URL holds. Its media type is passed over, as that of an upload is.
fn from_data_url(url: &[u8]) -> Option<Vec<u8>> {
    let url = url.trim_ascii();
    let comma = url.iter().position(|&byte| byte == b',')?;
    let head = url[..comma].to_ascii_lowercase();
    if !head.starts_with(b"data:") {
        return None;
    }
    let mut bytes: Vec<_> = percent_decode(&url[comma + 1..]).collect();
    if !head.ends_with(b"base64") {
        return Some(bytes);
    }
    // The `base64` command breaks its lines.
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT.decode(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_data_url_is_read_however_it_was_written() {
        for url in [
            "data:audio/wav;base64,UklGRg==",
            " DATA:audio/webm;codecs=opus;BASE64,UklG\r\nRg\n",
            "data:;base64,UklGRg%3D%3D",
            "data:,R%49FF",
        ] {
            assert_eq!(from_data_url(url.as_bytes()).as_deref(), Some(&b"RIFF"[..]), "{url}");
        }
        for bad in ["", "UklGRg==", "ann.wav", "base64,UklGRg==", "data:audio/wav;base64,b'UklGRg=='"] {
            assert_eq!(from_data_url(bad.as_bytes()), None, "{bad}");
        }
    }
}
