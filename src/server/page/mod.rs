//! The web page, embedded in the binary.

/// Each file's URL path, content type and text.
pub(super) const FILES: &[(&str, &str, &str)] =
    &[("/", "text/html; charset=utf-8", include_str!("index.html"))];
