//! The HTTP proxy of confined commands. It tunnels HTTPS, and never looks inside.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use url::{Host, Position, Url};

use super::{
    Failure, PATIENCE, read_head,
    stream::{self, Stream},
};

/// What a client asks for.
#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub host: String,
    pub port: u16,
    /// A tunnel has none.
    message: Option<Message>,
}

/// A request in plain HTTP.
#[derive(Debug, PartialEq, Eq)]
struct Message {
    method: String,
    authority: String,
    /// The head from the path on, without its empty line.
    rest: Vec<u8>,
    body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Body {
    Length(u64),
    Chunked,
    /// Another protocol follows.
    Upgraded,
}

/// Where a request goes next.
pub enum Hop {
    Host(Box<dyn Stream>),
    /// The user's own proxy, with the lines of the head that sign in to it.
    Proxy(Box<dyn Stream>, String),
}

impl Request {
    pub fn is_plain_http(&self) -> bool {
        self.message.is_some()
    }

    /// Whether it is one message, which another proxy can pass on without a tunnel.
    pub fn is_one_message(&self) -> bool {
        (self.message.as_ref()).is_some_and(|message| message.body != Body::Upgraded)
    }
}

/// Serves one connection. `open` leads to the request's host, if that is allowed.
pub fn serve(
    mut client: &TcpStream,
    open: impl FnOnce(&Request) -> Result<Hop, Failure>,
) -> io::Result<()> {
    let mut sent = BufReader::new(client);
    client.set_read_timeout(Some(PATIENCE))?;
    let head = read_head(&mut sent)?;
    client.set_read_timeout(None)?;
    let Some(request) = parse(&head) else {
        let text = "This is not a request for an HTTP proxy.";
        return answer(client, "400 Bad Request", text);
    };
    let (server, sign_in) = match open(&request) {
        Ok(Hop::Host(server)) => (server, None),
        Ok(Hop::Proxy(server, sign_in)) => (server, Some(sign_in)),
        Err(failure @ Failure::Refused(_)) => return answer(client, "403 Forbidden", failure),
        Err(failure) => return answer(client, "502 Bad Gateway", failure),
    };
    let mut server = &*server;
    let body = match request.message {
        Some(message) => {
            server.write_all(&message.head(sign_in.as_deref()))?;
            message.body
        }
        None => {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
            Body::Upgraded
        }
    };
    // Nothing passes after a message: the user's proxy would take it for a request to any host.
    stream::relay_with(client, server, move || match body {
        Body::Length(length) => io::copy(&mut sent.take(length), &mut server).map(drop),
        Body::Chunked => copy_chunks(&mut sent, &mut server),
        Body::Upgraded => stream::carry(sent, server),
    });
    Ok(())
}

impl Message {
    /// For the host, or for a proxy with these lines.
    fn head(&self, sign_in: Option<&str>) -> Vec<u8> {
        let start = match sign_in {
            Some(_) => format!("{} http://{}", self.method, self.authority),
            None => format!("{} ", self.method),
        };
        let sign_in = sign_in.unwrap_or_default().as_bytes();
        [start.as_bytes(), &self.rest, sign_in, b"\r\n"].concat()
    }
}

/// Writes the frames anew, so that the next reader finds the same end.
fn copy_chunks(from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        from.take(4096).read_until(b'\n', &mut line)?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        to.write_all(format!("{size:x}\r\n").as_bytes())?;
        if io::copy(&mut from.take(size), to)? < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        to.write_all(b"\r\n")?;
        if size == 0 {
            return Ok(());
        }
        from.read_exact(&mut [0; 2])?;
    }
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
    let message = match is_tunnel {
        true => None,
        false => Some(message(method, &url, version, request.headers)?),
    };
    Some(Request {
        host,
        port,
        message,
    })
}

fn message(method: &str, url: &Url, version: u8, headers: &[httparse::Header]) -> Option<Message> {
    let values = |name: &str| -> Vec<_> {
        let named = headers.iter();
        let named = named.filter(|header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value).collect()
    };
    let body = match (&*values("content-length"), &*values("transfer-encoding")) {
        _ if !values("upgrade").is_empty() => Body::Upgraded,
        ([], []) => Body::Length(0),
        ([length], []) if length.iter().all(u8::is_ascii_digit) => {
            Body::Length(str::from_utf8(length).ok()?.parse().ok()?)
        }
        ([], [coding]) if version == 1 && coding.eq_ignore_ascii_case(b"chunked") => Body::Chunked,
        _ => return None,
    };
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let authority = &url[Position::BeforeHost..Position::AfterPort];
    // The connection leads to this host alone, so the client must not use it for the next request.
    let connection = match body {
        Body::Upgraded => "Upgrade",
        _ => "close",
    };
    let rest =
        format!("{path} HTTP/1.{version}\r\nHost: {authority}\r\nConnection: {connection}\r\n");
    let mut rest = rest.into_bytes();
    for header in headers {
        let name = header.name.to_ascii_lowercase();
        if !name.starts_with("proxy-") && !["host", "connection", "keep-alive"].contains(&&*name) {
            rest.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    Some(Message {
        method: method.to_owned(),
        authority: authority.to_owned(),
        rest,
        body,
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
        let passed = parse(head.as_bytes()).unwrap().message.unwrap().head(None);
        assert_eq!(
            String::from_utf8(passed).unwrap(),
            "GET /x?y HTTP/1.1\r\nHost: a.example:81\r\nConnection: close\r\nAccept: */*\r\n\r\n"
        );
    }

    #[test]
    fn a_message_whose_end_is_in_doubt_is_refused() {
        for lines in [
            "Content-Length: 1\r\nContent-Length: 2",
            "Content-Length: +1",
            "Content-Length: 1\r\nTransfer-Encoding: chunked",
            "Transfer-Encoding: gzip",
        ] {
            let head = format!("POST http://a.example/ HTTP/1.1\r\n{lines}\r\n\r\n");
            assert_eq!(parse(head.as_bytes()), None, "{lines}");
        }
    }

    #[test]
    fn chunks_end_where_the_message_does() {
        let (mut sent, mut passed) = (&b"2;x\r\nab\r\n0\r\n\r\nGET /"[..], Vec::new());
        copy_chunks(&mut sent, &mut passed).unwrap();
        assert_eq!(passed, b"2\r\nab\r\n0\r\n\r\n");
    }
}
