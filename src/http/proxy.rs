//! Which proxy a request takes, by the variables that curl and Python read.
//!
//! The variable for the address's scheme comes first, then `all_proxy`, each in lower case before upper. This machine
//! is never asked through a proxy, to which a loopback address would mean its own.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;
use url::Url;

use crate::error::{ErrorKind, Result};

/// The proxy for `url` and the variable that names it. `environment` gives a variable's value.
pub(super) fn choose(
    url: &Url,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<(String, Proxy)>> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| {
            let value = environment(&name)?.trim().to_owned();
            (!value.is_empty()).then_some((name, value))
        })
    };
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default());
    let (_, exceptions) = variable("no_proxy").unwrap_or_default();
    let mut exceptions = exceptions.split([',', ' ']).filter(|entry| !entry.is_empty());
    if is_loopback(host) || exceptions.any(|entry| covers(&entry.to_ascii_lowercase(), host, port)) {
        return Ok(None);
    }
    let Some((name, value)) = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"))
    else {
        return Ok(None);
    };
    // Going round a proxy that cannot be understood might give away what it was to hide. The value may hold a password.
    let proxy = Proxy::new(&value).map_err(|_| {
        ErrorKind::Setting.error(format_args!(
            "{name} must be a proxy's address, such as http://proxy:3128 or socks5h://proxy:1080"
        ))
    })?;
    Ok(Some((name, proxy)))
}

/// Whether a URL's host, without its port, means this machine. No name is looked up.
pub(crate) fn is_loopback(host: &str) -> bool {
    let name = host.to_ascii_lowercase();
    name == "localhost"
        || name.ends_with(".localhost")
        || address(&name).is_some_and(|address| address.to_canonical().is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Whether an entry of `no_proxy` stands for this host and port.
fn covers(entry: &str, host: &str, port: Option<u16>) -> bool {
    if let Ok(network) = entry.replace(['[', ']'], "").parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    // The colons of a bare IPv6 address set off no port.
    let pattern = match entry.rsplit_once(':').filter(|_| address(entry).is_none()) {
        Some((pattern, own)) if own.parse().ok() == port => pattern,
        Some(_) => return false,
        None => entry,
    };
    if let Some(start) = pattern.strip_suffix('*') {
        return host.starts_with(start);
    }
    if address(host).is_some() {
        return address(host) == address(pattern);
    }
    let domain = pattern.trim_start_matches('*').trim_matches('.');
    host.trim_end_matches('.').strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variable that decides for `url`, among `variables`.
    fn chosen(url: &str, variables: &[(&str, &str)]) -> Result<Option<String>> {
        let environment = |name: &str| Some(variables.iter().find(|(own, _)| *own == name)?.1.to_owned());
        Ok(choose(&url.parse().unwrap(), environment)?.map(|(name, _)| name))
    }

    #[test]
    fn the_schemes_own_variable_comes_first_and_lower_case_before_upper() {
        let cases: [(&str, &[&str], Option<&str>); 7] = [
            ("https://hub.example", &["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"], Some("HTTPS_PROXY")),
            ("http://hub.example", &["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"], Some("HTTP_PROXY")),
            ("https://hub.example", &["HTTPS_PROXY", "https_proxy"], Some("https_proxy")),
            ("https://hub.example", &["HTTP_PROXY", "ALL_PROXY"], Some("ALL_PROXY")),
            ("https://hub.example", &["HTTP_PROXY"], None),
            ("http://hub.example", &["HTTPS_PROXY"], None),
            ("http://localhost:8080", &["HTTP_PROXY", "ALL_PROXY"], None),
        ];
        for (url, names, expected) in cases {
            let variables: Vec<_> = names.iter().map(|&name| (name, "proxy.example:3128")).collect();
            assert_eq!(chosen(url, &variables).unwrap().as_deref(), expected, "{url} {names:?}");
        }
    }

    #[test]
    fn an_empty_variable_is_unset_and_a_bad_one_is_refused_without_its_password() {
        let socks = ("ALL_PROXY", "socks5h://proxy.example");
        assert_eq!(
            chosen("https://hub.example", &[("https_proxy", " "), socks]).unwrap().unwrap(),
            "ALL_PROXY"
        );
        let error = chosen("https://hub.example", &[("HTTPS_PROXY", "ftp://me:secret@proxy.example"), socks]);
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with("HTTPS_PROXY must be") && !error.contains("secret"), "{error}");
    }

    #[test]
    fn exceptions_are_domains_addresses_or_networks_with_or_without_a_port() {
        for (list, host, is_excepted) in [
            ("*", "hub.example", true),
            ("other.example, Hub.Example", "hub.example", true),
            ("hub.example", "cdn.hub.example", true),
            (".hub.example", "hub.example", true),
            ("*.hub.example", "cdn.hub.example.", true),
            ("hub.example", "myhub.example", false),
            ("hub.example:443", "hub.example", true),
            ("hub.example:8443", "hub.example", false),
            ("192.0.2.7", "192.0.2.7:81", true),
            ("2.7", "192.0.2.7", false),
            ("192.0.2.*", "192.0.2.7", true),
            ("192.0.2.0/25", "192.0.2.127", true),
            ("192.0.2.0/25", "192.0.2.128", false),
            ("2001:db8::1", "[2001:db8:0::1]", true),
            ("[2001:db8::1]:81", "[2001:db8::1]:81", true),
            ("2001:db8::/32", "[2001:db8::1]", true),
            ("2001:db8::/32,,.", "hub.example", false),
        ] {
            let variables = [("ALL_PROXY", "proxy.example"), ("NO_PROXY", list)];
            let proxy = chosen(&format!("https://{host}"), &variables).unwrap();
            assert_eq!(proxy.is_none(), is_excepted, "{host} in {list}");
        }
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
}
