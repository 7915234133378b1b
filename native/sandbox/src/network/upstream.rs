//! The user's own proxies, as their environment names them. Their passwords stay outside.

use std::{
    io::{self, BufReader, Write},
    net::{IpAddr, SocketAddr, TcpStream},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_paths::Environment;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use socks::{Socks4Stream, Socks5Stream};
use url::Url;

use super::{
    Failure, PATIENCE, authority,
    proxy::{Hop, Request},
    read_head,
    stream::Stream,
    tls::{self, Tls},
};

/// Variables that name further authorities, of which one may have signed the proxy's certificate.
const BUNDLES: [&str; 4] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];
/// As curl has it.
const DEFAULT_PORT: u16 = 1080;

pub struct Upstream {
    for_http: Option<Proxy>,
    for_tunnels: Option<Proxy>,
    exempt: Vec<String>,
}

pub struct Proxy {
    variable: &'static str,
    /// One that cannot be read fails each connection, since the user does not want it made directly.
    url: Result<Url, url::ParseError>,
    bundles: Vec<PathBuf>,
    tls: OnceLock<Result<Arc<rustls::ClientConfig>, rustls::Error>>,
}

impl Upstream {
    pub fn of(environment: &Environment) -> Self {
        let set = |name: &str| environment.get(name).filter(|value| !value.is_empty());
        let proxy = |names: &[&'static str]| {
            let (variable, value) = names.iter().find_map(|name| Some((*name, set(name)?)))?;
            let scheme = if value.contains("://") { "" } else { "http://" };
            let bundles = BUNDLES.into_iter().filter_map(set);
            Some(Proxy {
                variable,
                url: Url::parse(&format!("{scheme}{value}")),
                bundles: bundles.map(PathBuf::from).collect(),
                tls: OnceLock::new(),
            })
        };
        let (http, https) = (["http_proxy", "HTTP_PROXY"], ["https_proxy", "HTTPS_PROXY"]);
        let all = ["all_proxy", "ALL_PROXY"];
        let exempt = set("no_proxy").or(set("NO_PROXY"));
        let exempt = exempt.map_or("", String::as_str).split([',', ' ']);
        // Some programs take either variable for both, and we cannot tell which program asks.
        Self {
            for_http: proxy(&[http, all, https].concat()),
            for_tunnels: proxy(&[https, all, http].concat()),
            exempt: exempt.map(str::to_lowercase).collect(),
        }
    }

    pub fn proxy_for(&self, request: &Request) -> Option<&Proxy> {
        let proxy = match request.is_plain_http() {
            true => &self.for_http,
            false => &self.for_tunnels,
        };
        let is_exempt = |entry: &String| exempts(entry, &request.host, request.port);
        proxy
            .as_ref()
            .filter(|_| !self.exempt.iter().any(is_exempt))
    }
}

/// Whether an entry of `no_proxy` covers a host: a domain or an address, perhaps with a port, or a network.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    if let (Ok(network), Ok(address)) = (entry.parse::<IpNet>(), host.parse::<IpAddr>()) {
        return network.contains(&address);
    }
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    let domain = name
        .trim_start_matches(['*', '.', '['])
        .trim_end_matches(']');
    entry == "*" || entry == host || host == domain || host.ends_with(&format!(".{domain}"))
}

impl Proxy {
    /// `addresses` are the host's, for a proxy that cannot look up a name.
    pub fn open(
        &self,
        request: &Request,
        addresses: impl FnOnce() -> Result<Vec<SocketAddr>, Failure>,
    ) -> Result<Hop, Failure> {
        let (host, port) = (request.host.as_str(), request.port);
        let failed = |error: io::Error| {
            let cause = format!("the user's own proxy in {}: {error}", self.variable);
            Failure::Unreachable(authority(host, port), io::Error::other(cause))
        };
        let url = self.url.as_ref();
        let url = url.map_err(|error| failed(io::Error::other(*error)))?;
        let at = url.socket_addrs(|| Some(DEFAULT_PORT)).map_err(failed)?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let (user, password) = (
            decoded(url.username()),
            decoded(url.password().unwrap_or_default()),
        );
        let tunnel = match url.scheme() {
            "http" | "https" => {
                let sign_in = (!user.is_empty()).then(|| {
                    let user = BASE64_STANDARD.encode(format!("{user}:{password}"));
                    format!("Proxy-Authorization: Basic {user}\r\n")
                });
                let opened = self.open_http(url, &at, request, sign_in.unwrap_or_default());
                return opened.map_err(failed);
            }
            "socks" | "socks5" | "socks5h" if user.is_empty() => {
                Socks5Stream::connect(&*at, (host, port)).map(Socks5Stream::into_inner)
            }
            "socks" | "socks5" | "socks5h" => {
                Socks5Stream::connect_with_password(&*at, (host, port), &user, &password)
                    .map(Socks5Stream::into_inner)
            }
            "socks4a" => {
                Socks4Stream::connect(&*at, (host, port), &user).map(Socks4Stream::into_inner)
            }
            "socks4" => {
                let address = addresses()?.into_iter().find(SocketAddr::is_ipv4);
                let address = address.ok_or(io::ErrorKind::AddrNotAvailable.into());
                let stream = address.and_then(|to| Socks4Stream::connect(&*at, to, &user));
                stream.map(Socks4Stream::into_inner)
            }
            other => Err(io::Error::other(format!("{other}:// is not supported"))),
        };
        Ok(Hop::Host(Box::new(tunnel.map_err(failed)?)))
    }

    fn open_http(
        &self,
        url: &Url,
        at: &[SocketAddr],
        request: &Request,
        sign_in: String,
    ) -> io::Result<Hop> {
        let socket = TcpStream::connect(at)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let stream: Box<dyn Stream> = if url.scheme() == "https" {
            let settings = || tls::settings(self.bundles.iter().map(Path::new));
            let settings = self.tls.get_or_init(settings).clone();
            let settings = settings.map_err(io::Error::other)?;
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            Box::new(Tls::start(socket, host, settings)?)
        } else {
            Box::new(socket)
        };
        if !request.is_one_message() {
            tunnel(&*stream, &authority(&request.host, request.port), &sign_in)?;
        }
        stream.socket().set_read_timeout(None)?;
        Ok(match request.is_one_message() {
            true => Hop::Proxy(stream, sign_in),
            false => Hop::Host(stream),
        })
    }
}

fn tunnel(mut proxy: &dyn Stream, to: &str, sign_in: &str) -> io::Result<()> {
    proxy.write_all(format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{sign_in}\r\n").as_bytes())?;
    // Byte by byte, since what follows is the host's.
    let answer = read_head(&mut BufReader::with_capacity(1, proxy))?;
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(&answer).map_err(io::Error::other)?;
    match response.code.unwrap_or_default() {
        200..300 => Ok(()),
        code => Err(io::Error::other(format!("it answered {code}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_domains_ports_and_networks() {
        for (entry, host, expected) in [
            ("*", "a.example", true),
            (".example", "a.example", true),
            ("*.a.example", "b.a.example", true),
            ("a.example", "ba.example", false),
            ("a.example:443", "a.example", true),
            ("a.example:80", "a.example", false),
            ("10.0.0.0/8", "10.1.2.3", true),
            ("10.0.0.0/8", "11.1.2.3", false),
            ("[fd00::1]:443", "fd00::1", true),
            ("", "a.example", false),
        ] {
            assert_eq!(exempts(entry, host, 443), expected, "{entry} {host}");
        }
    }
}
