//! A key, and the tokens that it signs. They are JSON Web Tokens, as Scriberr's are, and die with the key.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::error::{ErrorKind, Result};

/// Seconds.
pub(super) const TOKEN_LIFE: i64 = 24 * 3600;
const HEADER: &str = r#"{"alg":"HS256","typ":"JWT"}"#;

/// Only its digest is kept, so it cannot be logged, and comparing takes as long whatever the lengths.
#[derive(Clone)]
pub(crate) struct Secret([u8; 32]);

impl Secret {
    /// The key in the environment variable `name`, unless that is unset or empty.
    pub fn from_variable(name: &str) -> Result<Option<Self>> {
        match std::env::var_os(name).unwrap_or_default().as_encoded_bytes() {
            [] => Ok(None),
            key if key.iter().all(u8::is_ascii_graphic) => Ok(Some(Self::new(key))),
            _ => Err(ErrorKind::Setting
                .error(format_args!("{name} must hold only visible ASCII characters, with no spaces"))),
        }
    }

    pub(super) fn new(key: &[u8]) -> Self {
        Self(Sha256::digest(key).into())
    }

    pub(super) fn is(&self, offered: &str) -> bool {
        self.0.ct_eq(&Self::new(offered.as_bytes()).0).into()
    }

    /// `now` is in seconds since 1970.
    pub(super) fn token(&self, username: &str, now: i64) -> String {
        // Each is unlike any other, so that signing out ends only that one.
        let id = uuid::Uuid::new_v4().simple().to_string();
        let claims =
            json!({"user_id": 1, "username": username, "iat": now, "exp": now + TOKEN_LIFE, "jti": id});
        let signed = format!("{}.{}", BASE64.encode(HEADER), BASE64.encode(claims.to_string()));
        format!("{signed}.{}", BASE64.encode(hmac::sign(&self.signer(), signed.as_bytes())))
    }

    pub(super) fn has_signed(&self, token: &str, now: i64) -> bool {
        self.expiry(token, now).is_some()
    }

    /// When a token will expire, if this key signed it and that is after `now`. Its header is never read, so it cannot
    /// choose the algorithm. Only one spelling of it passes, since Base64 is read strictly.
    pub(super) fn expiry(&self, token: &str, now: i64) -> Option<i64> {
        let expiry = || {
            let (signed, signature) = token.rsplit_once('.')?;
            hmac::verify(&self.signer(), signed.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
            let claims: Value =
                serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()?;
            claims["exp"].as_i64()
        };
        expiry().filter(|&expiry| now < expiry)
    }

    fn signer(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_good_for_a_day_with_its_own_key_and_unchanged() {
        let (key, other) = (Secret::new(b"one"), Secret::new(b"two"));
        assert!(key.is("one") && !key.is("one ") && !key.is(""));
        let token = key.token("a \"name\"", 1000);
        assert!(key.has_signed(&token, 999 + TOKEN_LIFE) && !key.has_signed(&token, 1000 + TOKEN_LIFE));
        assert!(!other.has_signed(&token, 1000));
        let later = key.token("a \"name\"", 2000);
        let spliced = format!("{}.{}", later.rsplit_once('.').unwrap().0, token.rsplit_once('.').unwrap().1);
        for bad in [&spliced, "", "..", "one"] {
            assert!(!key.has_signed(bad, 1000), "{bad}");
        }
    }
}
