//! What the text of a link's target names. Nothing here looks at the disk.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use crate::LinkError;

/// `:10`, `:10:5`, `:10-20`, `:10:5-20:3`, `#L10`, `#10-20`, `#L10-L20` and `#L10C5-L20C3`. The groups are the line, the
/// column and the last line.
pub const POSITION: &str =
    r"(?::L?|#L?)([0-9]+)(?:[:C]([0-9]+))?(?:[-–]L?([0-9]+)(?:[:C][0-9]+)?)?";

static ENDS_IN_POSITION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("{POSITION}$")).ok());

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub end_line: Option<u32>,
}

impl Position {
    fn new(line: Option<&str>, column: Option<&str>, end_line: Option<&str>) -> Self {
        // Hosts keep these in signed 32-bit integers.
        let number = |text: Option<&str>| text?.parse::<i32>().ok()?.max(1).try_into().ok();
        match (number(line), number(end_line)) {
            (None, _) => Self::default(),
            (Some(line), Some(end)) if end < line => Self {
                line: Some(end),
                column: None,
                end_line: Some(line),
            },
            (line, end_line) => Self {
                line,
                column: number(column),
                end_line,
            },
        }
    }

    /// Takes the position off the end of `written`.
    pub fn split(written: &str) -> (&str, Self) {
        let ends_in_digit = written.ends_with(|c: char| c.is_ascii_digit());
        let Some(found) = ENDS_IN_POSITION
            .as_ref()
            .filter(|_| ends_in_digit)
            .and_then(|end| end.captures(written))
        else {
            return (written, Self::default());
        };
        let group = |index| found.get(index).map(|part| part.as_str());
        let path = written.get(..found.get_match().start()).unwrap_or_default();
        (path, Self::new(group(1), group(2), group(3)))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Reference {
    Web(Url),
    /// `paths` are the ways to read the target, the likeliest first.
    File {
        paths: Vec<String>,
        position: Position,
    },
}

impl Reference {
    pub fn parse(target: &str) -> Result<Self, LinkError> {
        let target = target.trim();
        // The position comes off first: `Main.kt:12` would pass for a URL.
        let (path, position) = Position::split(target);
        let Some((scheme, rest)) = scheme(path) else {
            return match path.is_empty() || path.starts_with('#') {
                true => Err(LinkError::NoFile),
                false => Ok(Self::File {
                    paths: readings(path),
                    position,
                }),
            };
        };
        match scheme.to_ascii_lowercase().as_str() {
            "http" | "https" => Url::parse(target)
                .map(Self::Web)
                .map_err(LinkError::Address),
            "file" => Ok(Self::File {
                paths: readings(&file_url_path(rest)),
                position,
            }),
            "jb" => Self::from_jb(target),
            _ => Err(LinkError::Scheme(scheme.to_owned())),
        }
    }

    /// `jb://open?file=…&line=…&column=…`
    fn from_jb(target: &str) -> Result<Self, LinkError> {
        let (action, query) = target.split_once('?').unwrap_or((target, ""));
        if !action
            .trim_end_matches('/')
            .eq_ignore_ascii_case("jb://open")
        {
            return Err(LinkError::JbAction);
        }
        let value = |name: &str| {
            query
                .split('&')
                .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let (path, own) = Position::split(
            value("file")
                .filter(|file| !file.is_empty())
                .ok_or(LinkError::NoFile)?,
        );
        let position = value("line").map_or(own, |lines| {
            let (first, last) = lines
                .split_once('-')
                .map_or((lines, None), |(first, last)| (first, Some(last)));
            Position::new(Some(first), value("column").or(value("col")), last)
        });
        let mut paths = readings(path);
        if path.contains('+') {
            paths.push(decode(&path.replace('+', " ")));
        }
        Ok(Self::File { paths, position })
    }
}

/// Writes a path so that [`Reference::parse`] reads it back as it is.
pub fn encode(path: &str) -> String {
    let path = path.replace('%', "%25").replace('#', "%23");
    if scheme(&path).is_some() {
        path.replace(':', "%3A")
    } else {
        path
    }
}

/// A single letter is a drive.
fn scheme(target: &str) -> Option<(&str, &str)> {
    target.split_once(':').filter(|(name, _)| {
        name.len() > 1
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

/// What follows `file:`, with a host turned into the server of a Windows path.
fn file_url_path(rest: &str) -> String {
    let Some(located) = rest.strip_prefix("//") else {
        return rest.to_owned();
    };
    let (host, path) = located.split_at(located.find(['/', '\\']).unwrap_or(located.len()));
    match host {
        _ if host.is_empty() || host.eq_ignore_ascii_case("localhost") => path.to_owned(),
        _ if host.ends_with(':') => located.to_owned(),
        _ => format!(r"\\{located}"),
    }
}

/// Decoded once; as written, for a name with `%` in it; and without a query or a heading's anchor.
fn readings(path: &str) -> Vec<String> {
    let plain = path.rsplit_once('#').map_or(path, |(plain, _)| plain);
    let plain = plain.split_once('?').map_or(plain, |(plain, _)| plain);
    let mut paths = vec![decode(path), path.to_owned(), decode(plain)];
    paths.dedup();
    paths
}

fn decode(text: &str) -> String {
    percent_decode_str(text)
        .decode_utf8()
        .map_or_else(|_| text.to_owned(), String::from)
}
