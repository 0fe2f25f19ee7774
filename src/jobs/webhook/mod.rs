//! Telling a client's address that its job has ended.

mod ssrf;

use std::io;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Error as HttpError};
use url::{Host, Url};

use self::ssrf::is_allowed;
use crate::error::{ErrorKind, Result};
use crate::http;

const TIMEOUT: Duration = Duration::from_secs(10);
const REFUSAL: &str = "webhooks go to loopback and private addresses only with --private-webhooks, and never to link-local ones";

pub(crate) struct Webhook {
    pub url: String,
    /// JSON.
    pub body: String,
}

pub(super) struct Delivery {
    pub id: i64,
    pub failures: u32,
    pub webhook: Webhook,
}

pub(crate) struct WebhookSender {
    agent: Agent,
    allow_private: bool,
}

/// Judges the very addresses that are connected to, so a name cannot change its meaning after a check.
#[derive(Debug)]
struct Guard {
    allow_private: bool,
}

impl Resolver for Guard {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> std::result::Result<ResolvedSocketAddrs, HttpError> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        match addresses.iter().all(|address| is_allowed(address.ip(), self.allow_private)) {
            true => Ok(addresses),
            false => Err(io::Error::new(io::ErrorKind::PermissionDenied, REFUSAL).into()),
        }
    }
}

impl WebhookSender {
    pub(super) fn new(allow_private: bool) -> Self {
        // The guard against SSRF judges the address, so no proxy or redirect may choose another.
        let config = http::direct()
            .max_idle_connections(0)
            .timeout_global(Some(TIMEOUT))
            .user_agent("Scriberr-Webhook/1.0");
        let agent = Agent::with_parts(config.build(), DefaultConnector::default(), Guard { allow_private });
        Self { agent, allow_private }
    }

    /// Refuses now what could be seen to fail later, without looking up a name.
    pub fn check(&self, url: &str) -> Result<()> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let allowed = match url.as_ref().and_then(Url::host) {
            None => return Err(ErrorKind::Input.error("callback_url must be an http or https address")),
            Some(Host::Ipv4(address)) => is_allowed(address.into(), self.allow_private),
            Some(Host::Ipv6(address)) => is_allowed(address.into(), self.allow_private),
            Some(Host::Domain(name)) => self.allow_private || name != "localhost",
        };
        if allowed { Ok(()) } else { Err(ErrorKind::Input.error(REFUSAL)) }
    }

    pub(super) fn post(&self, Webhook { url, body }: &Webhook) -> std::result::Result<(), String> {
        let mut url = Url::parse(url).map_err(|cause| cause.to_string())?;
        url.set_fragment(None);
        // The rest of the address may be a secret.
        let origin = url.origin().ascii_serialization();
        match self.agent.post(url.as_str()).content_type("application/json").send(body) {
            Ok(reply) if reply.status().is_success() => Ok(()),
            Ok(reply) => Err(format!("{origin} answered {}", reply.status())),
            Err(cause) => Err(format!("{origin}: {cause}")),
        }
    }
}
