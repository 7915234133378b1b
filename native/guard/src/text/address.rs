//! Where a URL, a host or an address leads. Pure: nothing here resolves a name or opens a socket.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::among;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Link-local, and the cloud metadata services that live elsewhere.
    LinkLocal,
    /// This machine, which `0.0.0.0/8` and `::` reach too.
    Loopback,
    Private,
    Public,
    /// Only name resolution can tell. Lower case, in ASCII, without a final dot.
    Name(String),
}

impl Reach {
    fn risk(&self) -> u8 {
        match self {
            Self::Public => 0,
            Self::Name(_) => 1,
            Self::Private => 2,
            Self::Loopback => 3,
            Self::LinkLocal => 4,
        }
    }
}

const METADATA_NAMES: &str = "instance-data instance-data.ec2.internal metadata metadata.goog \
    metadata.google.internal metadata.internal metadata.tencentyun.com";
/// Alibaba Cloud, Azure and Oracle Cloud.
const METADATA_V4: &[[u8; 4]] = &[[100, 100, 100, 200], [168, 63, 129, 16], [192, 0, 0, 192]];
/// AWS (instances and pods) and Google Cloud.
const METADATA_V6: &[[u16; 8]] = &[
    [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254],
    [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23],
    [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254],
];
/// Each of these stands for its subdomains too.
const LOOPBACK_DOMAINS: &str = "ip6-localhost ip6-loopback localhost localhost.localdomain localhost4 \
    localhost4.localdomain4 localhost6 localhost6.localdomain6 localtest.me lvh.me vcap.me";
const PRIVATE_SUFFIXES: &[&str] = &[".home.arpa", ".internal", ".lan", ".local", ".localdomain"];
/// Services that answer with the address that the name spells.
const ECHO_SUFFIXES: &[&str] = &[".nip.io", ".sslip.io", ".traefik.me", ".xip.io"];

/// Where a URL leads, whatever its scheme. `None` if the text is no URL with a host; a `file:` URL
/// is a path, not an address.
///
/// Browsers end the host at a backslash, while curl reads on to the last `@`. The riskier reading counts.
pub fn classify_url(text: &str) -> Option<Reach> {
    let text = text.trim_matches(|letter: char| letter <= ' ');
    let parsed = Url::parse(text).ok();
    let as_browsers_do = parsed
        .as_ref()
        .filter(|url| url.scheme() != "file")
        .and_then(Url::host_str);
    let as_curl_does = text
        .split_once("://")
        .filter(|(scheme, _)| is_network_scheme(scheme))
        .map(|(_, rest)| rest);
    [as_curl_does, as_browsers_do]
        .into_iter()
        .flatten()
        .filter_map(classify_host)
        .max_by_key(Reach::risk)
}

/// Where a program's argument leads. A bare number that is small is a port or a count, not an address.
pub(crate) fn classify_word(text: &str) -> Option<Reach> {
    classify_url(text).or_else(|| classify_host(text).filter(|_| text.parse::<u16>().is_err()))
}

