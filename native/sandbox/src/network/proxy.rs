//! The HTTP proxy of confined commands. It tunnels HTTPS, and never looks inside.

use std::{
    io::{self, Write},
    net::TcpStream,
};

use url::{Host, Position, Url};

use super::{Failure, read_head, relay};

/// What a client asks for.
#[derive(Debug, PartialEq, Eq)]
struct Request {
    host: String,
    port: u16,
    /// The head to pass on. A tunnel has none.
    head: Option<Vec<u8>>,
}

/// Serves one connection. `open` leads to a host and port, if that is allowed.
pub fn serve(
    mut client: &TcpStream,
    open: impl FnOnce(&str, u16) -> Result<TcpStream, Failure>,
) -> io::Result<()> {
    let (head, rest) = read_head(client)?;
    let Some(request) = parse(&head) else {
        return answer(
            client,
            "400 Bad Request",
            "This is not a request for an HTTP proxy.",
        );
    };
    let mut server = match open(&request.host, request.port) {
        Ok(server) => server,
        Err(failure @ Failure::Refused(_)) => return answer(client, "403 Forbidden", failure),
        Err(failure) => return answer(client, "502 Bad Gateway", failure),
    };
    match request.head {
        Some(head) => server.write_all(&head)?,
        None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
    }
    server.write_all(&rest)?;
    relay(client, &server);
    Ok(())
}

fn answer(mut client: &TcpStream, status: &str, text: impl ToString) -> io::Result<()> {
    let text = text.to_string() + "\n";
    let length = text.len();
    let head = format!("Content-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close");
    client.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}").as_bytes())
}

fn parse(head: &[u8]) -> Option<Request> {
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(head).ok()?;
    let (method, target, version) = (request.method?, request.path?, request.version?);
    let is_tunnel = method == "CONNECT";
    let scheme = if is_tunnel { "http://" } else { "" };
    let url = Url::parse(&format!("{scheme}{target}")).ok();
    let url = url.filter(|url| url.scheme() == "http")?;
    let host = match url.host()? {
        Host::Ipv6(address) => address.to_canonical().to_string(),
        host => host.to_string().trim_end_matches('.').to_owned(),
    };
    // The name goes onto a card and into a grant.
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._:".contains(letter);
    if host.is_empty() || host.len() > 253 || !host.chars().all(is_plain) {
        return None;
    }
    let port = url.port_or_known_default()?;
    if is_tunnel {
        return Some(Request {
            host,
            port,
            head: None,
        });
    }

    let path = &url[Position::BeforePath..Position::AfterQuery];
    let authority = &url[Position::BeforeHost..Position::AfterPort];
    let upgrades = request
        .headers
        .iter()
        .any(|header| header.name.eq_ignore_ascii_case("upgrade"));
    // The connection leads to this host alone, so the client must not use it for the next request.
    let connection = if upgrades { "Upgrade" } else { "close" };
    let mut head = format!(
        "{method} {path} HTTP/1.{version}\r\nHost: {authority}\r\nConnection: {connection}\r\n"
    )
    .into_bytes();
    for header in request.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if !name.starts_with("proxy-") && !["host", "connection", "keep-alive"].contains(&&*name) {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"\r\n");
    Some(Request {
        host,
        port,
        head: Some(head),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_one_plain_host() {
        let named = |line: &str| {
            let request = parse(format!("{line} HTTP/1.1\r\n\r\n").as_bytes())?;
            Some(format!("{} {}", request.host, request.port))
        };
        for (line, expected) in [
            ("CONNECT A.Example.:443", Some("a.example 443")),
            ("CONNECT [::ffff:127.0.0.1]:8", Some("127.0.0.1 8")),
            ("CONNECT 2130706433:8", Some("127.0.0.1 8")),
            ("GET http://good.example@a.example/x", Some("a.example 80")),
            ("GET http://*.example/", None),
            ("GET ftp://a.example/", None),
            ("GET /x", None),
        ] {
            assert_eq!(named(line).as_deref(), expected, "{line}");
        }
    }

    #[test]
    fn plain_http_goes_on_for_the_named_host_alone() {
        let head = "GET http://a.example:81/x?y HTTP/1.1\r\nHost: b.example\r\nProxy-Connection: keep-alive\r\nAccept: */*\r\n\r\n";
        let passed = parse(head.as_bytes()).unwrap().head.unwrap();
        assert_eq!(
            String::from_utf8(passed).unwrap(),
            "GET /x?y HTTP/1.1\r\nHost: a.example:81\r\nConnection: close\r\nAccept: */*\r\n\r\n"
        );
    }
}
