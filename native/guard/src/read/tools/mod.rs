//! What each of `claude`'s own tools does with its input.

mod third_party;

use std::path::Path;

use countersign_paths::normalize;
use serde_json::Value;

use crate::{
    call::Call,
    catalog::rules,
    disk::Site,
    effect::{Access, Caller, Effect, Frame, Reason},
    read::reader::Reader,
    text::{Search, Word, address, among},
};

/// Tools that change only the agent's own state. What a subagent then does is judged call by call.
const BOOKKEEPING: &str = "Agent Task AskUserQuestion CronList EnterPlanMode ExitPlanMode ListAgents ListMcpResources \
    ReadNotifications RefreshMcpTools ReportFindings TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch \
    TaskOutput ListMcpResourcesTool";
/// The jobs of `Artifact`, `Projects` and `RemoteTrigger` that publish and start nothing.
const QUERIES: &str = "list get read status watch unwatch pin unpin list_types list_assets read_asset list_runs get_run_log \
    project_info project_read project_search project_memory_list project_memory_read";
const MAX_EDITED: u64 = 8 << 20;

const MCP_READERS: &str =
    "ReadMcpResource ReadMcpResourceDir ReadMcpResourceTool ReadMcpResourceDirTool";

pub(super) fn caller(call: &Call<'_>) -> Caller {
    match call.tool {
        tool if call.skill_shell || !crate::catalog::caller::is_first_party(tool) => {
            Caller::ThirdParty
        }
        // An MCP server answers for a resource, whichever tool asks for it.
        tool if among(tool, MCP_READERS) => Caller::ThirdParty,
        "Write" | "Edit" | "NotebookEdit" => Caller::FileTool,
        _ => Caller::Own,
    }
}

pub(super) fn read(reader: &mut Reader<'_>, call: &Call<'_>) {
    let site = Site::local(call.cwd);
    let detail = match call.tool {
        "Skill" => call.field("skill"),
        "Agent" | "Task" => call.field("subagent_type"),
        "Artifact" | "Projects" | "RemoteTrigger" => Some(action(call)),
        _ => None,
    };
    let tool = |needs_leave| Effect::Tool {
        name: call.tool.to_owned(),
        detail: detail.map(str::to_owned),
        needs_leave,
    };
    reader.add(tool(false));
    let required = match call.tool {
        "Bash" | "PowerShell" => "command",
        "Monitor" if call.field("command").is_some() => "command",
        "Read" | "Write" | "Edit" => "file_path",
        "NotebookEdit" => "notebook_path",
        "Grep" | "Glob" => "pattern",
        "WebFetch" => "url",
        "LSP" => "filePath",
        "Agent" | "Task" if call.field("isolation") == Some("remote") => {
            return reader.hit(&rules::REMOTE_WORK, call.tool);
        }
        _ if among(call.tool, BOOKKEEPING) => return,
        _ => {
            reader.within(Frame::Covered, |reader| other(reader, call, &site));
            return reader.add(tool(true));
        }
    };
    let is_plain =
        |text: &&str| !text.contains('\0') && (required != "file_path" || !text.is_empty());
    let Some(text) = call.field(required).filter(is_plain) else {
        let fault = format!("`{required}` is missing, or is not plain text");
        return reader.hit(&rules::UNREADABLE_INPUT, &fault);
    };
    match call.tool {
        "Bash" | "Monitor" => {
            let site = site.in_shell(&reader.disk.project.places.temp);
            (reader.languages.shell)(reader, text, site, true)
        }
        "PowerShell" => (reader.languages.powershell)(reader, text, site, !call.skill_shell),
        "Read" | "LSP" => file(reader, text, Access::Read, &site, None),
        "Grep" => grep(reader, call, text, &site),
        "Glob" => glob(reader, call.field("path").unwrap_or("."), text, &site),
        "WebFetch" => {
            url(reader, text, &site);
            let host = address::host_of(text);
            reader.add(host.map_or(Effect::Opaque(Reason::UnknownWord), Effect::Fetch));
        }
        _ => {
            let access = match call.tool {
                "Write" => Access::Write,
                _ => Access::Edit,
            };
            let content = call.field("content").map(str::to_owned);
            let content = content.or_else(|| edited(reader, call, text, &site));
            file(reader, text, access, &site, content.as_deref());
        }
    }
}

/// Which of its jobs a tool is asked for. A grant is for one of them.
fn action<'a>(call: &Call<'a>) -> &'a str {
    let key = match call.tool {
        "Projects" => "method",
        _ => "action",
    };
    call.field(key).unwrap_or("publish")
}

