//! Decides what a link opens.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use countersign_paths::{
    GateError, Project,
    spelling::{Root, Spelling, locate},
};

use crate::{
    index::{Index, Listing},
    reference::{Position, Reference, encode},
};

/// How long rendering trusts what it found on disk. A click always looks again.
const MEMORY: Duration = Duration::from_secs(2);
/// How many different paths it looks up in that time. Further ones stay text, so no reply can keep the disk busy.
const MAX_LOOKUPS: usize = 5_000;
const MAX_TARGET: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A regular file or a folder, by its canonical path. A folder has no position. Lines and columns count from 1.
    File {
        path: PathBuf,
        line: Option<u32>,
        column: Option<u32>,
        end_line: Option<u32>,
    },
    /// An `http` or `https` URL, normalized.
    Web(String),
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("{0}: links are not opened; only files and http or https addresses are")]
    Scheme(String),
    #[error("the only jb: link that opens is jb://open?file=…")]
    JbAction,
    #[error("the web address is malformed: {0}")]
    Address(url::ParseError),
    #[error("the link names no file")]
    NoFile,
    #[error("the link is longer than {MAX_TARGET} bytes")]
    TooLong,
    #[error("{0} does not exist")]
    Missing(String),
    #[error("{count} files in the project are named {name}")]
    Ambiguous { name: String, count: usize },
    #[error("{0} is on another machine or system, outside the project and your home directory")]
    Elsewhere(String),
    #[error("{} is a special file, such as a pipe or a device", .0.display())]
    Special(PathBuf),
    #[error("cannot open {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Gate(#[from] GateError),
}

/// The file system, apart so that a Windows project can be tested anywhere.
trait Disk: Send + Sync {
    /// The canonical path of a regular file or a folder that passes the open gate.
    fn open(&self, path: &Path) -> Result<PathBuf, LinkError>;
    fn is_folder(&self, path: &Path) -> bool;
    fn listing(&self) -> Arc<Listing>;
    fn refresh(&self) {}
}

struct RealDisk {
    project: Project,
    index: Index,
}

impl Disk for RealDisk {
    fn open(&self, path: &Path) -> Result<PathBuf, LinkError> {
        // The gate comes first, so that a refusal tells nothing about what exists outside it.
        let path = self.project.open_gate(path)?;
        match fs::metadata(&path) {
            Ok(found) if found.is_file() || found.is_dir() => Ok(path),
            Ok(_) => Err(LinkError::Special(path)),
            Err(source) if source.kind() == io::ErrorKind::NotFound => {
                Err(LinkError::Missing(path.display().to_string()))
            }
            Err(source) => Err(LinkError::Unreadable { path, source }),
        }
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn listing(&self) -> Arc<Listing> {
        self.index.listing()
    }

    fn refresh(&self) {
        self.index.invalidate();
    }
}

/// The links of one project.
pub struct Links {
    root: Spelling,
    home: Spelling,
    disk: Box<dyn Disk>,
    seen: Mutex<Seen>,
}

/// Paths that text has mentioned lately, each with the target of its link if it has one.
struct Seen {
    since: Instant,
    targets: HashMap<String, Option<String>>,
}

impl Links {
    pub fn new(project: Project) -> Self {
        let (root, home) = (project.root.clone(), project.places.home.clone());
        let disk = RealDisk {
            index: Index::new(project.clone()),
            project,
        };
        Self::on(
            Box::new(disk),
            &root.to_string_lossy(),
            &home.to_string_lossy(),
        )
    }

    fn on(disk: Box<dyn Disk>, root: &str, home: &str) -> Self {
        let seen = Mutex::new(Seen {
            since: Instant::now(),
            targets: HashMap::new(),
        });
        Self {
            root: Spelling::parse(root),
            home: Spelling::parse(home),
            disk,
            seen,
        }
    }

