//! The host in `WebFetch(domain:…)` and `Network(…)`.

use std::net::IpAddr;

use url::Host;

use crate::text::wildcard::matches_stars;

/// A name or an address, in lower case. It may have stars.
#[derive(Clone, Debug)]
pub(super) struct HostPattern(String);

impl HostPattern {
    pub fn new(text: &str) -> Self {
        Self(plain(text))
    }

    /// Of `host`, `host:port` or `[address]:port`.
    pub fn with_port(text: &str) -> (Self, Option<u16>) {
        let halves = text.trim().rsplit_once(':');
        let halves = halves.filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        match halves {
            Some((host, "*")) => (Self::new(host), None),
            Some((host, port)) if port.parse::<u16>().is_ok() => {
                (Self::new(host), port.parse().ok())
            }
            _ => (Self::new(text), None),
        }
    }

    pub fn is(&self, host: &str) -> bool {
        self.0 == plain(host)
    }

    /// Only a first `*.` reaches across dots.
    pub fn must_mean(&self, host: &str) -> bool {
        let (wanted, host) = (&self.0, plain(host));
        let as_long = wanted.split('.').count() == host.split('.').count();
        let is_open = wanted == "*" || wanted.starts_with("*.") && wanted.matches('*').count() == 1;
        (as_long || is_open) && matches_stars(wanted, &host)
    }

    /// Under any spelling of the same name or address.
    pub fn may_mean(&self, host: &str) -> bool {
        let host = plain(host);
        let (wanted, usual) = (usual(&self.0), usual(&host));
        matches_stars(&self.0, &host) || matches_stars(&wanted, &usual)
    }
}

fn plain(host: &str) -> String {
    let host = host.trim().trim_matches(['[', ']']);
    host.trim_end_matches('.').to_lowercase()
}

/// Punycode for a name, one form of an address, and `localhost` for this machine.
fn usual(host: &str) -> String {
    let address = match (host.parse::<IpAddr>(), Host::parse(host)) {
        (Ok(address), _) => address.to_canonical(),
        (_, Ok(Host::Ipv4(address))) => address.into(),
        (_, Ok(name)) => return name.to_string(),
        _ => return host.to_owned(),
    };
    match address.is_loopback() || address.is_unspecified() {
        true => "localhost".to_owned(),
        false => address.to_string(),
    }
}