/// The tools that need a card or a grant as a whole.
fn other(reader: &mut Reader<'_>, call: &Call<'_>, site: &Site) {
    let is_set = |name: &str| call.input.get(name) == Some(&Value::Bool(true));
    if caller(call) == Caller::ThirdParty || call.tool == "Monitor" {
        return third_party::read(reader, call, site);
    }
    let listed = call.input.get("file_paths").and_then(Value::as_array);
    let listed = listed.into_iter().flatten().filter_map(Value::as_str);
    let named = ["file_path", "local_path", "scriptPath"].map(|key| call.field(key));
    for path in named.into_iter().flatten().chain(listed) {
        file(reader, path, Access::Read, site, None);
        if matches!(call.tool, "Artifact" | "Projects") {
            reader.hit(&rules::UPLOAD_FILE, path);
        }
    }
    if let Some(folder) = call.field("out_dir") {
        file(reader, folder, Access::Edit, site, None);
    }
    match (call.tool, action(call)) {
        ("Artifact" | "Projects" | "RemoteTrigger", action) if among(action, QUERIES) => {}
        ("Artifact" | "Projects", action) => reader.hit(&rules::PUBLISH_PAGE, action),
        ("RemoteTrigger", action) => reader.hit(&rules::REMOTE_WORK, action),
        ("CronCreate", _) if is_set("durable") => reader.hit(
            &rules::CONFIG_AGENT,
            "a scheduled prompt that outlasts the conversation",
        ),
        ("EnterWorktree", _) => {
            if let Some(path) = call.field("path") {
                file(reader, path, Access::List, site, None);
            }
        }
        ("ExitWorktree", _) if is_set("discard_changes") => {
            reader.hit(&rules::GIT_DISCARD, "the worktree's changes")
        }
        _ => {}
    }
}

/// A tool's path. `claude` trims it and applies `..` to the text, where the system would follow links first.
fn file(
    reader: &mut Reader<'_>,
    written: &str,
    access: Access,
    site: &Site,
    content: Option<&str>,
) {
    let path = expanded(reader, written);
    reader.access_with(&path, access, site, content);
    if path.contains("..") && !path.starts_with("//") && !path.contains('\\') {
        let plain = normalize(&site.join(&path));
        reader.access_with(&plain.to_string_lossy(), access, site, content);
    }
}

/// With a leading `~`, `~user` or variable for the home directory filled in.
fn expanded(reader: &Reader<'_>, written: &str) -> String {
    let written = written.trim();
    let (first, rest) = written.split_at(written.find(['/', '\\']).unwrap_or(written.len()));
    let is_home = matches!(
        first.to_ascii_uppercase().as_str(),
        "$HOME" | "${HOME}" | "%USERPROFILE%" | "$ENV:USERPROFILE"
    );
    match first.strip_prefix('~').or(is_home.then_some("")) {
        Some(user) if !user.starts_with('$') => {
            reader.disk.home_of(user) + &rest.replace('\\', "/")
        }
        _ => written.to_owned(),
    }
}

/// The text after an `Edit` of a Markdown file: an import can be put together from old and new text.
fn edited(reader: &Reader<'_>, call: &Call<'_>, path: &str, site: &Site) -> Option<String> {
    let (old, new) = (call.field("old_string")?, call.field("new_string")?);
    let real = reader.disk.locate(&expanded(reader, path), site);
    let real = real.filter(|_| path.to_lowercase().ends_with(".md"));
    Some(
        match real.and_then(|real| reader.disk.facts.text(&real, MAX_EDITED)) {
            Some(before) if !old.is_empty() && before.contains(old) => before.replace(old, new),
            _ => new.to_owned(),
        },
    )
}

/// Whether `claude`'s search skips ignored files depends on its version and settings, so none is skipped.
fn grep(reader: &mut Reader<'_>, call: &Call<'_>, pattern: &str, site: &Site) {
    let given = |name| call.field(name).filter(|text| !text.is_empty());
    let is_set = |name| (call.input.get(name)).is_some_and(|it| it == true || it == "true");
    let flags = if is_set("multiline") { "(?s)" } else { "" };
    let mut search = Search {
        patterns: vec![format!("{flags}{pattern}")],
        ignores_case: is_set("-i"),
        ..Search::default()
    };
    for globs in given("glob").unwrap_or_default().split_whitespace() {
        for glob in globs.split(if globs.contains('{') { ' ' } else { ',' }) {
            search.add_glob(glob);
        }
    }
    if let Some(kind) = given("type") {
        search.include.extend(crate::text::type_globs(kind));
    }
    let folder = expanded(reader, given("path").unwrap_or("."));
    reader.search(&search, &Word::new(folder), site);
}

fn glob(reader: &mut Reader<'_>, folder: &str, pattern: &str, site: &Site) {
    file(reader, folder, Access::List, site, None);
    let pattern = expanded(reader, pattern);
    let (fixed, rest) =
        pattern.split_at(pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len()));
    let site = Site::local(&site.join(&expanded(reader, folder)));
    reader.access(fixed, Access::List, &site);
    if Path::new(rest).iter().any(|name| name == "..") {
        reader.opaque(Reason::UnknownPath);
    }
}

/// A URL that is fetched.
fn url(reader: &mut Reader<'_>, text: &str, site: &Site) {
    if let Some(path) = address::file_path(text) {
        return file(reader, &path, Access::Read, site, None);
    }
    let reach = address::classify_url(text).or_else(|| address::classify_host(text));
    reader.connect(reach, text, true);
}
