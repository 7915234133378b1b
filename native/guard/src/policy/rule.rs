//! A rule, parsed once: `Tool` or `Tool(specifier)`, in the dialect of Claude Code's settings.

use std::{fmt, path::PathBuf};

use countersign_protocol::Decision;

use super::{
    Source,
    command::Words,
    host::HostPattern,
    paths::{Access, PathPattern},
    useless::is_invisible,
};

const MAX_CITED: usize = 120;
/// `Tool(param:value)` cannot name these: they have a syntax of their own.
pub(super) const MAIN_FIELDS: [&str; 5] = ["command", "file_path", "notebook_path", "path", "url"];

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// A tool's name, an MCP server's, or a pattern of names.
    pub tool: String,
    /// What stands between the parentheses, without escapes. It is kept to be shown.
    pub specifier: Option<String>,
    pub decision: Decision,
    pub source: Source,
    /// A rule that allows has at most one. One that narrows has each that its author may have meant.
    pub(super) subjects: Vec<Subject>,
}

/// What a rule is about.
#[derive(Clone, Debug)]
pub(super) enum Subject {
    /// Every call of the tool.
    Calls,
    /// Its calls with this field and a value that fits.
    Parameter(String, String),
    /// Its calls of a skill, a kind of subagent or a job whose name fits.
    Detail(String),
    Command(Words),
    /// A command that runs outside the sandbox.
    Unconfined(Words),
    /// Every file, by whichever tool.
    Files(Access),
    Path(Access, PathPattern),
    Fetch(HostPattern),
    /// A confined command's connection. Without a port, also a fetch from the user's own network.
    Network(HostPattern, Option<u16>),
    /// A file or folder that confined commands may read.
    SandboxRead(PathBuf),
    /// The same call of this tool, over and over.
    Repeat(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a rule: {fault}")]
pub(crate) struct RuleError {
    text: String,
    fault: &'static str,
}

impl Rule {
    pub fn parse(text: &str, decision: Decision, source: Source) -> Result<Self, RuleError> {
        let (tool, written) = halves(text).map_err(|fault| RuleError {
            text: text.to_owned(),
            fault,
        })?;
        let mut rule = Self {
            tool: tool.to_owned(),
            specifier: written.map(unescaped),
            decision,
            source,
            subjects: Vec::new(),
        };
        rule.subjects = rule.read(rule.specifier.as_deref());
        // In `policy.toml`, a backslash may be meant as itself.
        if rule.narrows() && rule.is_own() && written != rule.specifier.as_deref() {
            rule.subjects.extend(rule.read(written));
        }
        Ok(rule)
    }

    pub fn grant(text: &str) -> Option<Self> {
        Self::parse(text, Decision::Allow, Source::Own).ok()
    }

    pub fn narrows(&self) -> bool {
        self.decision != Decision::Allow
    }

    /// It is from `policy.toml` or a grant, so `claude` does not read it too.
    pub fn is_own(&self) -> bool {
        self.source == Source::Own
    }

    /// The rule and whose it is. A long one is cut, so that a card still has room for the latter.
    pub(super) fn cited(&self) -> String {
        let mut text = self.to_string();
        if let Some((cut, _)) = text.char_indices().nth(MAX_CITED) {
            text.replace_range(cut.., "…");
        }
        format!("{text}, in {}", self.source.name())
    }

    fn read(&self, specifier: Option<&str>) -> Vec<Subject> {
        let specifier = specifier.filter(|text| *text != "*");
        let mut subjects = Vec::from_iter(match self.narrows() || self.may_allow() {
            true => self.main_subject(specifier),
            false => None,
        });
        if !self.narrows() {
            return subjects;
        }
        let Some(text) = specifier else {
            // For `claude`, switching `Grep` off does not end all reading.
            let is_general = matches!(&*self.tool, "Read" | "Edit" | "Write") || self.is_own();
            let access = Access::of(&self.tool).filter(|_| is_general);
            subjects.extend(access.map(Subject::Files));
            if self.specifier.is_some() {
                subjects.extend(is_shell(&self.tool).then(|| Subject::Command(Words::any())));
                let all = |access| Subject::Path(access, PathPattern::new("*", self));
                subjects.extend(access.filter(|_| self.is_own()).map(all));
            }
            return subjects;
        };
        let field = parameter(text).filter(|(key, _)| !MAIN_FIELDS.contains(key));
        subjects.extend(field.map(|(key, value)| Subject::Parameter(key.into(), value.into())));
        if self.tool.contains('*') && names_tool(&self.tool, "Bash") {
            subjects.push(Subject::Command(Words::new(text)));
        }
        subjects
    }

    /// `claude` ignores an `allow` rule for all tools, and one with parentheses for an MCP tool.
    pub(super) fn may_allow(&self) -> bool {
        match self.tool.strip_prefix("mcp__") {
            Some(_) if self.specifier.is_some() && !self.is_own() => false,
            Some(rest) => !rest.split("__").next().unwrap_or(rest).contains('*'),
            None => !self.tool.contains('*'),
        }
    }

    fn main_subject(&self, specifier: Option<&str>) -> Option<Subject> {
        let narrows = self.narrows();
        Some(match (self.tool.as_str(), specifier) {
            ("Unconfined" | "Network" | "SandboxRead", _) if !narrows && !self.is_own() => {
                return None;
            }
            ("Unconfined", text) => Subject::Unconfined(text.map_or_else(Words::any, Words::new)),
            ("Network", text) => {
                let (host, port) = HostPattern::with_port(text.unwrap_or("*"));
                Subject::Network(host, port)
            }
            ("SandboxRead", text) if narrows => Subject::Path(
                Access::InSandbox,
                PathPattern::new(text.unwrap_or("//**"), self),
            ),
            ("SandboxRead", text) => Subject::SandboxRead(text?.strip_prefix('/')?.into()),
            ("Repeat", text) => Subject::Repeat(text?.to_owned()),
            (_, None) => Subject::Calls,
            (tool, Some(text)) if is_shell(tool) => Subject::Command(Words::new(text)),
            ("WebFetch", Some(text)) => {
                let host = text.strip_prefix("domain:").or(narrows.then_some(text))?;
                Subject::Fetch(HostPattern::new(host))
            }
            (tool, Some(text)) => match Access::of(tool) {
                // `claude` ignores a path after any tool but `Read` and `Edit`.
                Some(access) if !narrows && access.tool() != tool => return None,
                Some(access) => Subject::Path(access, PathPattern::new(text, self)),
                None => Subject::Detail(self.detail(text)?),
            },
        })
    }

    /// `claude` knows a skill's name, the start of one, and a kind of subagent.
    fn detail(&self, text: &str) -> Option<String> {
        let start = text.strip_suffix(":*").or(text.strip_suffix(" *"));
        let name = start.unwrap_or(text).trim_start_matches('/');
        match (self.tool.as_str(), start) {
            _ if self.narrows() || self.is_own() => {}
            _ if name.contains(['*', '"', '\'']) => return None,
            ("Skill", _) | ("Agent" | "Task", None) => {}
            _ => return None,
        }
        Some(Words::new(name).plain() + if start.is_some() { "*" } else { "" })
    }
}

fn halves(text: &str) -> Result<(&str, Option<&str>), &'static str> {
    let (tool, specifier) = match text.trim().split_once('(') {
        None => (text.trim(), None),
        Some((tool, rest)) => (
            tool,
            Some(rest.strip_suffix(')').ok_or("it must end with `)`")?),
        ),
    };
    if tool.contains(is_invisible) {
        Err("it holds an invisible character, such as a no-break space")
    } else if tool.is_empty() || tool.contains(|it: char| it.is_whitespace() || it == ')') {
        Err("write a tool's name, as in `WebSearch` or `Bash(cargo test *)`")
    } else if specifier.is_some_and(|specifier| specifier.trim().is_empty()) {
        Err("put a pattern between the parentheses, or leave them out")
    } else {
        Ok((tool, specifier))
    }
}

/// Claude Code saves `(`, `)` and `\` in a specifier behind a backslash.
pub(super) fn unescaped(specifier: &str) -> String {
    specifier
        .replace(r"\(", "(")
        .replace(r"\)", ")")
        .replace(r"\\", r"\")
}

/// The two halves of a specifier such as `model:opus`.
pub(super) fn parameter(specifier: &str) -> Option<(&str, &str)> {
    let (key, value) = specifier.split_once(':')?;
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    (key.trim().chars().all(is_name)).then(|| (key.trim(), value.trim()))
}

pub(super) fn is_shell(tool: &str) -> bool {
    matches!(tool, "Bash" | "PowerShell" | "Monitor")
}

/// Whether a rule's first half names this tool.
pub(super) fn names_tool(named: &str, tool: &str) -> bool {
    let is_server = named.starts_with("mcp__")
        && named.matches("__").count() == 1
        && (tool.strip_prefix(named)).is_some_and(|rest| rest.starts_with("__"));
    is_server
        || matches!((named, tool), ("Agent", "Task") | ("Task", "Agent"))
        || crate::text::wildcard::matches_stars(named, tool)
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.specifier {
            Some(specifier) => write!(formatter, "{}({specifier})", self.tool),
            None => formatter.write_str(&self.tool),
        }
    }
}
