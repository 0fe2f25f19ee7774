//! Who may use the server: holders of the key, or with no key this machine's own programs and our own page.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use tower_http::cors::{AllowCredentials, AllowHeaders, AllowOrigin, CorsLayer};

use super::failure::{Failure, Reply};
use super::visitor::Visitor;
use super::{App, Secret, ServerSettings};
use crate::http::is_loopback;
use crate::jobs::now;

pub(super) const COOKIE: &str = "scriberr_access_token";

/// How a request showed its right.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Credential {
    /// `X-API-Key`, Basic credentials, the cookie, or nothing where there is no key.
    Other,
    BearerKey,
    BearerToken,
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, credential) = text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(credential.trim())
}

/// The password of Basic credentials, which is how a key is sent that can only be put in a URL.
fn basic_password(headers: &HeaderMap) -> Option<String> {
    let (scheme, encoded) = text(headers, "authorization")?.split_once(' ')?;
    let pair =
        BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(String::from_utf8_lossy(&pair).split_once(':')?.1.to_owned())
}

/// The layer of every route that is not public.
pub(super) async fn require(
    State(app): State<App>,
    Extension(visitor): Extension<Arc<Visitor>>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let credential = admit(&app, &visitor, request.headers()).await?;
    request.extensions_mut().insert(credential);
    Ok(next.run(request).await)
}

/// Checks a request's right to the server, and gives its connection a place.
pub(super) async fn admit(app: &App, visitor: &Visitor, headers: &HeaderMap) -> Reply<Credential> {
    // A client that was at work when its token ended must be able to log in again at once.
    let token = if headers.contains_key(header::AUTHORIZATION) { bearer(headers) } else { cookie(headers) };
    if !headers.contains_key("x-api-key") && token.is_some_and(|token| has_ended(app, token)) {
        app.guesses.excuse(visitor).await?;
        return Err(Failure::new(StatusCode::UNAUTHORIZED, "Invalid token"));
    }
    let is_offered = headers.contains_key("x-api-key")
        || headers.contains_key(header::AUTHORIZATION)
        || cookie(headers).is_some();
    let credential = match is_offered && app.settings.key.is_some() {
        true => app.guesses.judge(visitor, || credential(app, headers)).await?,
        false => credential(app, headers)?,
    };
    visitor.take_place().map(|()| credential)
}

/// Whether the key signed this token, and it has expired or been signed out.
fn has_ended(app: &App, token: &str) -> bool {
    let expiry = app.settings.key.as_ref().and_then(|key| key.expiry(token, i64::MIN));
    expiry.is_some_and(|expiry| expiry <= now() / 1_000_000 || app.signed_out.holds(token))
}

/// The token in our cookie.
pub(super) fn cookie(headers: &HeaderMap) -> Option<&str> {
    let cookies =
        headers.get_all(header::COOKIE).iter().flat_map(|all| all.to_str().unwrap_or("").split(';'));
    cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('=')).next()
}

fn credential(app: &App, headers: &HeaderMap) -> Reply<Credential> {
    let settings = &app.settings;
    let Some(key) = &settings.key else {
        check_host(headers)?;
        check_site(settings, headers)?;
        return Ok(match bearer(headers) {
            Some(token) if signer(settings).has_signed(token, now() / 1_000_000) => Credential::BearerToken,
            Some(_) => Credential::BearerKey,
            None => Credential::Other,
        });
    };
    let is_signed = |token: &str| key.has_signed(token, now() / 1_000_000) && !app.signed_out.holds(token);
    let refusal = match (bearer(headers), cookie(headers)) {
        _ if text(headers, "x-api-key").is_some_and(|offered| key.is(offered)) => {
            return Ok(Credential::Other);
        }
        (Some(offered), _) if key.is(offered) => return Ok(Credential::BearerKey),
        (Some(token), _) if is_signed(token) => return Ok(Credential::BearerToken),
        // A browser that has been given such credentials repeats them for any site's page.
        _ if basic_password(headers).is_some_and(|offered| key.is(&offered)) => {
            return check_site(settings, headers).map(|()| Credential::Other);
        }
        // A browser also sends the cookie for pages on this host's other ports.
        (None, Some(token)) if is_signed(token) => {
            return check_site(settings, headers).map(|()| Credential::Other);
        }
        (None, None) => "Missing authentication",
        _ => "Invalid token",
    };
    Err(Failure::new(StatusCode::UNAUTHORIZED, refusal))
}

