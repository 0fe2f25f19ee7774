//! Reaching the broker: its address, credentials and certificates.

use std::error::Error as _;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;

use super::broker::Broker;
use crate::error::{Context, ErrorKind, Result};

/// A connection that answers no ping for a few of these is dropped and made anew.
const PING: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct BrokerAddress {
    /// One or more, with commas between. Each may hold `user:password@` or `token@`, so it is never logged.
    pub urls: String,
    /// A `.creds` file, or a file that holds an NKey seed.
    pub credentials: Option<PathBuf>,
    pub authority: Option<PathBuf>,
    /// A client certificate and its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
}

impl BrokerAddress {
    /// Waits for a broker that is not up yet. Fails if it will not have us, or has no JetStream.
    pub async fn connect(&self, most_ahead: usize) -> Result<Arc<Broker>> {
        let servers: Vec<ServerAddr> = (self.urls.split(',').map(|url| url.trim().parse().ok()))
            .collect::<Option<_>>()
            .ok_or_else(|| ErrorKind::Setting.error("--nats must be an address such as nats://host:4222"))?;
        let name = format!("{}:{}", servers[0].host(), servers[0].port());
        let mut is_first = true;
        let client = loop {
            match self.options(&servers[0])?.connect(&servers[..]).await {
                Ok(client) => break client,
                Err(error) if is_passing(&error) => {
                    if std::mem::take(&mut is_first) {
                        tracing::warn!("waiting for NATS at {name}: {error}");
                    }
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                Err(error) => {
                    return Err(error).context(ErrorKind::Setting, format_args!("cannot use NATS at {name}"));
                }
            }
        };
        let what = format!("cannot use JetStream at {name} (was nats-server started with -js?)");
        Broker::open(client, most_ahead).await.map(Arc::new).context(ErrorKind::Network, what)
    }

    fn options(&self, server: &ServerAddr) -> Result<ConnectOptions> {
        let announce = |event| async move {
            match event {
                Event::Connected => tracing::info!("connected to NATS"),
                Event::Disconnected => tracing::warn!("lost the connection to NATS"),
                other => tracing::debug!("NATS: {other}"),
            }
        };
        let mut options =
            ConnectOptions::new().name("transcribe").ping_interval(PING).event_callback(announce);
        let plain = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        options = match (server.username(), server.password()) {
            (Some(user), Some(password)) => options.user_and_password(plain(user), plain(password)),
            (Some(token), None) => options.token(plain(token)),
            (None, _) => options,
        };
        let readable = |path: &PathBuf| {
            std::fs::read_to_string(path)
                .context(ErrorKind::Setting, format_args!("cannot read {}", path.display()))
        };
        if let Some(path) = &self.credentials {
            let text = readable(path)?;
            options = match text.trim() {
                seed if seed.starts_with("SU") => options.nkey(seed.to_owned()),
                _ => options.credentials(&text).context(ErrorKind::Setting, path.display())?,
            };
        }
        if let Some(path) = &self.authority {
            readable(path)?;
            options = options.add_root_certificates(path.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = &self.certificate {
            readable(certificate).and(readable(key))?;
            options = options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
        }
        Ok(options)
    }
}

/// Whether the broker may simply not be up yet.
///
/// A refused certificate comes as a failure of input and output too. It is told from a closed port by its cause,
/// which TLS reports as invalid data.
fn is_passing(error: &ConnectError) -> bool {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let is_tls = causes
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::InvalidData);
    matches!(error.kind(), ConnectErrorKind::Io | ConnectErrorKind::TimedOut | ConnectErrorKind::Dns)
        && !is_tls
}
