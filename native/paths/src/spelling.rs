//! The ways in which Windows, WSL, Git Bash and Unix spell one path.
//!
//! Nothing here looks at the disk or depends on the system that runs it.

use std::fmt;

/// What a path starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Root {
    Relative,
    /// `/`.
    Unix,
    /// `D:\`, `D:/`, `/D:/` or `\\?\D:\`. The letter is upper case.
    Drive(char),
    /// `\\server\share` or `\\?\UNC\server\share`.
    Share {
        server: String,
        share: String,
    },
    /// `\\wsl.localhost\Ubuntu` or `\\wsl$\Ubuntu`: a Linux system on this machine, not a network share.
    Wsl {
        server: String,
        distribution: String,
    },
    /// `\\.\pipe`, `\\?\Volume{…}` and the rest of the device namespace.
    Device,
}

/// A path taken apart, without `.` and with `..` applied as far as the text allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    pub root: Root,
    pub parts: Vec<String>,
}

const SEPARATORS: [char; 2] = ['/', '\\'];

impl Spelling {
    /// Reads a path by its looks. A backslash separates only in a path with a Windows root, and
    /// `//server/share` is a Unix path unless the server is WSL's.
    pub fn parse(written: &str) -> Self {
        Self::read(written, false)
    }

    /// Reads a path as Windows does: a backslash always separates, and `//server/share` is a share.
    pub fn parse_on_windows(written: &str) -> Self {
        Self::read(written, true)
    }