/// The path that a `file:` URL names, decoded. With a host it is a UNC path.
pub(crate) fn file_path(text: &str) -> Option<String> {
    text.trim_start()
        .get(..5)
        .filter(|scheme| scheme.eq_ignore_ascii_case("file:"))?;
    let url = Url::parse(text).ok()?;
    let escaped = url
        .path()
        .replace('+', "%2B")
        .replace('&', "%26")
        .replace('=', "%3D");
    let (path, _) = url::form_urlencoded::parse(escaped.as_bytes()).next()?;
    Some(match url.host_str() {
        Some("~") => format!("~{path}"),
        Some(host) => format!(r"\\{host}{}", path.replace('/', r"\")),
        None => path.into_owned(),
    })
}

/// The host of a URL as a `WebFetch(domain:…)` rule names it.
pub(crate) fn host_of(url: &str) -> Option<String> {
    let parse = |text: &str| {
        let url = Url::parse(text).ok()?;
        Some(url.host_str()?.trim_end_matches('.').to_ascii_lowercase())
    };
    parse(url).or_else(|| parse(&format!("http://{url}")))
}

fn is_network_scheme(scheme: &str) -> bool {
    scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "+-.:".contains(letter))
        && !scheme.eq_ignore_ascii_case("file")
}

/// Where `[user@]host[:port][/path]` leads, as command-line clients take it. A bare number is an
/// IPv4 address here, so do not pass a word that may be a port or a count.
pub fn classify_host(text: &str) -> Option<Reach> {
    let authority = text.trim().split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?.split('\\').next()?;
    let unbracketed = host
        .strip_prefix('[')
        .and_then(|rest| rest.split(']').next())
        .unwrap_or(host);
    if let Some(address) = unbracketed.split('%').next().and_then(parse_v6) {
        return Some(classify_v6(address));
    }
    match Host::parse(host.split(':').next()?).ok()? {
        Host::Ipv4(address) => Some(classify_v4(address)),
        Host::Ipv6(address) => Some(classify_v6(address)),
        Host::Domain(name) => classify_name(name.trim_end_matches('.')),
    }
}

fn parse_v6(text: &str) -> Option<Ipv6Addr> {
    text.parse().ok()
}

pub fn classify_ip(address: IpAddr) -> Reach {
    match address {
        IpAddr::V4(address) => classify_v4(address),
        IpAddr::V6(address) => classify_v6(address),
    }
}

fn classify_v4(address: Ipv4Addr) -> Reach {
    match address.octets() {
        [169, 254, ..] => Reach::LinkLocal,
        octets if METADATA_V4.contains(&octets) => Reach::LinkLocal,
        [0 | 127, ..] => Reach::Loopback,
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Reach::Private,
        // Carrier-grade NAT (which VPNs use), protocol assignments, benchmarking, multicast and reserved.
        [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] => {
            Reach::Private
        }
        _ => Reach::Public,
    }
}

fn classify_v6(address: Ipv6Addr) -> Reach {
    let embedded =
        |high: u16, low: u16| classify_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        [0xfe80..=0xfebf, ..] => Reach::LinkLocal,
        segments if METADATA_V6.contains(&segments) => Reach::LinkLocal,
        // Compatible (with `::` and `::1`), mapped, translated, NAT64 and 6to4.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => embedded(high, low),
        // Teredo holds the client's address inverted.
        [0x2001, 0, .., high, low] => embedded(!high, !low),
        // Local NAT64, unique local, site-local and multicast.
        [0x64, 0xff9b, 1, .., high, low] if embedded(high, low) == Reach::LinkLocal => {
            Reach::LinkLocal
        }
        [0x64, 0xff9b, 1, ..] | [0xfc00..=0xfdff | 0xfec0..=0xffff, ..] => Reach::Private,
        // ISATAP.
        [.., 0 | 0x200, 0x5efe, high, low] => embedded(high, low),
        _ => Reach::Public,
    }
}

fn classify_name(name: &str) -> Option<Reach> {
    let within = |domain: &str| {
        name.strip_suffix(domain)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let echoed = || {
        ECHO_SUFFIXES
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .and_then(spelled_address)
    };
    Some(if name.is_empty() {
        return None;
    } else if among(name, METADATA_NAMES) {
        Reach::LinkLocal
    } else if LOOPBACK_DOMAINS.split(' ').any(within) {
        Reach::Loopback
    } else if PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
        Reach::Private
    } else {
        echoed().unwrap_or_else(|| Reach::Name(name.to_owned()))
    })
}

