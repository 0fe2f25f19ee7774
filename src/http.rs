//! What every HTTP request of ours has in common: its TLS, its timeouts and the rule for proxies.
//!
//! A request goes through the environment's proxy (`ALL_PROXY`, `HTTPS_PROXY` or `HTTP_PROXY`, less `NO_PROXY`)
//! unless it is for this machine or its agent is [`direct`]. To a proxy, a loopback address would mean the
//! proxy's own machine. The address that is asked for decides, and any redirects take the same way.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::{AgentScope, WithBody, WithoutBody};
use ureq::{Agent, RequestBuilder};

/// How long looking up a name may take, and then connecting to it.
const PATIENCE: Duration = Duration::from_secs(15);

/// The settings that every agent starts from. It trusts the system's certificates, and gives a reply of any
/// status to its caller.
pub(crate) fn config() -> ConfigBuilder<AgentScope> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("transcribe/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
}

/// [`config`] for requests that must go to the very address that they name: no proxy and no redirect may choose
/// another.
pub(crate) fn direct() -> ConfigBuilder<AgentScope> {
    config().proxy(None).max_redirects(0)
}

/// An agent that applies the rule for proxies to each request.
#[derive(Clone)]
pub(crate) struct Client(Agent);

impl Client {
    pub fn new(config: ConfigBuilder<AgentScope>) -> Self {
        Self(config.build().new_agent())
    }

    pub fn get(&self, url: &str) -> RequestBuilder<WithoutBody> {
        routed(self.0.get(url))
    }

    pub fn post(&self, url: &str) -> RequestBuilder<WithBody> {
        routed(self.0.post(url))
    }
}

fn routed<Body>(request: RequestBuilder<Body>) -> RequestBuilder<Body> {
    if request.uri_ref().and_then(|uri| uri.host()).is_some_and(is_loopback) {
        request.config().proxy(None).build()
    } else {
        request
    }
}

/// Whether a URL's host, without its port, means this machine. No name is looked up.
pub(crate) fn is_loopback(host: &str) -> bool {
    let name = host.to_ascii_lowercase();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name == "localhost"
        || name.ends_with(".localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use ureq::Proxy;

    use super::*;

    /// Answers one request with `status`, and gives its address and then that request's first line.
    fn answer_once(status: &'static str) -> (String, std::thread::JoinHandle<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let answer = move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let reply = format!("HTTP/1.1 {status}\r\nlocation: /next\r\ncontent-length: 0\r\n\r\n");
            stream.write_all(reply.as_bytes()).unwrap();
            head[0].clone()
        };
        (url, std::thread::spawn(answer))
    }

    #[test]
    fn loopback_is_known_in_every_spelling() {
        for host in
            ["localhost", "LocalHost", "a.localhost", "127.0.0.1", "127.8.9.1", "[::1]", "[::ffff:127.0.0.1]"]
        {
            assert!(is_loopback(host), "{host}");
        }
        for host in
            ["", "notlocalhost", "localhost.example", "127.0.0.1.example", "192.0.2.1", "[2001:db8::1]"]
        {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn only_another_machine_is_asked_through_the_proxy() {
        let ((proxy, proxy_heard), (server, _)) =
            (answer_once("403 Forbidden"), answer_once("404 Not Found"));
        let client = Client::new(config().proxy(Some(Proxy::new(&proxy).unwrap())));
        assert_eq!(client.get(&server).call().unwrap().status(), 404);
        // The name is left to the proxy, which refuses, so it is never looked up.
        assert!(matches!(client.get("http://hub.invalid").call(), Err(ureq::Error::ConnectProxyFailed(_))));
        assert_eq!(proxy_heard.join().unwrap(), "CONNECT hub.invalid:80 HTTP/1.1");
    }

    #[test]
    fn a_direct_agent_follows_no_redirect() {
        let (server, _) = answer_once("302 Found");
        assert_eq!(Client::new(direct()).get(&server).call().unwrap().status(), 302);
    }
}
