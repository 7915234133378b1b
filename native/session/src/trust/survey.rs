//! What the agent settings of one folder are, and a digest of each.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use countersign_guard::{mentions, scripts};
use countersign_paths::{Project, canonical, git, normalize};
use countersign_protocol::ProjectSetting;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{describe, wording::line};

const SCHEDULE: &str = ".claude/scheduled_tasks.json";
/// What `claude` loads from a folder, besides instructions.
const SETTINGS: [&str; 10] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    SCHEDULE,
    ".claude/hooks",
    ".claude/skills",
    ".claude/agents",
    ".claude/commands",
    ".claude/workflows",
    ".claude/output-styles",
];
/// Of those, what it may also pick up further down, in a folder that a call touches.
const NESTED: [&str; 3] = [".claude/skills", ".claude/agents", ".claude/commands"];
/// With whether `--add-dir` loads it.
const INSTRUCTIONS: [(&str, bool); 6] = [
    ("CLAUDE.md", true),
    (".claude/CLAUDE.md", true),
    (".claude/rules", true),
    ("CLAUDE.local.md", false),
    ("AGENTS.md", false),
    (".claude/AGENTS.md", false),
];
/// What running a hook leaves beside it.
const BYPRODUCTS: [&str; 6] = [
    ".DS_Store",
    "__pycache__",
    "node_modules",
    ".venv",
    ".git",
    ".log",
];
const MAX_ENTRIES: usize = 20_000;
const MAX_TEXT: u64 = 4 << 20;
/// `claude` follows imports this deep.
const IMPORT_DEPTH: usize = 5;
/// A file may change again within one tick of its file system's clock.
const CLOCK_TICK: Duration = Duration::from_millis(50);

/// Why the guard would not simply let a file be read.
pub type Objection<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// Gives a text without its secrets.
pub type Mask<'a> = &'a dyn Fn(&str) -> String;

/// One thing that needs the user's trust.
#[derive(Clone, Debug)]
pub struct Item {
    pub key: String,
    pub digest: String,
    pub settings: Vec<ProjectSetting>,
    /// The text that `settings` describe, if it is a file of JSON settings.
    pub json: Option<String>,
    /// `--add-dir` would load it.
    pub added: bool,
}

/// Instructions that raise no finding.
#[derive(Clone, Debug)]
pub struct Memory {
    pub path: PathBuf,
    /// As `claude` comes to it, which may be through a link.
    pub named: PathBuf,
    pub text: String,
    /// It, or another file of its origin, holds a secret. So `claude` may not load it, and `text` is masked.
    pub is_withheld: bool,
    pub added: bool,
    /// The entry of [`INSTRUCTIONS`] that it is, or that imports it.
    pub origin: &'static str,
}

#[derive(Debug, Default)]
pub struct Survey {
    pub items: Vec<Item>,
    pub memory: Vec<Memory>,
    /// The project's scripts that the settings name.
    pub scripts: BTreeSet<PathBuf>,
    /// There is more than can be checked, so none of it may load.
    pub overflowed: bool,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// A file was too fresh for its stamp to be relied on.
    hasty: bool,
}

#[derive(Debug, PartialEq)]
struct Stamp {
    size: u64,
    modified: SystemTime,
    /// Unlike `modified`, a program cannot set these.
    #[cfg(unix)]
    identity: (u64, i64, i64),
}

fn stamp(path: &Path) -> Option<Stamp> {
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;
    let found = fs::metadata(path).ok()?;
    Some(Stamp {
        size: found.len(),
        modified: found.modified().ok()?,
        #[cfg(unix)]
        identity: (found.ino(), found.ctime(), found.ctime_nsec()),
    })
}

/// The start of a regular file. Anything else, such as a pipe, is empty.
pub fn text_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file() {
        drop(File::open(path).and_then(|file| file.take(MAX_TEXT).read_to_end(&mut bytes)));
    }
    String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .to_owned()
}

pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    parts
        .into_iter()
        .for_each(|part| hasher.update(Sha256::digest(part)));
    hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn content_digest(path: &Path) -> Vec<u8> {
    let Some(mut file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
        return Vec::new();
    };
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    while let Ok(count @ 1..) = file.read(&mut buffer) {
        hasher.update(buffer.get(..count).unwrap_or_default());
    }
    hasher.finalize().to_vec()
}