    fn read(written: &str, windows: bool) -> Self {
        if let Some((letter, rest)) = drive(written.strip_prefix('/').unwrap_or(written)) {
            return Self::new(Root::Drive(letter), rest.split(SEPARATORS));
        }
        if let Some(rest) = [r"\\?\", r"\\.\", r"\??\", "//?/"]
            .iter()
            .find_map(|prefix| written.strip_prefix(prefix))
        {
            return Self::in_namespace(rest);
        }
        if let Some(rest) = written
            .strip_prefix(SEPARATORS)
            .and_then(|rest| rest.strip_prefix(SEPARATORS))
        {
            if let Some(rest) = rest
                .strip_prefix('.')
                .and_then(|rest| rest.strip_prefix(SEPARATORS))
                && windows
            {
                return Self::in_namespace(rest);
            }
            let server = rest.split(SEPARATORS).next().unwrap_or_default();
            if !server.is_empty()
                && (windows || !written.starts_with("//") || is_wsl_server(server))
            {
                return Self::on_server(rest);
            }
        }
        let separators: &[char] = if windows { &SEPARATORS } else { &['/'] };
        Self::new(
            if written.starts_with(separators) {
                Root::Unix
            } else {
                Root::Relative
            },
            written.split(separators),
        )
    }

    fn in_namespace(rest: &str) -> Self {
        match (drive(rest), rest.split_once(SEPARATORS)) {
            (Some((letter, rest)), _) => Self::new(Root::Drive(letter), rest.split(SEPARATORS)),
            (None, Some((first, rest))) if first.eq_ignore_ascii_case("UNC") => {
                Self::on_server(rest)
            }
            _ => Self::new(Root::Device, rest.split(SEPARATORS)),
        }
    }

    fn on_server(rest: &str) -> Self {
        let mut parts = rest.split(SEPARATORS).filter(|part| !part.is_empty());
        let server = parts.next().unwrap_or_default().to_owned();
        let name = parts.next().unwrap_or_default().to_owned();
        let root = if is_wsl_server(&server) {
            Root::Wsl {
                server,
                distribution: name,
            }
        } else {
            Root::Share {
                server,
                share: name,
            }
        };
        Self::new(root, parts)
    }

    fn new<'a>(root: Root, written: impl IntoIterator<Item = &'a str>) -> Self {
        let mut parts: Vec<String> = Vec::new();
        for part in written {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| last != "..") => drop(parts.pop()),
                ".." if root != Root::Relative => {}
                _ => parts.push(part.to_owned()),
            }
        }
        Self { root, parts }
    }

    /// Whether only Windows spells a path this way.
    pub fn is_windows(&self) -> bool {
        !matches!(self.root, Root::Relative | Root::Unix)
    }

    /// The path on a Windows drive that this names: itself, or the same as WSL (`/mnt/d/…`) and
    /// Cygwin (`/cygdrive/d/…`) mount it.
    pub fn on_drive(&self) -> Option<Self> {
        match (&self.root, self.parts.as_slice()) {
            (Root::Drive(_), _) => Some(self.clone()),
            (Root::Unix | Root::Wsl { .. }, [mount, rest @ ..])
                if mount == "mnt" || mount == "cygdrive" =>
            {
                lettered(rest)
            }
            _ => None,
        }
    }

    /// As [`Self::on_drive`], and also Git Bash's `/d/…`, which elsewhere is an ordinary folder.
    pub fn on_drive_in_git_bash(&self) -> Option<Self> {
        self.on_drive()
            .or_else(|| lettered(&self.parts).filter(|_| self.root == Root::Unix))
    }

    /// What Git Bash opens for this path, where that is not the same path on the current drive.
    /// Its `/tmp` is the user's `temp`, and its devices stay as they are written. `nul` is Windows' own.
    pub fn in_git_bash(&self, temp: &Self) -> Option<Self> {
        match (&self.root, self.parts.as_slice()) {
            (Root::Unix, [top, rest @ ..]) if top == "tmp" => Some(Self {
                root: temp.root.clone(),
                parts: [&temp.parts, rest].concat(),
            }),
            (Root::Unix, [top, mount, rest @ ..]) if top == "proc" && mount == "cygdrive" => {
                lettered(rest)
            }
            (Root::Unix, [top, ..]) if top == "dev" || top == "proc" => Some(self.clone()),
            (Root::Relative, [name]) if name.eq_ignore_ascii_case("nul") => {
                Some(Self::parse("/dev/null"))
            }
            _ => self.on_drive_in_git_bash(),
        }
    }

    /// Whether this is `base` or lies in it. Names on drives and shares are compared as Windows does.
    pub fn starts_with(&self, base: &Self) -> bool {
        let same = |ours: &str, theirs: &str| ours.to_lowercase() == theirs.to_lowercase();
        let exact = match (&self.root, &base.root) {
            (
                Root::Wsl {
                    distribution: ours, ..
                },
                Root::Wsl {
                    distribution: theirs,
                    ..
                },
            ) if same(ours, theirs) => true,
            (
                Root::Share {
                    server: a,
                    share: b,
                },
                Root::Share {
                    server: c,
                    share: d,
                },
            ) if same(a, c) && same(b, d) => false,
            (ours, theirs) if ours == theirs => !self.is_windows(),
            _ => return false,
        };
        let matches = |(ours, theirs): (&String, &String)| match exact {
            true => ours == theirs,
            false => same(windows_name(ours), windows_name(theirs)),
        };
        self.parts.len() >= base.parts.len() && self.parts.iter().zip(&base.parts).all(matches)
    }

    /// The user whose home directory this is or lies in, by the usual layout of any system. The
    /// folders that all users share are nobody's.
    pub fn home_owner(&self) -> Option<String> {
        if let Some(path) = self.on_drive_in_git_bash() {
            let [folder, user, ..] = path.parts.as_slice() else {
                return None;
            };
            let is = |name: &str, known: &[&str]| {
                known
                    .iter()
                    .any(|one| windows_name(name).eq_ignore_ascii_case(one))
            };
            let personal = is(
                folder,
                &["Users", "Documents and Settings", "DOCUME~1", "home"],
            ) && !is(user, &["Public", "Default", "All Users", "Default User"])
                && !is(user, &["Shared", "linuxbrew"]);
            return personal.then(|| windows_name(user).to_owned());
        }
        if !matches!(self.root, Root::Unix | Root::Wsl { .. }) {
            return None;
        }
        let parts: Vec<&str> = self.parts.iter().map(String::as_str).collect();
        // Each of macOS's folders has a second name on its data volume.
        let on_volume = parts.strip_prefix(&["System", "Volumes", "Data"]);
        match on_volume.unwrap_or(&parts) {
            ["home", "linuxbrew", ..] | ["Users", "Shared", ..] => None,
            ["root", ..] | ["var", "root", ..] | ["private", "var", "root", ..] => {
                Some("root".to_owned())
            }
            ["home" | "Users", user, ..] | ["var" | "usr" | "export", "home", user, ..] => {
                Some((*user).to_owned())
            }
            _ => None,
        }
    }
}