    /// What a click on a link with this `data-link` opens now.
    pub fn resolve(&self, target: &str) -> Result<Target, LinkError> {
        if target.len() > MAX_TARGET {
            return Err(LinkError::TooLong);
        }
        let (
            paths,
            Position {
                line,
                column,
                end_line,
            },
        ) = match Reference::parse(target)? {
            Reference::Web(url) => return Ok(Target::Web(url.into())),
            Reference::File { paths, position } => (paths, position),
        };
        let mut refusal = None;
        for written in paths {
            match self.find(&written) {
                Ok((path, _)) if self.disk.is_folder(&path) => {
                    return Ok(Target::File {
                        path,
                        line: None,
                        column: None,
                        end_line: None,
                    });
                }
                Ok((path, _)) => {
                    return Ok(Target::File {
                        path,
                        line,
                        column,
                        end_line,
                    });
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        Err(refusal.unwrap_or(LinkError::NoFile))
    }

    /// Paths in the project for an `@` mention that starts with `query`, the best first.
    pub fn complete(&self, query: &str) -> Vec<String> {
        self.disk.listing().complete(query)
    }

    /// Tells that files may have come or gone. It does not block.
    pub fn refresh(&self) {
        self.disk.refresh();
        self.seen().targets.clear();
    }

    /// The target for a path, with or without a position, that stands in text; if it opens.
    pub(crate) fn mentioned(&self, written: &str) -> Option<String> {
        let (path, _) = Position::split(written);
        let known = {
            let targets = &self.seen().targets;
            targets
                .get(path)
                .cloned()
                .or((targets.len() >= MAX_LOOKUPS).then_some(None))
        };
        let target = known.unwrap_or_else(|| {
            // `build` or `..` in inline code seldom means the folder; `build/` does.
            let names_folder = path.contains(['/', '\\']) && path.contains(char::is_alphanumeric);
            let found = self
                .find(path)
                .ok()
                .filter(|(found, _)| names_folder || !self.disk.is_folder(found));
            let target = found.map(|(_, spelled)| encode(&spelled));
            self.seen().targets.insert(path.to_owned(), target.clone());
            target
        })?;
        Some(target + written.strip_prefix(path)?)
    }

    /// The file, and a spelling of it that stays right when another file takes the same name.
    fn find(&self, written: &str) -> Result<(PathBuf, String), LinkError> {
        match self.open(written) {
            Err(missing @ LinkError::Missing(_)) if !written.contains(['/', '\\']) => {
                match self.disk.listing().named(written).as_slice() {
                    [] => Err(missing),
                    [only] => Ok((self.open(&format!("./{only}"))?, (*only).to_owned())),
                    several => Err(LinkError::Ambiguous {
                        name: written.to_owned(),
                        count: several.len(),
                    }),
                }
            }
            opened => Ok((opened?, written.to_owned())),
        }
    }

    fn open(&self, written: &str) -> Result<PathBuf, LinkError> {
        let located = match written
            .strip_prefix('~')
            .and_then(|rest| rest.strip_prefix(['/', '\\']))
        {
            Some(rest) => locate(&format!("./{rest}"), &self.home),
            None => locate(written, &self.root),
        };
        let path = located
            .filter(|path| self.is_near(path))
            .ok_or_else(|| LinkError::Elsewhere(written.to_owned()))?;
        self.disk.open(Path::new(&path.to_string()))
    }

    /// Merely looking at a share signs in to its server, and looking into a WSL distribution starts it.
    fn is_near(&self, path: &Spelling) -> bool {
        let top = Spelling {
            root: path.root.clone(),
            parts: Vec::new(),
        };
        matches!(path.root, Root::Unix | Root::Drive(_))
            || self.root.starts_with(&top)
            || self.home.starts_with(&top)
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.since.elapsed() > MEMORY {
            *seen = Seen {
                since: Instant::now(),
                targets: HashMap::new(),
            };
        }
        seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render;

    /// Windows, as far as links need it. It records each path that is looked at.
    struct Windows {
        files: Vec<String>,
        touched: Arc<Mutex<Vec<PathBuf>>>,
    }

    impl Disk for Windows {
        fn open(&self, path: &Path) -> Result<PathBuf, LinkError> {
            self.touched.lock().unwrap().push(path.to_owned());
            let written = path.to_str().unwrap();
            let file = self
                .files
                .iter()
                .find(|file| file.eq_ignore_ascii_case(written));
            file.map(PathBuf::from)
                .ok_or_else(|| LinkError::Missing(written.to_owned()))
        }

        fn is_folder(&self, _: &Path) -> bool {
            false
        }

        fn listing(&self) -> Arc<Listing> {
            Arc::default()
        }
    }

    fn windows(root: &str, files: &[&str]) -> (Links, Arc<Mutex<Vec<PathBuf>>>) {
        let touched = Arc::default();
        let disk = Windows {
            files: files.iter().map(|file| (*file).to_owned()).collect(),
            touched: Arc::clone(&touched),
        };
        (Links::on(Box::new(disk), root, r"C:\Users\me"), touched)
    }

    fn click(markdown: &str, links: &Links) -> Result<Target, LinkError> {
        let html = render(markdown, links);
        let (_, rest) = html
            .split_once("data-link=\"")
            .unwrap_or_else(|| panic!("{markdown} has no link: {html}"));
        links.resolve(&rest.split('"').next().unwrap().replace("&amp;", "&"))
    }

    #[track_caller]
    fn check(links: &Links, file: &str, ways: &[&str]) {
        let expected = Target::File {
            path: file.into(),
            line: Some(7),
            column: None,
            end_line: None,
        };
        for markdown in ways {
            assert_eq!(click(markdown, links).unwrap(), expected, "{markdown}");
        }
    }

    #[test]
    fn each_spelling_of_a_path_on_a_drive_opens_at_its_line() {
        let (links, _) = windows(
            r"D:\p",
            &[r"D:\p\A.cs", r"D:\p\.github\_ci.yml", r"C:\Users\me\n.md"],
        );
        let ways = [
            r"See D:\p\A.cs:7.",
            "See /D:/p/A.cs:7.",
            r"`d:\P\a.cs:7`",
            r"`D:\\p\\A.cs:7`",
            r"[a](D:\p\A.cs:7)",
            "[a](/D:/p/A.cs:7)",
            "[a](D:/p/A.cs#L7)",
            "[a](D:%5Cp%5CA.cs:7)",
            "[a](file:///D:/p/A.cs#L7)",
            "[a](file:///d%3A/p/A.cs:7)",
            "[a](file://D:/p/A.cs:7)",
            "[a](jb://open?file=D%3A%5Cp%5CA.cs&line=7)",
            "/mnt/d/p/A.cs:7",
            "/d/p/A.cs:7",
            "A.cs:7",
        ];
        check(&links, r"D:\p\A.cs", &ways);
        let escapes = [
            r"(D:\p\.github\_ci.yml:7)",
            r"[a](D:\p\.github\_ci.yml:7)",
            r"`.github\_ci.yml:7`",
        ];
        check(&links, r"D:\p\.github\_ci.yml", &escapes);
        check(&links, r"C:\Users\me\n.md", &["~/n.md:7", r"`~\n.md:7`"]);
    }

    #[test]
    fn a_linux_path_opens_in_a_project_under_wsl() {
        let file = r"\\wsl.localhost\Ubuntu\home\me\p\a.rs";
        let (links, _) = windows(r"\\wsl.localhost\Ubuntu\home\me\p", &[file]);
        let ways = [
            "/home/me/p/a.rs:7",
            "[a](/home/me/p/a.rs#L7)",
            "[a](file:///home/me/p/a.rs:7)",
            "[a](file://wsl.localhost/Ubuntu/home/me/p/a.rs:7)",
            r"See \\wsl.localhost\Ubuntu\home\me\p\a.rs:7",
            r"[a](\\wsl$\Ubuntu\home\me\p\a.rs:7)",
            "a.rs:7",
        ];
        check(&links, file, &ways);
    }

    #[test]
    fn a_path_on_another_machine_is_never_looked_at() {
        let (links, touched) = windows(r"D:\p", &[]);
        for path in [
            r"\\files\share\a.txt",
            "//files/share/a.txt",
            r"\\wsl$\Other\a.txt",
            r"\\.\pipe\a.txt",
        ] {
            assert!(!render(&format!("`{path}`"), &links).contains("<a"));
            assert!(
                matches!(links.resolve(path), Err(LinkError::Elsewhere(_))),
                "{path}"
            );
        }
        assert!(matches!(
            click("[a](file://files/share/a.txt)", &links),
            Err(LinkError::Elsewhere(_))
        ));
        let touched = touched.lock().unwrap();
        assert!(
            touched
                .iter()
                .all(|path| path.to_str().unwrap().starts_with(r"D:\")),
            "{touched:?}"
        );
    }

    #[test]
    fn a_project_on_a_share_opens_its_own_files() {
        let (links, _) = windows(r"\\files\share\p", &[r"\\files\share\p\a.rs"]);
        check(
            &links,
            r"\\files\share\p\a.rs",
            &["a.rs:7", r"`\\FILES\share\p\a.rs:7`"],
        );
    }
}
