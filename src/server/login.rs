//! Trading the key for a token, and for the cookie that the page uses.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::access::{COOKIE, signer};
use super::failure::{ErrorBody, Failure, Reply};
use super::token::TOKEN_LIFE;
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
pub(super) async fn login(State(app): State<App>, body: Bytes) -> Reply<impl IntoResponse> {
    let is_whole =
        |login: &Login| (1..=LONGEST_NAME).contains(&login.username.len()) && !login.password.is_empty();
    let login = serde_json::from_slice(&body).ok().filter(is_whole);
    let Login { username, password } = login.ok_or_else(|| Failure::bad("Invalid request"))?;
    if app.settings.key.as_ref().is_some_and(|key| !key.is(&password)) {
        return Err(Failure::new(StatusCode::UNAUTHORIZED, "Invalid credentials"));
    }
    let token = signer(&app.settings).token(&username, now() / 1_000_000);
    Ok((cookie(&token, TOKEN_LIFE), Json(json!({"token": token, "user": {"id": 1, "username": username}}))))
}

/// Clear the cookie
#[utoipa::path(post, path = "/api/v1/auth/logout", tag = "scriberr", security(()), responses(
    (status = 200, description = "`message`", body = Object),
))]
pub(super) async fn logout() -> impl IntoResponse {
    (cookie("", 0), Json(json!({"message": "Logged out successfully"})))
}
