//! The user's own proxy, where their environment names one. Its password stays outside.

use std::{
    io::{self, Write},
    net::TcpStream,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_paths::Environment;
use percent_encoding::percent_decode_str;
use url::Url;

use super::read_head;

pub struct Upstream {
    url: Url,
    exempt: Vec<String>,
}

impl Upstream {
    pub fn of(environment: &Environment) -> Option<Self> {
        let first = |names: &[&str]| {
            let mut values = names.iter().filter_map(|name| environment.get(*name));
            values.find(|value| !value.is_empty())
        };
        let named = first(&["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"])?;
        let scheme = if named.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{named}")).ok();
        let exempt = first(&["no_proxy", "NO_PROXY"])
            .map_or("", String::as_str)
            .split(',');
        Some(Self {
            url: url.filter(|url| url.scheme() == "http")?,
            exempt: exempt.map(|name| name.trim().to_lowercase()).collect(),
        })
    }

    pub fn serves(&self, host: &str) -> bool {
        !self.exempt.iter().any(|name| {
            let domain = name.trim_start_matches(['*', '.']);
            name == "*" || host == domain || host.ends_with(&format!(".{domain}"))
        })
    }

    pub fn tunnel(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let mut stream = TcpStream::connect(&*self.url.socket_addrs(|| None)?)?;
        let authority = if host.contains(':') {
            format!("[{host}]:{port}")
        } else {
            format!("{host}:{port}")
        };
        let mut head = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n");
        if !self.url.username().is_empty() {
            let user = [self.url.username(), self.url.password().unwrap_or_default()].join(":");
            let user = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&user)));
            head += &format!("Proxy-Authorization: Basic {user}\r\n");
        }
        stream.write_all((head + "\r\n").as_bytes())?;
        let (answer, _) = read_head(&stream)?;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&answer).map_err(io::Error::other)?;
        match response.code.unwrap_or_default() {
            200 => Ok(stream),
            code => Err(io::Error::other(format!(
                "the user's own proxy answered {code}"
            ))),
        }
    }
}
