//! Trading the key for a token, and for the cookie that the page uses.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::access::{self, COOKIE, signer};
use super::failure::{ErrorBody, Failure, Reply};
use super::token::TOKEN_LIFE;
use super::visitor::Visitor;
use crate::jobs::now;

/// The token holds the name, and must fit in a cookie.
const LONGEST_NAME: usize = 256;

#[derive(Deserialize, ToSchema)]
struct Login {
    /// Any name.
    username: String,
    /// The API key.
    password: String,
}

fn cookie(token: &str, life: i64) -> [(header::HeaderName, String); 1] {
    [(header::SET_COOKIE, format!("{COOKIE}={token}; Path=/; Max-Age={life}; HttpOnly; SameSite=Strict"))]
}

/// Get a token that is good for a day
#[utoipa::path(post, path = "/api/v1/auth/login", tag = "scriberr", security(()), request_body = Login, responses(
    (status = 200, description = "`token` and `user`", body = Object),
    (status = "4XX", description = "A bad request, or the wrong key", body = ErrorBody),
))]
pub(super) async fn login(
    State(app): State<App>,
    Extension(visitor): Extension<Arc<Visitor>>,
    body: Bytes,
) -> Reply<impl IntoResponse> {
    let is_whole =
        |login: &Login| (1..=LONGEST_NAME).contains(&login.username.len()) && !login.password.is_empty();
    let login = serde_json::from_slice(&body).ok().filter(is_whole);
    let Login { username, password } = login.ok_or_else(|| Failure::bad("Invalid request"))?;
    if let Some(key) = &app.settings.key {
        let wrong = || Failure::new(StatusCode::UNAUTHORIZED, "Invalid credentials");
        app.guesses.judge(&visitor, || key.is(&password).then_some(()).ok_or_else(wrong)).await?;
    }
    let token = signer(&app.settings).token(&username, now() / 1_000_000);
    Ok((cookie(&token, TOKEN_LIFE), Json(json!({"token": token, "user": {"id": 1, "username": username}}))))
}

/// End the token that is sent, and clear the cookie
#[utoipa::path(post, path = "/api/v1/auth/logout", tag = "scriberr", security(()), responses(
    (status = 200, description = "`message`", body = Object),
))]
pub(super) async fn logout(
    State(app): State<App>,
    Extension(visitor): Extension<Arc<Visitor>>,
    headers: HeaderMap,
) -> Reply<impl IntoResponse> {
    for token in [access::bearer(&headers), access::cookie(&headers)].into_iter().flatten() {
        let Some(key) = &app.settings.key else { break };
        // A forged token is a guess at the key, and the time that this takes would tell a right one.
        let wrong = || Failure::new(StatusCode::UNAUTHORIZED, "Invalid token");
        match app.guesses.judge(&visitor, || key.expiry(token, now() / 1_000_000).ok_or_else(wrong)).await {
            Ok(expiry) if !app.signed_out.holds(token) => {
                let (shared, token) = (app.clone(), token.to_owned());
                app.queue(move |queue| shared.signed_out.add(&token, expiry, queue)).await?;
            }
            Err(failure) if failure.status != StatusCode::UNAUTHORIZED => return Err(failure),
            _ => {}
        }
    }
    Ok((cookie("", 0), Json(json!({"message": "Logged out successfully"}))))
}
