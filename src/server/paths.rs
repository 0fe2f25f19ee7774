//! Paths as clients really send them, and what to tell one that has no route.

use axum::extract::Request;
use axum::http::{Method, StatusCode};

use super::failure::Failure;

/// What people put before OpenAI's own paths, in a client's base URL, in any number and order.
const PREFIXES: [&str; 3] = ["v1", "api", "openai"];

/// Gives the request the path that its client meant.
pub(super) fn mend(mut request: Request) -> Request {
    let (path, query) = (meant(request.uri().path()), request.uri().query());
    if path != request.uri().path()
        && let Ok(uri) = query.map_or(path.clone(), |query| format!("{path}?{query}")).parse()
    {
        *request.uri_mut() = uri;
    }
    request
}

/// A base URL may end in a slash, lack `/v1`, have it twice, or be the whole address of the route.
fn meant(path: &str) -> String {
    let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let prefixes = segments.iter().take_while(|segment| PREFIXES.contains(segment)).count();
    match &segments[prefixes..] {
        ["audio", .., "transcription" | "transcriptions"] => "/v1/audio/transcriptions".to_owned(),
        ["audio", .., "translation" | "translations"] => "/v1/audio/translations".to_owned(),
        ["audio", "transcriptions", .., "models"] => "/v1/models".to_owned(),
        rest @ (["audio", "speech"] | ["models", ..]) => format!("/v1/{}", rest.join("/")),
        _ => format!("/{}", segments.join("/")),
    }
}

/// The refusal of a request that no route takes.
pub(super) fn unrouted(method: &Method, path: &str) -> Failure {
    let (missing, wrong_method) = (StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED);
    let (status, why) = match path {
        // Clients take a 404 for a wrong address, and send the file again after a 5xx.
        "/v1/audio/translations" => (
            StatusCode::BAD_REQUEST,
            "The model cannot translate. /v1/audio/transcriptions gives the words in the language that is spoken",
        ),
        "/v1/audio/transcriptions" if method != Method::POST => {
            (wrong_method, "Send the recording here by POST, as the field `file` of a multipart form")
        }
        "/asr" | "/detect-language" => {
            (wrong_method, "Send the recording here by POST, as the field `audio_file` of a multipart form")
        }
        "/v1/audio/speech" => (missing, "This server turns speech into text, and not text into speech"),
        _ if path.starts_with("/v1/realtime") => {
            (missing, "There is no realtime API. /v1/audio/transcriptions takes whole recordings")
        }
        _ if path.starts_with("/v1/") => {
            (missing, "Of OpenAI's API, this server has only /v1/audio/transcriptions and /v1/models")
        }
        _ if path == "/api" || path.starts_with("/api/") => (missing, "API endpoint not found"),
        _ => (missing, "There is no such route. The page is at / and the routes are listed in /openapi.json"),
    };
    Failure::new(status, why)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slips_are_mended() {
        for kept in ["/", "/api/v1/transcription/models", "/v1/models/owner/audio", "/assets/app.js", "/v1"] {
            assert_eq!(meant(kept), kept);
        }
        assert_eq!(meant("//api/v1//transcription/upload/"), "/api/v1/transcription/upload");
        assert_eq!(meant("/api/v1/audio/transcriptions/v1/audio/translations/"), "/v1/audio/translations");
    }
}