/// The riskiest address that labels spell with dots, dashes or hex digits, unless all are public.
fn spelled_address(labels: &str) -> Option<Reach> {
    let parts: Vec<&str> = labels.split(['.', '-']).collect();
    let dotted = parts
        .windows(4)
        .filter_map(|four| four.join(".").parse().ok())
        .map(classify_v4);
    let hex = parts
        .iter()
        .filter(|part| part.len() == 8)
        .filter_map(|part| u32::from_str_radix(part, 16).ok());
    let dashed = labels
        .split('.')
        .filter_map(|label| parse_v6(&label.replace('-', ":")))
        .map(classify_v6);
    dotted
        .chain(hex.map(|bits| classify_v4(bits.into())))
        .chain(dashed)
        .filter(|reach| *reach != Reach::Public)
        .max_by_key(Reach::risk)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each host, alone and in URLs of several shapes.
    fn check(expected: &Reach, hosts: &str) {
        for host in hosts.split_whitespace() {
            assert_eq!(classify_host(host).as_ref(), Some(expected), "{host}");
            assert_eq!(
                classify_host(&format!("me@{host}:80/a")).as_ref(),
                Some(expected),
                "{host}"
            );
            for url in [
                format!("http://{host}"),
                format!(" HTTPS://a:b@{host}:8/x?y#z"),
                format!("redis://{host}/0"),
            ] {
                assert_eq!(classify_url(&url).as_ref(), Some(expected), "{url}");
            }
        }
    }

    #[test]
    fn link_local_in_every_spelling() {
        check(
            &Reach::LinkLocal,
            "169.254.0.1 169.254.0.1. 2851995649 0xa9fe0001 0XA9.0xFE.0.1 0251.0376.0.01 169.254.1 169.16646145
             %31%36%39.254.0.1 １６９。２５４。０。１ ①⑥⑨.254.0.1 [fe80::1] [FEBF::1] [fe80::1%25eth0] [::ffff:169.254.0.1]
             [::ffff:a9fe:1] [::a9fe:1] [::ffff:0:a9fe:1] [64:ff9b::a9fe:1] [64:ff9b:1::a9fe:1] [2002:a9fe:1::]
             [2001:0:1:2:3:4:5601:fffe] [2001:db8::5efe:a9fe:1] [fd00:ec2::254] 100.100.100.200
             Metadata.Google.Internal. metadata 169.254.0.1.nip.io app-169-254-0-1.sslip.io a9fe0001.nip.io
             fe80--1.sslip.io",
        );
    }

    #[test]
    fn loopback_in_every_spelling() {
        check(
            &Reach::Loopback,
            "127.0.0.1 127.1 127.255.0.9 2130706433 0x7f.1 017700000001 0 0.0.0.0 0.1.2.3 [::1] [::] [0:0:0:0:0:0:0:1]
             [::ffff:127.0.0.1] localhost LOCALHOST. app.localhost ⓛocalhost ip6-localhost a.lvh.me --1.sslip.io",
        );
    }

    #[test]
    fn private_ranges_end_where_they_should() {
        check(
            &Reach::Private,
            "10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1 3232235521 100.64.0.1 [fc00::1] [fd12::1] [fec0::1]
             [::ffff:10.0.0.1] printer.local host.docker.internal 10.0.0.1.nip.io",
        );
        check(
            &Reach::Public,
            "172.15.0.1 172.32.0.1 169.253.0.1 100.128.0.1 203.0.113.7 [2001:db8::1] [::ffff:cb00:7107]",
        );
    }

    #[test]
    fn look_alike_names_are_only_names() {
        for name in [
            "localhost.example",
            "notlocalhost",
            "127.0.0.1.example",
            "metadata.example",
            "203.0.113.7.nip.io",
        ] {
            check(&Reach::Name(name.into()), name);
        }
        let name = Some(Reach::Name("docs.example".into()));
        assert_eq!(
            classify_url("http://169.254.0.1@Docs.Example./?next=http://localhost"),
            name
        );
        assert_eq!(classify_url("http://docs.example#@169.254.0.1"), name);
    }

    #[test]
    fn the_riskier_reading_of_an_odd_url_counts() {
        for url in [
            r"http://docs.example\@169.254.0.1/",
            r"http://169.254.0.1\@docs.example/",
            r"http:\\169.254.0.1",
            "http:169.254.0.1",
            "http:///169.254.0.1",
            "http://169.254.\t0.1",
            "http://169.254.0.1:99999/",
            "jdbc:postgresql://169.254.0.1/db",
        ] {
            assert_eq!(classify_url(url), Some(Reach::LinkLocal), "{url}");
        }
        assert_eq!(classify_host("fe80::1%eth0"), Some(Reach::LinkLocal));
    }

    #[test]
    fn other_text_is_no_address() {
        for text in [
            "",
            "localhost",
            "see http://localhost",
            "file://localhost/a",
            "mailto:a@localhost",
            "http://",
        ] {
            assert_eq!(classify_url(text), None, "{text}");
        }
        for text in ["", ".", "two words", "/path", "1.2.3.4.5"] {
            assert_eq!(classify_host(text), None, "{text}");
        }
    }
}