/// What signs tokens. With no key a token proves nothing, and only tells that its holder logged in.
pub(super) fn signer(settings: &ServerSettings) -> Secret {
    settings.key.clone().unwrap_or_else(|| Secret::new(b""))
}

/// Guards against DNS rebinding: another site can point its own name at this machine, and its page then counts as
/// ours to the browser.
fn check_host(headers: &HeaderMap) -> Reply<()> {
    let is_local =
        |host: &str| host.parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host()));
    match text(headers, "host").is_none_or(is_local) {
        true => Ok(()),
        false => Err(Failure::new(
            StatusCode::FORBIDDEN,
            "Without TRANSCRIBE_API_KEY, only localhost may be asked for",
        )),
    }
}

/// Browsers say whose page made a request, and a page cannot make them lie. Other programs say nothing.
fn check_site(settings: &ServerSettings, headers: &HeaderMap) -> Reply<()> {
    let is_ours = match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), origin) if site != "same-origin" || origin.is_none() => {
            matches!(site, "same-origin" | "none")
        }
        (site, Some(origin)) => {
            let host = origin.split_once("://").map(|(_, host)| host);
            // Behind a proxy the Host may be another, which the browser's own word settles.
            (site.is_some() && settings.key.is_some()) || (host.is_some() && host == text(headers, "host"))
        }
        _ => true,
    };
    match is_ours || headers.get(header::ORIGIN).is_some_and(|origin| is_listed(settings, origin)) {
        true => Ok(()),
        false => Err(Failure::new(
            StatusCode::FORBIDDEN,
            "Another site's page may not use this server; see --allow-origin",
        )),
    }
}

/// Whether `--allow-origin` names this site.
fn is_listed(settings: &ServerSettings, origin: &HeaderValue) -> bool {
    let mut listed = settings.origins.iter().map(|own| own.trim_end_matches('/').as_bytes());
    listed.any(|own| own.eq_ignore_ascii_case(origin.as_bytes()))
}

/// Which other sites' pages may read our replies. A listed site's may, and may send the cookie. Where there is a
/// key any site's may, since its script gets nothing without holding that key.
pub(super) fn cors(app: &App) -> CorsLayer {
    let (for_origin, for_cookie) = (app.clone(), app.clone());
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            for_origin.settings.key.is_some() || is_listed(&for_origin.settings, origin)
        }))
        .allow_credentials(AllowCredentials::predicate(move |origin, _| {
            is_listed(&for_cookie.settings, origin)
        }))
        .allow_headers(AllowHeaders::mirror_request())
}

/// Words the answer of [`cors`] to a preflight request as Scriberr does: with status 204, and with Scriberr's lists
/// in its spelling, which the layer cannot write. The headers that were asked for follow Scriberr's own.
pub(super) fn word_preflight(response: &mut Response) {
    *response.status_mut() = StatusCode::NO_CONTENT;
    let headers = response.headers_mut();
    let asked = headers.remove(header::ACCESS_CONTROL_ALLOW_HEADERS);
    if headers.contains_key(header::ACCESS_CONTROL_ALLOW_ORIGIN) {
        let asked = asked.as_ref().and_then(|names| names.to_str().ok());
        let names = ["Content-Type, Authorization, X-API-Key"]
            .into_iter()
            .chain(asked)
            .collect::<Vec<_>>()
            .join(", ");
        headers
            .extend(HeaderValue::try_from(names).map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
        let methods = HeaderValue::from_static("GET, POST, PUT, DELETE, OPTIONS");
        headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    }
}