impl Survey {
    /// A quick look, for each folder that a call touches. Most hold nothing for `claude`.
    pub fn is_needed(folder: &Path) -> bool {
        let names = SETTINGS
            .into_iter()
            .chain(INSTRUCTIONS.map(|(name, _)| name));
        let tops: BTreeSet<&str> = names.filter_map(|name| name.split('/').next()).collect();
        folder.is_dir() && tops.iter().any(|name| folder.join(name).exists())
    }

    pub fn of(folder: &Path, project: &Project, objection: Objection<'_>) -> Self {
        let mut survey = Self::default();
        let is_top = project.root.starts_with(folder) || git::is_top(folder);
        for name in if is_top { &SETTINGS[..] } else { &NESTED } {
            for file in survey.files(&folder.join(name)) {
                survey.add_setting(&file, folder, project, objection);
            }
        }
        let mut seen = BTreeSet::new();
        for (name, added) in INSTRUCTIONS {
            let origin = (name, added && folder == project.root);
            let is_markdown = |file: &PathBuf| file.extension().is_some_and(|kind| kind == "md");
            let files = survey
                .files(&folder.join(name))
                .into_iter()
                .filter(is_markdown);
            let mut level: Vec<_> = files.map(|file| (file.clone(), file)).collect();
            for _ in 0..=IMPORT_DEPTH {
                level.retain(|(_, file)| seen.insert(file.clone()));
                let read = |(from, file): &(PathBuf, PathBuf)| {
                    survey.add_memory(from, file, origin, project, objection)
                };
                level = level.iter().flat_map(read).collect();
            }
        }
        survey
    }

    /// With a file `claude` leaves out what that imports, so all of one origin are withheld together.
    pub fn masked(mut self, mask: Mask<'_>) -> Self {
        let mut origins = BTreeSet::new();
        for memory in &mut self.memory {
            let masked = mask(&memory.text);
            origins.extend((masked != memory.text).then_some(memory.origin));
            memory.text = masked;
        }
        for memory in &mut self.memory {
            memory.is_withheld = origins.contains(memory.origin);
        }
        self
    }

    pub fn is_current(&self) -> bool {
        !self.hasty
            && self
                .stamps
                .iter()
                .all(|(path, known)| stamp(path) == *known)
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.memory.is_empty() && !self.overflowed
    }

    fn watch(&mut self, path: &Path) {
        let stamp = stamp(path);
        self.hasty |= stamp
            .as_ref()
            .is_some_and(|stamp| stamp.modified.elapsed().is_ok_and(|age| age < CLOCK_TICK));
        self.stamps.push((path.to_owned(), stamp));
        self.overflowed |= self.stamps.len() > MAX_ENTRIES;
    }

    /// The files at or below `path`, through links, in a fixed order.
    fn files(&mut self, path: &Path) -> Vec<PathBuf> {
        let (mut files, mut pending, mut entered) =
            (Vec::new(), vec![path.to_owned()], BTreeSet::new());
        // In the other folders a skill or a command may have any name.
        let in_code = path.ends_with(".claude/hooks");
        while let Some(path) = pending.pop().filter(|_| !self.overflowed) {
            self.watch(&path);
            if !path.is_dir() {
                files.extend(path.exists().then_some(path));
            } else if entered.insert(canonical(&path).unwrap_or_default()) {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                let is_byproduct = |name: &str| {
                    name == ".DS_Store"
                        || in_code && BYPRODUCTS.iter().any(|end| name.ends_with(end))
                };
                let kept =
                    entries.filter(|entry| !is_byproduct(&entry.file_name().to_string_lossy()));
                pending.extend(kept.map(|entry| entry.path()));
            }
        }
        files.retain(|file| file.extension().is_none_or(|kind| kind != "pyc"));
        files.sort();
        files
    }

