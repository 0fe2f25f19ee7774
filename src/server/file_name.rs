//! The name that a form's part gives its file, however the client wrote it.

use axum::extract::multipart::Field;
use axum::http::header;
use percent_encoding::percent_decode_str;

use crate::text;

/// Characters that are kept.
const LONGEST: usize = 255;

/// Without any folders. `None` if the part names no file.
pub(super) fn of(part: &Field) -> Option<String> {
    let disposition = part.headers().get(header::CONTENT_DISPOSITION)?;
    let path = path_in(disposition.as_bytes(), part.file_name())?;
    Some(path.rsplit(['/', '\\']).next().unwrap_or(&path).chars().take(LONGEST).collect())
}

/// `parsed` is the form parser's reading, which knows only a plain `filename` in UTF-8. Clients also send the
/// percent-encoded `filename*`, and the bytes of their system's code page.
fn path_in(disposition: &[u8], parsed: Option<&str>) -> Option<String> {
    let text =
        text::decode(disposition).unwrap_or_else(|_| String::from_utf8_lossy(disposition).into_owned());
    let value = |key: &str| {
        let rest = text.split_once(key)?.1;
        rest.strip_prefix('"').map_or(rest.split(';').next(), |quoted| quoted.split('"').next())
    };
    let encoded = value("filename*=").and_then(|value| value.splitn(3, '\'').nth(2));
    (encoded.and_then(|encoded| text::decode(&percent_decode_str(encoded).collect::<Vec<_>>()).ok()))
        .or_else(|| parsed.or_else(|| value("filename=")).map(str::to_owned))
}
