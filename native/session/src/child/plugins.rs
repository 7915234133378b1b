//! The MCP servers that the user's plugins bring.

use std::path::Path;

use countersign_guard::Policy;
use countersign_paths::Project;
use serde_json::{Map, Value};

use super::servers::json_of;

/// Those of the plugins that are switched on, under the names that `claude` gives them.
pub fn servers(project: &Project, policy: &Policy) -> Map<String, Value> {
    let installed = json_of(&project.places.claude.join("plugins/installed_plugins.json"));
    let plugins = installed.get("plugins").and_then(Value::as_object);
    let mut found = Map::new();
    for (id, copies) in plugins.into_iter().flatten() {
        let switch = format!(
            "/enabledPlugins/{}",
            id.replace('~', "~0").replace('/', "~1")
        );
        if policy.setting(&switch).is_none_or(|on| on == false) {
            continue;
        }
        let plugin = id.split('@').next().unwrap_or(id);
        let copies = copies.as_array().into_iter().flatten();
        for folder in copies.filter_map(|copy| copy.get("installPath")?.as_str()) {
            let folder = Path::new(folder);
            let manifest = json_of(&folder.join(".claude-plugin/plugin.json"));
            let named = manifest.get("mcpServers").cloned().unwrap_or_default();
            for (name, server) in listed(Value::from([".mcp.json".into(), named]), folder) {
                found.insert(format!("plugin:{plugin}:{name}"), server);
            }
        }
    }
    found
}

/// A manifest holds its servers, names a file with them, or has a list of either.
fn listed(entry: Value, folder: &Path) -> Map<String, Value> {
    let config = match entry {
        Value::Array(entries) => {
            return entries
                .into_iter()
                .flat_map(|it| listed(it, folder))
                .collect();
        }
        Value::String(file) => json_of(&folder.join(file)),
        config => config,
    };
    let servers = config.get("mcpServers").unwrap_or(&config).as_object();
    servers.cloned().unwrap_or_default()
}
