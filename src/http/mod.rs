//! What every HTTP request of ours has in common: its TLS, its timeouts and the rules for proxies.

mod mistakes;
mod proxy;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::{AgentScope, WithBody, WithoutBody};
use ureq::{Agent, RequestBuilder};
use url::Url;

pub(crate) use self::mistakes::{check_secret, tls_trouble};
pub(crate) use self::proxy::is_loopback;
pub(crate) use self::wait::asked_wait;
use crate::error::Result;

/// How long looking up a name may take, and then connecting to it.
const PATIENCE: Duration = Duration::from_secs(15);

/// The settings that every agent starts from. It trusts the system's certificates, and gives a reply of any
/// status to its caller. It goes to the very address that it is given: no proxy and no redirect may choose another.
pub(crate) fn direct() -> ConfigBuilder<AgentScope> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("transcribe/", env!("CARGO_PKG_VERSION")))
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
}

/// An agent, and the way that its requests take.
#[derive(Clone)]
pub(crate) struct Client {
    agent: Agent,
    proxy_variable: Option<String>,
}

impl Client {
    /// One that takes no notice of the environment's proxies.
    pub fn new(config: ConfigBuilder<AgentScope>) -> Self {
        Self { agent: config.build().new_agent(), proxy_variable: None }
    }

    /// One for the server of `url`, through the proxy that the environment names for it, if any.
    pub fn to(url: &Url, config: ConfigBuilder<AgentScope>) -> Result<Self> {
        let (proxy_variable, proxy) = proxy::choose(url, |name| std::env::var(name).ok())?.unzip();
        Ok(Self { agent: config.proxy(proxy).build().new_agent(), proxy_variable })
    }

    /// The variable that names the proxy in use.
    pub fn proxy_variable(&self) -> Option<&str> {
        self.proxy_variable.as_deref()
    }

    pub fn get(&self, url: &str) -> RequestBuilder<WithoutBody> {
        self.agent.get(url)
    }

    pub fn post(&self, url: &str) -> RequestBuilder<WithBody> {
        self.agent.post(url)
    }

    pub fn delete(&self, url: &str) -> RequestBuilder<WithoutBody> {
        self.agent.delete(url)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn an_agent_follows_no_redirect() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().map(|line| line.unwrap()).find(String::is_empty);
            stream.write_all(b"HTTP/1.1 302 Found\r\nlocation: /next\r\ncontent-length: 0\r\n\r\n").unwrap();
        });
        let client = Client::to(&url.parse().unwrap(), direct()).unwrap();
        assert_eq!(client.get(&url).call().unwrap().status(), 302);
    }
}