/// `written` as the system that spells its project `project` would spell it, with a relative path
/// joined to the project. `None` if that system cannot reach it.
pub fn locate(written: &str, project: &Spelling) -> Option<Spelling> {
    let path = Spelling::read(written, project.is_windows());
    match (&path.root, &project.root) {
        (Root::Relative, root) => Some(Spelling::new(
            root.clone(),
            project.parts.iter().chain(&path.parts).map(String::as_str),
        )),
        (Root::Device, _)
        | (_, Root::Relative | Root::Device)
        | (Root::Share { .. }, Root::Unix) => None,
        (Root::Unix, Root::Unix) => Some(path),
        (Root::Drive(letter), Root::Unix) => {
            let mount = ["mnt".to_owned(), letter.to_ascii_lowercase().to_string()];
            Some(Spelling {
                root: Root::Unix,
                parts: mount.into_iter().chain(path.parts).collect(),
            })
        }
        // The text does not tell which distribution this is; a path into the project shows it.
        (Root::Wsl { .. }, Root::Unix) => Some(Spelling {
            root: Root::Unix,
            parts: path.parts,
        })
        .filter(|path| path.starts_with(project)),
        (Root::Unix, Root::Wsl { .. }) => path.on_drive().or_else(|| {
            Some(Spelling {
                root: project.root.clone(),
                parts: path.parts,
            })
        }),
        (Root::Unix, _) => path.on_drive_in_git_bash(),
        (
            Root::Wsl {
                distribution: ours, ..
            },
            Root::Wsl {
                distribution: theirs,
                ..
            },
        ) if ours.eq_ignore_ascii_case(theirs) => Some(Spelling {
            root: project.root.clone(),
            parts: path.parts,
        }),
        _ => Some(path),
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts.join(if self.is_windows() { r"\" } else { "/" });
        match &self.root {
            Root::Relative => write!(formatter, "{parts}"),
            Root::Unix => write!(formatter, "/{parts}"),
            Root::Drive(letter) => write!(formatter, r"{letter}:\{parts}"),
            Root::Share {
                server,
                share: name,
            }
            | Root::Wsl {
                server,
                distribution: name,
            } => {
                write!(formatter, r"\\{server}\{name}\{parts}")
            }
            Root::Device => write!(formatter, r"\\.\{parts}"),
        }
    }
}

/// `D:` alone or before a separator. `a:12` is a file and a line, not a drive.
fn drive(written: &str) -> Option<(char, &str)> {
    let rest = written
        .strip_prefix(|letter: char| letter.is_ascii_alphabetic())?
        .strip_prefix(':')?;
    let letter = written.chars().next()?.to_ascii_uppercase();
    (rest.is_empty() || rest.starts_with(SEPARATORS)).then_some((letter, rest))
}

fn lettered(parts: &[String]) -> Option<Spelling> {
    let (first, rest) = parts.split_first()?;
    let letter = first
        .parse::<char>()
        .ok()
        .filter(char::is_ascii_alphabetic)?;
    Some(Spelling {
        root: Root::Drive(letter.to_ascii_uppercase()),
        parts: rest.to_vec(),
    })
}

fn is_wsl_server(server: &str) -> bool {
    server.eq_ignore_ascii_case("wsl.localhost") || server.eq_ignore_ascii_case("wsl$")
}

/// Windows ignores a name's trailing dots and spaces, and what follows a colon names a stream of it.
fn windows_name(part: &str) -> &str {
    part.split(':')
        .next()
        .unwrap_or(part)
        .trim_end_matches(['.', ' '])
}
