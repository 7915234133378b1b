//! What leaves the conversation's network. Each way out starts with [`permit`].

pub mod names;
pub mod proxy;
pub mod stream;
mod tls;
pub mod upstream;

use std::{
    io::{self, BufRead, Read},
    net::{IpAddr, SocketAddr, TcpStream},
    time::Duration,
};

use crate::{Connection, Reach};

const PATIENCE: Duration = Duration::from_secs(20);

/// The world as one connection meets it.
pub trait Outside {
    fn reach(&self, host: &str) -> Reach;
    fn admits(&self, connection: Connection) -> bool;
    fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>>;
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("Countersign's sandbox refused the connection to {0}.")]
    Refused(String),
    #[error("Countersign's proxy could not reach {0}: {1}.")]
    Unreachable(String, io::Error),
}

fn connection(host: String, port: u16, reach: Reach, name: Option<String>) -> Connection {
    Connection {
        host,
        port,
        reach,
        address: None,
        is_registry: false,
        name,
        call: None,
        command: None,
    }
}

/// Asks about a host as it is written, with the `inner` address that it is known to lead to.
pub fn permit(
    outside: &dyn Outside,
    host: &str,
    port: u16,
    inner: Option<(IpAddr, Reach)>,
) -> Result<Reach, Failure> {
    let (address, reach) = inner.unzip();
    let reach = reach.unwrap_or_else(|| outside.reach(host));
    let asked = connection(host.to_owned(), port, reach, None);
    if outside.admits(Connection { address, ..asked }) {
        Ok(reach)
    } else {
        Err(Failure::Refused(format!("{host}:{port}")))
    }
}

/// The address of a host that has no public one.
pub fn inner_address(outside: &dyn Outside, host: &str, port: u16) -> Option<(IpAddr, Reach)> {
    let found = outside.resolve(host, port).ok()?.into_iter();
    let found = found.map(|address| address.ip().to_canonical());
    let found: Vec<_> = found
        .map(|ip| (ip, outside.reach(&ip.to_string())))
        .collect();
    let is_public = found.iter().any(|(_, reach)| *reach == Reach::Public);
    found
        .into_iter()
        .filter(|_| !is_public)
        .min_by_key(|(ip, _)| ip.is_ipv6())
}

/// The addresses of a permitted host that may be connected to. A name that leads into the machine or
/// its network counts as that address, which is asked about too.
pub fn addresses(
    outside: &dyn Outside,
    host: &str,
    port: u16,
    permitted: Reach,
) -> Result<Vec<SocketAddr>, Failure> {
    let found = outside.resolve(host, port);
    let found = found.map_err(|error| Failure::Unreachable(format!("{host}:{port}"), error))?;
    let reach = |ip: IpAddr| outside.reach(&ip.to_canonical().to_string());
    let (expected, others): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|address| [Reach::Public, permitted].contains(&reach(address.ip())));
    let other = others.into_iter().min_by_key(SocketAddr::is_ipv6);
    let Some(other) = other.filter(|_| expected.is_empty()) else {
        return Ok(expected);
    };
    let ip = other.ip().to_canonical();
    if outside.admits(connection(
        ip.to_string(),
        port,
        reach(ip),
        Some(host.to_owned()),
    )) {
        Ok(vec![other])
    } else {
        Err(Failure::Refused(format!("{host}:{port}, which is {ip}")))
    }
}

/// Connects to one of the very addresses that were checked.
pub fn dial(
    outside: &dyn Outside,
    host: &str,
    port: u16,
    permitted: Reach,
) -> Result<TcpStream, Failure> {
    let mut last = io::Error::from(io::ErrorKind::AddrNotAvailable);
    for address in addresses(outside, host, port, permitted)? {
        match TcpStream::connect_timeout(&address, PATIENCE) {
            Ok(stream) => return Ok(stream),
            Err(error) => last = error,
        }
    }
    Err(Failure::Unreachable(format!("{host}:{port}"), last))
}

/// The head of an HTTP message.
fn read_head(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    const LONGEST: u64 = 64 << 10;
    let (mut head, mut from) = (Vec::new(), from.take(LONGEST));
    while !head.ends_with(b"\r\n\r\n") {
        if from.read_until(b'\n', &mut head)? == 0 {
            return Err(io::Error::other("the head of the message does not end"));
        }
    }
    Ok(head)
}

/// A host and port as a URL has them.
fn authority(host: &str, port: u16) -> String {
    if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Every name has the same addresses, which are never contacted.
    struct Resolver {
        addresses: &'static [&'static str],
        asked: RefCell<Vec<(String, Reach)>>,
    }

    impl Outside for Resolver {
        fn reach(&self, host: &str) -> Reach {
            match host {
                "127.0.0.1" | "localhost" => Reach::Loopback,
                "169.254.0.1" => Reach::LinkLocal,
                "10.0.0.1" => Reach::Private,
                _ => Reach::Public,
            }
        }

        fn admits(&self, connection: Connection) -> bool {
            self.asked
                .borrow_mut()
                .push((connection.host, connection.reach));
            false
        }

        fn resolve(&self, _: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
            let address = |ip: &&str| SocketAddr::new(ip.parse().unwrap(), port);
            Ok(self.addresses.iter().map(address).collect())
        }
    }

    #[test]
    fn an_allowed_name_counts_only_for_the_addresses_that_it_stands_for() {
        let check = |permitted, found| {
            let resolver = Resolver {
                addresses: found,
                asked: RefCell::default(),
            };
            let usable = addresses(&resolver, "a.example", 80, permitted).unwrap_or_default();
            let usable: Vec<_> = usable
                .iter()
                .map(|address| address.ip().to_string())
                .collect();
            (usable.join(" "), resolver.asked.take())
        };
        let asked = |host: &str, reach| (String::new(), vec![(host.to_owned(), reach)]);
        assert_eq!(
            check(Reach::Public, &["127.0.0.1", "192.0.2.1"]),
            ("192.0.2.1".into(), vec![])
        );
        assert_eq!(
            check(Reach::Loopback, &["127.0.0.1"]),
            ("127.0.0.1".into(), vec![])
        );
        assert_eq!(
            check(Reach::Public, &["::ffff:127.0.0.1"]),
            asked("127.0.0.1", Reach::Loopback)
        );
        assert_eq!(
            check(Reach::Public, &["10.0.0.1"]),
            asked("10.0.0.1", Reach::Private)
        );
        assert_eq!(
            check(Reach::Private, &["169.254.0.1"]),
            asked("169.254.0.1", Reach::LinkLocal)
        );
    }
}
