//! The user's MCP servers and helper commands, as `claude`'s own files list them.

use std::{fs, io, path::Path, time::Duration};

use countersign_guard::Policy;
use countersign_paths::{Environment, Project};
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use super::plugins;
use crate::{
    history::extras::remove_old,
    trust::{Sources, text_of},
};

/// Settings whose value is a command that `claude` runs with its own environment.
const HELPERS: [&str; 4] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "otelHeadersHelper",
];

/// How the file is named that hands servers over.
const HANDED: &str = "servers-";
/// By then a child has read its file, or has been ended.
const READ_WITHIN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Servers {
    /// Those of a plain `claude mcp add`: the user's own, for this project.
    local: Map<String, Value>,
    /// All that the child starts.
    enabled: Map<String, Value>,
}

/// Something that names variables which `claude` does not get.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lack {
    pub user: User,
    pub variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum User {
    Server(String),
    Helper(&'static str),
}

impl Servers {
    pub fn read(
        project: &Project,
        environment: &Environment,
        policy: &Policy,
        sources: Sources,
    ) -> Self {
        let is_moved = environment
            .get("CLAUDE_CONFIG_DIR")
            .is_some_and(|it| !it.is_empty());
        let places = &project.places;
        let folder = if is_moved {
            &places.claude
        } else {
            &places.home
        };
        let state = json_of(&folder.join(".claude.json"));
        let own = (project
            .main_tree()
            .into_iter()
            .chain([project.root.as_path()]))
        .find_map(|root| {
            let key = root
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            state.get("projects")?.get(key)
        });
        let listed = |config: Option<&Value>| {
            let servers = config.and_then(|it| it.get("mcpServers")?.as_object());
            servers.cloned().unwrap_or_default()
        };
        let local = listed(own);
        let mut enabled = listed(Some(&state));
        if sources == Sources::Project {
            enabled.extend(listed(Some(&json_of(&project.root.join(".mcp.json")))));
        }
        enabled.extend(local.clone());
        enabled.extend(plugins::servers(project, policy));
        let disabled = own.and_then(|own| own.get("disabledMcpServers")?.as_array());
        enabled.retain(|name, _| disabled.is_none_or(|names| !names.contains(&json!(name))));
        Self { local, enabled }
    }

    /// A file for `--mcp-config`, since `claude` drops the local servers along with a project's
    /// settings. They may hold secrets, which must not stand on a command line.
    pub fn local_file(&self, project: &Project) -> Option<NamedTempFile> {
        if self.local.is_empty() {
            return None;
        }
        let write = || -> io::Result<_> {
            let file = tempfile::Builder::new()
                .prefix(HANDED)
                .suffix(".json")
                .tempfile_in(&project.places.data)?;
            serde_json::to_writer(file.as_file(), &json!({ "mcpServers": self.local }))?;
            Ok(file)
        };
        write()
            .inspect_err(|error| tracing::warn!(%error, "the local MCP servers are left out"))
            .ok()
    }

    /// A server starts without such a variable all the same, with the text `${NAME}` in its place.
    pub fn lacks(&self, withheld: &[String], policy: &Policy, project: &Project) -> Vec<Lack> {
        let named_in = |text: &str| -> Vec<String> {
            let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
            let is_named = |name: &&String| text.split(|it| !is_part(it)).any(|word| word == *name);
            let is_set = |name: &&String| policy.setting(&format!("/env/{name}")).is_some();
            let named = withheld.iter().filter(is_named);
            named.filter(|name| !is_set(name)).cloned().collect()
        };
        let servers = self.enabled.iter().map(|(name, server)| {
            let mut variables = named_in(&strings(server).join(" "));
            variables.retain(|variable| !has_own_value(server, variable));
            Lack {
                user: User::Server(name.clone()),
                variables,
            }
        });
        let helpers = HELPERS.into_iter().filter_map(|key| {
            let command = policy.setting(&format!("/{key}"))?.as_str()?;
            Some(Lack {
                user: User::Helper(key),
                variables: named_in(&with_scripts(command, project)),
            })
        });
        let all = servers.chain(helpers);
        all.filter(|lack| !lack.variables.is_empty()).collect()
    }
}

/// Removes the files that no supervisor has, as after a power cut while a child started.
pub fn remove_leftovers(project: &Project) {
    remove_old(&project.places.data, HANDED, READ_WITHIN);
}

pub(super) fn json_of(file: &Path) -> Value {
    let text = file.is_file().then(|| fs::read_to_string(file));
    let text = text.and_then(Result::ok).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn has_own_value(server: &Value, variable: &str) -> bool {
    let value = server
        .get("env")
        .and_then(|env| env.get(variable)?.as_str());
    value.is_some_and(|value| !value.contains(variable))
}

/// A command, and the text of each script that it names.
fn with_scripts(command: &str, project: &Project) -> String {
    let home = [("HOME", project.places.home.as_path())];
    let scripts = countersign_guard::scripts(command, &project.root, &home, project);
    let scripts = scripts.iter().map(|script| text_of(script));
    let texts: Vec<_> = scripts.filter(|text| !text.contains('\0')).collect();
    format!("{command}\n{}", texts.join("\n"))
}