    /// The digest leaves the folder out, so that a worktree's copy of trusted settings is trusted.
    fn add_setting(
        &mut self,
        file: &Path,
        folder: &Path,
        project: &Project,
        objection: Objection<'_>,
    ) {
        let name = |path: &Path| {
            path.strip_prefix(folder)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned()
        };
        let described = describe::file(file, &name(file).replace('\\', "/"));
        let mut settings = described.settings;
        let real = canonical(file).ok().filter(|real| real != file);
        if let Some((real, cause)) = real.and_then(|real| Some((real, objection(file)?))) {
            let detail = format!("{}\n{cause}", real.display());
            settings.push(describe::in_file(file, line("Link", &detail, None)));
        }
        let digest_of = |file: &Path| essence(file).unwrap_or_else(|| content_digest(file));
        let is_schedule = name(file).replace('\\', "/") == SCHEDULE;
        let mut parts = vec![
            name(file).into_bytes(),
            if is_schedule {
                digest_of(file)
            } else {
                content_digest(file)
            },
        ];
        let beside = file.parent().unwrap_or(folder);
        let variables = [("CLAUDE_PROJECT_DIR", folder), ("CLAUDE_SKILL_DIR", beside)];
        for script in described
            .commands
            .iter()
            .flat_map(|command| scripts(command, folder, &variables, project))
            .filter(|path| path.starts_with(folder) || project.contains(path))
        {
            self.watch(&script);
            parts.extend([name(&script).into_bytes(), digest_of(&script)]);
            if self.scripts.insert(script.clone()) && script.exists() {
                settings.push(describe::script(&script));
            }
        }
        self.items.push(Item {
            key: file.display().to_string(),
            digest: digest(parts),
            settings,
            json: described.json,
            added: false,
        });
    }

    /// Gives the file's imports, each with the file itself.
    fn add_memory(
        &mut self,
        from: &Path,
        file: &Path,
        (origin, added): (&'static str, bool),
        project: &Project,
        objection: Objection<'_>,
    ) -> Vec<(PathBuf, PathBuf)> {
        self.watch(file);
        if !file.is_file() || self.overflowed {
            return Vec::new();
        }
        let text = text_of(file);
        // Where the file is a link, its imports may start from either folder.
        let real = canonical(file).unwrap_or_else(|_| file.to_owned());
        let bases: BTreeSet<&Path> = [file, &real].into_iter().filter_map(Path::parent).collect();
        let locate = |written: &String| {
            bases
                .iter()
                .map(|base| normalize(&project.places.resolve(written, base)))
                .collect::<Vec<_>>()
        };
        let imports = mentions(&text)
            .iter()
            .flat_map(locate)
            .map(|import| (file.to_owned(), import))
            .collect();
        let too_long = stamp(file).is_some_and(|stamp| stamp.size > MAX_TEXT);
        match objection(file)
            .or_else(|| too_long.then(|| "It is too long to check for imports.".to_owned()))
        {
            None => self.memory.push(Memory {
                path: real,
                named: file.to_owned(),
                text,
                is_withheld: false,
                added,
                origin,
            }),
            Some(cause) => {
                let detail = format!("{}\n{cause}", real.display());
                let meaning = "The project's instructions would give this file to the model.";
                let entry = line("Import", &detail, Some(meaning));
                let settings = vec![describe::in_file(from, entry)];
                let key = format!("@{}", real.display());
                self.items.push(Item {
                    digest: digest([&key]),
                    key,
                    settings,
                    json: None,
                    added,
                });
            }
        }
        imports
    }
}

/// The part of a manifest or schedule that can be run. Adding a dependency need not ask for trust
/// again, nor need `claude`'s note of when a task last ran.
fn essence(file: &Path) -> Option<Vec<u8>> {
    let json = || serde_json::from_str::<Value>(&text_of(file)).ok();
    let part = match file.file_name()?.to_str()? {
        "package.json" => json()?
            .get("scripts")
            .map(Value::to_string)
            .unwrap_or_default(),
        "scheduled_tasks.json" => {
            let mut schedule = json()?;
            let tasks = schedule.get_mut("tasks")?.as_array_mut()?.iter_mut();
            tasks
                .filter_map(Value::as_object_mut)
                .for_each(|task| task.retain(|key, _| key != "lastFiredAt"));
            schedule.to_string()
        }
        _ => return None,
    };
    Some(part.into_bytes())
}
