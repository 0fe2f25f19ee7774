//! The mistakes that the HTTP and TLS libraries would tell in their own words.

use crate::error::{ErrorKind, Result};

/// Refuses a `secret`, from the variable `name`, that no header can carry. It is not quoted.
pub(crate) fn check_secret(name: &str, secret: &str) -> Result<()> {
    if secret.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
        return Ok(());
    }
    Err(ErrorKind::Setting
        .error(format_args!("{name} must hold only visible ASCII characters, with no accent or line break")))
}

/// What is wrong and what to do, if `cause` is a failure of TLS. Another try would fail alike.
pub(crate) fn tls_trouble(cause: &ureq::Error) -> Option<String> {
    let cause = match cause {
        ureq::Error::Rustls(cause) => cause,
        ureq::Error::Io(cause) => cause.get_ref()?.downcast_ref()?,
        _ => return None,
    };
    Some(match cause {
        rustls::Error::InvalidMessage(_) => {
            "that port does not speak HTTPS; try http:// in the address".to_owned()
        }
        _ => format!(
            "no secure connection could be made ({cause}); for a private certificate, or behind a proxy that \
             inspects TLS, set SSL_CERT_FILE to its certificate"
        ),
    })
}
